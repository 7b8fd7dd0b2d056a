//! A dataset → one JPEG file for each sample, at its key.

mod inventory;

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use pcr_format::{Dataset, Level};
use pcr_store::Store;

use crate::check::reader::{SampleReader, StoredSample, store_of};
use crate::error::{Context, Error, Result};
use crate::extract::inventory::Inventory;
use crate::layout::TEMPORARY_NAME;
use crate::output::claim::refuse_url;
use crate::progress::{Meter, Stage, Watcher};
use crate::source::extracted::{is_plain_path, reserves};

/// What [`extract`] wrote.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Extraction {
    /// The number of files, which is the number of samples.
    pub files: u64,
    /// Their total size.
    pub bytes: u64,
    /// The samples that could not be written at their keys.
    pub renamed: Vec<Renamed>,
    /// The list of labels and fields, unless the folders alone say all of it.
    pub inventory: Option<PathBuf>,
}

/// A sample whose key would leave the folder, clashes with another, or is no legal file name.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Renamed {
    /// Its key.
    pub key: String,
    /// Where it went instead, relative to the folder.
    pub path: PathBuf,
}

/// As [`extract_store`], for a local dataset that is already open.
pub fn extract(
    dataset: &Dataset,
    folder: impl AsRef<Path>,
    level: Level,
    watcher: &mut dyn Watcher,
) -> Result<Extraction> {
    extract_store(&*store_of(dataset)?, folder, level, watcher)
}

/// Writes every sample at `level`, with its metadata, into a new or empty `folder`.
///
/// The levels above `level` are not read. Packing the folder gives the same keys, labels and fields again.
///
/// A key is kept as it is, so a re-encoded `a.png` is a JPEG of that name and never meets `a.jpg`.
pub fn extract_store(
    dataset: &dyn Store,
    folder: impl AsRef<Path>,
    level: Level,
    watcher: &mut dyn Watcher,
) -> Result<Extraction> {
    let folder = folder.as_ref();
    let (reader, level) = (SampleReader::new(dataset), dataset.manifest().resolve(level)?);
    refuse_url(folder)?;
    fs::create_dir_all(folder).cannot("create the folder", folder)?;
    // An empty folder has no link to lead a key out of it, and no file to overwrite.
    if fs::read_dir(folder).cannot("list", folder)?.next().is_some() {
        let cause = "this folder is not empty; choose a new or empty one";
        return Err(Error::Occupied { path: folder.into(), cause });
    }

    let mut meter = Meter::new(watcher, Stage::Extracting, Some(dataset.manifest().samples()));
    let mut extraction = Extraction::default();
    let mut inventory = Inventory::create(folder, dataset.manifest())?;
    let mut write = |id: u64, sample: &StoredSample<'_>, path: &str| -> Result<bool> {
        let jpeg = sample.jpeg(&sample.metadata);
        let written =
            write_new(folder, path.as_ref(), &jpeg).cannot("write", &folder.join(path))?;
        if written {
            inventory.add(id, path, &sample.key, sample.label, &sample.fields)?;
            extraction.files += 1;
            extraction.bytes += jpeg.len() as u64;
            meter.step()?;
        }
        Ok(written)
    };
    let mut awkward = Vec::new();
    reader.for_each_sample(level, |id, sample| {
        let key = &sample.key;
        if !(is_plain_path(key) && !reserves(key) && write(id, &sample, key)?) {
            awkward.push((id, key.to_owned()));
        }
        Ok(())
    })?;
    // These come last, so that none takes a name that is another sample's key.
    let mut renamed = Vec::new();
    for (id, key) in awkward {
        let mut path = format!("sample-{id}.jpg");
        while folder.join(&path).exists() {
            path.insert(0, '_');
        }
        if !write(id, &reader.sample(id, level)?, &path)? {
            return Err(ErrorKind::InvalidFilename.into()).cannot("write", &folder.join(path));
        }
        renamed.push(Renamed { key, path: path.into() });
    }
    Ok(Extraction { renamed, inventory: inventory.finish()?, ..extraction })
}

/// Returns false if the file system cannot give this name to a new file. It alone knows which names
/// it takes for the same, as `A.jpg` and `a.jpg` are on macOS.
fn write_new(folder: &Path, path: &Path, bytes: &[u8]) -> io::Result<bool> {
    use ErrorKind::{AlreadyExists, InvalidFilename, InvalidInput, NotADirectory};
    let (target, temporary) = (folder.join(path), folder.join(TEMPORARY_NAME));
    if target.symlink_metadata().is_ok() {
        return Ok(false);
    }
    let written = fs::create_dir_all(target.parent().unwrap_or(folder))
        .and_then(|()| fs::write(&temporary, bytes))
        .and_then(|()| fs::rename(&temporary, &target));
    let Err(cause) = written else { return Ok(true) };
    let _ = fs::remove_file(&temporary);
    match cause.kind() {
        AlreadyExists | InvalidFilename | InvalidInput | NotADirectory => Ok(false),
        _ => Err(cause),
    }
}
