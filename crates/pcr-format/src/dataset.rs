//! A dataset in a local folder, read through memory maps.

use std::fs::{self, File};
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use memmap2::Mmap;

use crate::{Entry, Error, Level, MANIFEST_NAME, Manifest, Record, Result, Section, assemble_jpeg};

/// A local dataset. Opening reads only the manifest; each record is mapped on first use, and no file stays open.
///
/// Threads may share it. Once a record is mapped, reading from it takes no lock.
#[derive(Debug)]
pub struct Dataset {
    path: PathBuf,
    manifest: Manifest,
    maps: Vec<OnceLock<Mmap>>,
}

impl Dataset {
    /// Opens the dataset in the folder `path`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        // Records are opened later, when the working directory may have changed.
        let path = std::path::absolute(path).map_err(|cause| Error::io(path, cause))?;
        let file = path.join(MANIFEST_NAME);
        let bytes = fs::read(&file).map_err(|cause| match cause.kind() {
            NotFound if !path.exists() => Error::io(&path, cause),
            NotFound | NotADirectory => Error::NotADataset { path: path.clone() },
            _ => Error::io(&file, cause),
        })?;
        let manifest = Manifest::parse(&bytes).map_err(|error| error.within(path.display()))?;
        let maps = manifest.records().iter().map(|_| OnceLock::new()).collect();
        Ok(Self { path, manifest, maps })
    }

    /// The dataset's folder.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The dataset's classes, levels and records.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The number of samples.
    pub fn len(&self) -> u64 {
        self.manifest.samples()
    }

    /// Whether there are no samples.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The sample `id`, with its index entry checked.
    #[inline]
    pub fn sample(&self, id: u64) -> Result<Sample<'_>> {
        let (record, slot) = self.manifest.locate(id)?;
        let bytes = self.mapped(record)?;
        let entry = self.manifest.records()[record].entry(slot, bytes, 0);
        Ok(Sample { dataset: self, bytes, entry: entry.map_err(|error| self.blame(error))? })
    }

    /// Every id, in the order that the samples had in their sources.
    pub fn source_order(&self) -> Result<Vec<u64>> {
        let mut places = Vec::new();
        for (position, record) in self.manifest.records().iter().enumerate() {
            for id in self.manifest.ids(position) {
                places.push((record.run(), self.sample(id)?.source_position(), id));
            }
        }
        places.sort_unstable();
        Ok(places.into_iter().map(|(_, _, id)| id).collect())
    }

    /// Checks every byte of one of the manifest's records.
    pub fn verify_record(&self, record: &Record) -> Result<()> {
        // A mapping of its own, so that checking a large dataset leaves nothing mapped.
        record.verify(&self.map(record)?).map_err(|error| self.blame(error))
    }

    #[inline]
    fn mapped(&self, record: usize) -> Result<&[u8]> {
        if let Some(map) = self.maps[record].get() {
            return Ok(map);
        }
        let map = self.map(&self.manifest.records()[record])?;
        Ok(self.maps[record].get_or_init(|| map))
    }

    #[cold]
    fn map(&self, record: &Record) -> Result<Mmap> {
        let path = self.path.join(record.name());
        let map = match File::open(&path).and_then(|file| crate::map::map(&file)) {
            Err(cause) if cause.kind() == NotFound => {
                return Err(self.blame(Error::damaged(record.name(), "it is missing")));
            }
            result => result.map_err(|cause| Error::io(&path, cause))?,
        };
        let checked = record.check_len(map.len() as u64).and_then(|()| record.check_header(&map));
        checked.map_err(|error| self.blame(error))?;
        Ok(map)
    }

    #[cold]
    fn blame(&self, error: Error) -> Error {
        error.within(self.path.display())
    }
}

/// One sample of a [`Dataset`]. Its size, label and flags come from its [`Entry`].
///
/// Every piece is checked each time that it is read.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    dataset: &'a Dataset,
    bytes: &'a [u8],
    entry: Entry<'a>,
}

impl<'a> Deref for Sample<'a> {
    type Target = Entry<'a>;

    fn deref(&self) -> &Entry<'a> {
        &self.entry
    }
}

impl std::fmt::Debug for Sample<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Sample").field("key", &self.key().ok()).finish_non_exhaustive()
    }
}

impl<'a> Sample<'a> {
    /// The sample's name in its source.
    pub fn key(&self) -> Result<&'a str> {
        self.entry.key(self.bytes, 0).map_err(|error| self.dataset.blame(error))
    }

    /// The sample's piece of `section`, without a copy.
    #[inline]
    pub fn piece(&self, section: Section) -> Result<&'a [u8]> {
        self.entry.piece(section, self.bytes, 0).map_err(|error| self.dataset.blame(error))
    }

    /// The image at `level` as a JPEG file, without EXIF, ICC or other metadata.
    pub fn jpeg(&self, level: Level) -> Result<Vec<u8>> {
        Ok(assemble_jpeg(&self.pieces(level)?, &[]))
    }

    /// The image at `level` as a JPEG file, with its source's metadata.
    pub fn jpeg_with_metadata(&self, level: Level) -> Result<Vec<u8>> {
        Ok(assemble_jpeg(&self.pieces(level)?, self.piece(Section::Metadata)?))
    }

    fn pieces(&self, level: Level) -> Result<Vec<&'a [u8]>> {
        let last = self.dataset.manifest.resolve(level)?;
        (1..=last).map(|level| self.piece(Section::Level(level))).collect()
    }
}
