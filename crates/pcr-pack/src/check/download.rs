//! A local copy of a remote dataset, for reading its samples in any order.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, PoisonError};

use pcr_format::Manifest;
use pcr_store::{Bytes, Cancel, Request, Stats, Store};

use crate::check::reader::read_one;
use crate::error::{Context, Result};
use crate::progress::{Meter, Stage, Watcher};

/// How much of a record is in memory at a time on its way to the file.
const COPY_BYTES: u64 = 64 << 20;

/// A store's records, end to end in one temporary file. It has no name, and so is never left behind.
pub(super) struct Download<'a> {
    origin: &'a dyn Store,
    file: Mutex<File>,
    /// Where each record starts in the file.
    starts: Vec<u64>,
}

impl<'a> Download<'a> {
    pub fn new(origin: &'a dyn Store, watcher: &mut dyn Watcher) -> Result<Self> {
        let (folder, records) = (std::env::temp_dir(), origin.manifest().records());
        let action = "copy the dataset to TMPDIR, which is";
        let (mut file, mut starts) = (tempfile::tempfile().cannot(action, &folder)?, Vec::new());
        let mut meter = Meter::new(watcher, Stage::Downloading, Some(records.len() as u64));
        for (position, record) in records.iter().enumerate() {
            starts.push(file.stream_position().cannot(action, &folder)?);
            for start in (0..record.file_len()).step_by(COPY_BYTES as usize) {
                let end = record.file_len().min(start + COPY_BYTES);
                file.write_all(&read_one(origin, position, start..end)?).cannot(action, &folder)?;
            }
            meter.step()?;
        }
        Ok(Self { origin, file: file.into(), starts })
    }

    fn read_back(&self, request: &Request) -> io::Result<Bytes> {
        let mut bytes = vec![0; request.bytes() as usize];
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.starts[request.record] + request.range.start))?;
        file.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

impl Store for Download<'_> {
    fn location(&self) -> &str {
        self.origin.location()
    }

    fn manifest(&self) -> &Manifest {
        self.origin.manifest()
    }

    fn read(
        &self,
        requests: &[Request],
        out: &mut Vec<Bytes>,
        _: &Cancel,
    ) -> pcr_store::Result<()> {
        for request in requests {
            request.record_in(self.manifest())?;
            let blame = |cause| pcr_format::Error::Io { path: std::env::temp_dir(), cause };
            out.push(self.read_back(request).map_err(blame)?);
        }
        Ok(())
    }

    fn reads_ahead(&self) -> usize {
        0
    }

    fn stats(&self) -> Stats {
        self.origin.stats()
    }
}
