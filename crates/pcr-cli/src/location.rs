//! The argument that names a dataset to read.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use pcr_format::{Level, Record, RecordFiles};
use pcr_store::{Cancel, Options, Request, Store};

/// How much of a record is in memory at a time on its way to a temporary file.
const COPY_BYTES: u64 = 64 << 20;

#[derive(clap::Args)]
pub struct Location {
    /// The dataset's folder or URL
    dataset: PathBuf,
    /// How to reach it, such as endpoint=URL, anonymous=true or timeout=SECONDS (repeat for several)
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_option)]
    storage_option: Vec<(String, String)>,
}

pub fn parse_option(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("give KEY=VALUE, such as anonymous=true")?;
    Ok((key.into(), value.into()))
}

impl Location {
    /// For reading samples, in any order.
    pub fn open(&self) -> pcr_loader::Result<pcr_loader::Dataset> {
        pcr_loader::Dataset::open_with(
            &self.dataset,
            &Options::from_iter(self.storage_option.clone()),
        )
    }

    /// For going through records. Of a remote one, only `level`, metadata and fields can be read, or
    /// with `None`, every byte.
    pub fn open_records(&self, level: Option<Level>) -> anyhow::Result<pcr_format::Dataset> {
        let store = self.open()?.store().clone();
        if !pcr_store::is_url(&self.dataset) {
            return Ok(pcr_format::Dataset::open(&self.dataset)?);
        }
        let (manifest, location) = (store.manifest().clone(), store.location().to_owned());
        let level = level.map(|level| manifest.resolve(level)).transpose()?;
        Ok(pcr_format::Dataset::from_files(location, manifest, Downloads { store, level }))
    }
}

/// Copies each record into a temporary file, which has no name and so cannot be left behind.
struct Downloads {
    store: Arc<dyn Store>,
    level: Option<u8>,
}

impl RecordFiles for Downloads {
    fn open(&self, record: &Record) -> io::Result<File> {
        let records = self.store.manifest().records();
        let position = records.iter().position(|other| other.name() == record.name());
        let position = position.ok_or(io::ErrorKind::NotFound)?;
        let mut file = tempfile::tempfile().map_err(in_temporary_folder)?;
        file.set_len(record.file_len()).map_err(in_temporary_folder)?;
        let ranges = match self.level {
            Some(level) => {
                [0..record.level_end(level), record.level_end(u8::MAX)..record.file_len()]
            }
            None => [0..record.file_len(), 0..0],
        };
        for Range { start, end } in ranges {
            for start in (start..end).step_by(COPY_BYTES as usize) {
                let request =
                    Request { record: position, range: start..end.min(start + COPY_BYTES) };
                let mut bytes = Vec::new();
                let read = self.store.read(&[request], &mut bytes, &Cancel::default());
                read.map_err(|error| match error {
                    // The caller names the file.
                    pcr_store::Error::Remote { cause, .. } => io::Error::other(cause),
                    error => io::Error::other(error),
                })?;
                file.seek(SeekFrom::Start(start))?;
                file.write_all(&bytes[0]).map_err(in_temporary_folder)?;
            }
        }
        Ok(file)
    }
}

fn in_temporary_folder(cause: io::Error) -> io::Error {
    let folder = std::env::temp_dir();
    io::Error::other(format!("cannot copy it to {}: {cause}; set TMPDIR", folder.display()))
}
