//! A dataset → one file for each sample, at its key: a JPEG of its levels, or its original.

mod inventory;
mod names;

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use pcr_format::{Dataset, Level};
use pcr_jpeg::Transcoder;
use pcr_store::Store;

use crate::check::reader::{SampleReader, StoredSample, store_of};
use crate::error::{Context, Error, Result};
use crate::extract::inventory::Inventory;
use crate::extract::names::{Names, extension};
use crate::layout::TEMPORARY_NAME;
use crate::output::claim::refuse_url;
use crate::parallel::map_in_order;
use crate::progress::{Meter, Stage, Watcher};
use crate::source::extracted::{is_plain_path, reserves};

/// What [`extract`] wrote.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Extraction {
    /// The number of files, which is one for each sample that is not `missing`.
    pub files: u64,
    /// Their total size.
    pub bytes: u64,
    /// The samples that could not be written at their keys.
    pub renamed: Vec<Renamed>,
    /// The list of labels and fields, unless the folders alone say all of it.
    pub inventory: Option<PathBuf>,
    /// The keys of the samples that [`extract_originals`] left out, since they have no original.
    pub missing: Vec<String>,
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
    let level = dataset.manifest().resolve(level)?;
    write_all(SampleReader::new(dataset), level, None, folder.as_ref(), watcher)
}

/// Writes every sample's source file, bit for bit, into a new or empty `folder`.
///
/// A file's name is its key, with its format's extension added if the key has no image extension. Each
/// rebuilt JPEG is checked against its digest. It is an error if the dataset holds no originals, and
/// if only some samples lack theirs, those are listed as [`missing`](Extraction::missing).
///
/// ```
/// # let scratch = pcr_testkit::Scratch::with_pets(2);
/// # std::env::set_current_dir(scratch.path(""))?;
/// pcr_pack::Packer::new("train.pcr").pack_paths(&["src"])?;
/// pcr_pack::extract_originals(&*pcr_store::open("train.pcr")?, "back", &mut ())?;
/// assert_eq!(std::fs::read("back/cat/0.jpg")?, std::fs::read("src/cat/0.jpg")?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn extract_originals(
    dataset: &dyn Store,
    folder: impl AsRef<Path>,
    watcher: &mut dyn Watcher,
) -> Result<Extraction> {
    let (reader, manifest) = (SampleReader::new(dataset).with_originals(), dataset.manifest());
    if manifest.originals() == 0 && manifest.samples() > 0 {
        let cause = "this dataset holds no originals, since it was packed by version 0.1, with \
                     `max_side` or with `originals=\"drop\"`; leave out `originals` to get its images \
                     as JPEG files";
        return Err(Error::in_source(dataset.location().as_ref(), cause));
    }
    write_all(reader, manifest.levels(), Some(&Names::new(reader)?), folder.as_ref(), watcher)
}

/// Writes originals if it is given their `names`, and otherwise the levels up to `level`.
fn write_all(
    reader: SampleReader<'_>,
    level: u8,
    names: Option<&Names>,
    folder: &Path,
    watcher: &mut dyn Watcher,
) -> Result<Extraction> {
    refuse_url(folder)?;
    fs::create_dir_all(folder).cannot("create the folder", folder)?;
    // An empty folder has no link to lead a key out of it, and no file to overwrite.
    if fs::read_dir(folder).cannot("list", folder)?.next().is_some() {
        let cause = "this folder is not empty; choose a new or empty one";
        return Err(Error::Occupied { path: folder.into(), cause });
    }

    let mut meter = Meter::new(watcher, Stage::Extracting, Some(reader.manifest().samples()));
    let mut extraction = Extraction::default();
    let mut inventory = Inventory::create(folder, reader.manifest())?;
    let file_of = |transcoder: &mut Transcoder, id, sample: &StoredSample<'_>| match names {
        Some(_) => reader.original(transcoder, id, sample),
        None => Ok(Some(sample.image.jpeg(&sample.image.metadata))),
    };
    let mut write = |id: u64, sample: &StoredSample<'_>, file: &[u8], path: &str| -> Result<bool> {
        let written = write_new(folder, path.as_ref(), file).cannot("write", &folder.join(path))?;
        if written {
            inventory.add(id, path, &sample.key, sample.label, &sample.fields)?;
            extraction.files += 1;
            extraction.bytes += file.len() as u64;
        }
        Ok(written)
    };
    let (mut awkward, mut missing) = (Vec::new(), Vec::new());
    map_in_order(
        None,
        reader.samples(level),
        |transcoder, (id, sample)| Ok((id, file_of(transcoder, id, &sample)?, sample)),
        |(id, file, sample)| {
            let key = &sample.key;
            if let Some(file) = file {
                let path = names.map_or(Some(key.clone()), |names| names.path(key, &file));
                let path = path.filter(|path| is_plain_path(key) && !reserves(path));
                if !path.map_or(Ok(false), |path| write(id, &sample, &file, &path))? {
                    awkward.push(id);
                    return Ok(());
                }
            } else {
                missing.push(sample.key);
            }
            meter.step()
        },
    )?;
    // These come last, so that none takes a name that is another sample's key.
    let (mut renamed, mut transcoder) = (Vec::new(), Transcoder::default());
    for id in awkward {
        let sample = reader.sample(id, level)?;
        let file = file_of(&mut transcoder, id, &sample)?.unwrap_or_default();
        let mut path = format!("sample-{id}.{}", extension(&file));
        while folder.join(&path).exists() {
            path.insert(0, '_');
        }
        if !write(id, &sample, &file, &path)? {
            return Err(ErrorKind::InvalidFilename.into()).cannot("write", &folder.join(path));
        }
        renamed.push(Renamed { key: sample.key, path: path.into() });
        meter.step()?;
    }
    missing.sort();
    Ok(Extraction { renamed, missing, inventory: inventory.finish()?, ..extraction })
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
