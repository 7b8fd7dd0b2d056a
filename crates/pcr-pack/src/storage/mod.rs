//! The files and folders of sources, on the disk or in buckets.
//!
//! An object's path is its URL, so detection, the spool and the workers treat it as any file. These
//! functions find its bucket among those that a source has [mounted](Mounts).

mod bucket;

mod mounts;
mod object_reader;

use std::ffi::OsString;
use std::fs;
use std::io::{self, Read, Seek, SeekFrom};
use std::num::NonZero;
use std::path::Path;

use pcr_store::is_url;

use crate::storage::bucket::Entry;
pub(crate) use crate::storage::bucket::Version;
pub(crate) use crate::storage::mounts::Mounts;
use crate::storage::mounts::locate;
use crate::storage::object_reader::ObjectReader;

/// How many small objects are read at once, to hide the time that each request takes.
const CONCURRENT_OBJECTS: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    File,
    Folder,
    /// A pipe, a device or the like.
    Other,
    /// Only a listing gives this. Everything else follows links.
    Link,
}

impl From<fs::FileType> for Kind {
    fn from(kind: fs::FileType) -> Self {
        let kinds = [
            (kind.is_file(), Self::File),
            (kind.is_dir(), Self::Folder),
            (kind.is_symlink(), Self::Link),
        ];
        kinds.into_iter().find_map(|(is_it, kind)| is_it.then_some(kind)).unwrap_or(Self::Other)
    }
}

impl From<Entry> for Kind {
    fn from(entry: Entry) -> Self {
        if entry == Entry::Folder { Self::Folder } else { Self::File }
    }
}

pub(crate) fn kind(path: &Path) -> io::Result<Kind> {
    match locate(path)? {
        Some((bucket, name)) => bucket.entry(&name).map(Kind::from),
        None => Ok(fs::metadata(path)?.file_type().into()),
    }
}

pub(crate) fn exists(path: &Path) -> bool {
    kind(path).is_ok()
}

pub(crate) fn is_file(path: &Path) -> bool {
    kind(path).is_ok_and(|kind| kind == Kind::File)
}

pub(crate) fn is_dir(path: &Path) -> bool {
    kind(path).is_ok_and(|kind| kind == Kind::Folder)
}

pub(crate) type Entries = Box<dyn Iterator<Item = io::Result<(OsString, Kind)>>>;

/// What a folder holds, in any order.
pub(crate) fn list(folder: &Path) -> io::Result<Entries> {
    let Some((bucket, name)) = locate(folder)? else {
        let each = |entry: fs::DirEntry| Ok((entry.file_name(), entry.file_type()?.into()));
        return Ok(Box::new(fs::read_dir(folder)?.map(move |entry| each(entry?))));
    };
    let entries = bucket.folder(&name)?;
    let entries: Vec<_> =
        entries.iter().map(|(name, &entry)| Ok((name.into(), entry.into()))).collect();
    Ok(Box::new(entries.into_iter()))
}

pub(crate) fn names(folder: &Path) -> io::Result<Vec<OsString>> {
    list(folder)?.map(|entry| Ok(entry?.0)).collect()
}

/// Says that all below the folder will be listed, which a bucket does in fewer requests at once.
pub(crate) fn will_walk(folder: &Path) -> io::Result<()> {
    locate(folder)?.map_or(Ok(()), |(bucket, name)| bucket.list_all(&name))
}

/// An object's version when it was listed. A file has none.
pub(crate) fn version(path: &Path) -> io::Result<Option<Version>> {
    locate(path)?.map(|(bucket, name)| bucket.version(&name)).transpose()
}

/// Whether the path is that of an object which is no longer as it was listed.
pub(crate) fn was_replaced(path: &Path) -> io::Result<bool> {
    locate(path)?.map_or(Ok(false), |(bucket, name)| bucket.was_replaced(&name))
}

/// How many files to read at once. `None` is one for each core.
pub(crate) fn concurrency(path: &Path) -> Option<NonZero<usize>> {
    NonZero::new(CONCURRENT_OBJECTS).filter(|_| is_url(path))
}

pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.will_read(u64::MAX);
    file.read_to_end(&mut bytes).map(|_| bytes)
}

/// A file or an object that is open for reading.
pub(crate) enum File {
    Local(fs::File),
    Object(ObjectReader),
}

impl File {
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        match locate(path.as_ref())? {
            Some((bucket, name)) => ObjectReader::open(bucket, name).map(Self::Object),
            None => fs::File::open(path).map(Self::Local),
        }
    }

    pub fn len(&self) -> io::Result<u64> {
        match self {
            Self::Local(file) => Ok(file.metadata()?.len()),
            Self::Object(object) => Ok(object.len()),
        }
    }

    /// Says how much will be read from here on, so that one request can fetch it.
    pub fn will_read(&mut self, len: u64) {
        if let Self::Object(object) = self {
            object.will_read(len);
        }
    }
}

impl Read for File {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Local(file) => file.read(buffer),
            Self::Object(object) => object.read(buffer),
        }
    }
}

impl Seek for File {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        match self {
            Self::Local(file) => file.seek(to),
            Self::Object(object) => object.seek(to),
        }
    }
}
