//! A dataset in a local folder, read through memory maps.

use std::fs::{self, File};
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use memmap2::Mmap;

use crate::{
    Entry, Error, Field, Level, MANIFEST_NAME, Manifest, Record, Result, Section, Value,
    assemble_jpeg,
};

/// A quarter of the mappings that Linux gives a process by default.
const MAX_KEPT_MAPS: usize = 16_384;

const MISSING: &str =
    "it is missing (if the dataset was edited or packed again since it was opened, open it again)";

/// A local dataset. Opening reads only the manifest; each record is mapped on first use, and no file stays open.
///
/// A record that is truncated while it is mapped, as by `cp` over the dataset, kills the process with
/// SIGBUS. `pcr-loader` and `pcr-store` read without mapping, and give an error instead.
///
/// Threads may share it. Once a record is mapped, reading from it takes no lock.
#[derive(Debug)]
pub struct Dataset {
    path: PathBuf,
    manifest: Manifest,
    maps: Vec<OnceLock<Mmap>>,
    kept_maps: AtomicUsize,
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
        Ok(Self { path, manifest, maps, kept_maps: AtomicUsize::new(0) })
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
    ///
    /// Its record stays mapped for as long as the dataset, and the system limits mappings. To visit
    /// tens of thousands of records, use [`with_sample`](Self::with_sample).
    #[inline]
    pub fn sample(&self, id: u64) -> Result<Sample<'_>> {
        let (record, slot) = self.manifest.locate(id)?;
        self.sample_in(record, slot, self.mapped(record)?)
    }

    /// Lends the sample `id` to `read`. This works with any number of records: once 16,384 are
    /// mapped, any other is mapped for the call alone.
    pub fn with_sample<T, E: From<Error>>(
        &self,
        id: u64,
        read: impl FnOnce(Sample<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        let (record, slot) = self.manifest.locate(id)?;
        if self.maps[record].get().is_some() || self.kept_maps.load(Relaxed) < MAX_KEPT_MAPS {
            return read(self.sample_in(record, slot, self.mapped(record)?)?);
        }
        read(self.sample_in(record, slot, &self.map(&self.manifest.records()[record])?)?)
    }

    /// Lends every sample to `visit` with its id, in order, mapping one record at a time.
    pub fn for_each_sample<E: From<Error>>(
        &self,
        mut visit: impl FnMut(u64, Sample<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        for (position, record) in self.manifest.records().iter().enumerate() {
            let map = self.map(record)?;
            for (slot, id) in (0..).zip(self.manifest.ids(position)) {
                visit(id, self.sample_in(position, slot, &map)?)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn sample_in<'a>(&'a self, record: usize, slot: u32, bytes: &'a [u8]) -> Result<Sample<'a>> {
        let entry = self.manifest.records()[record].entry(slot, bytes, 0);
        Ok(Sample { dataset: self, bytes, entry: entry.map_err(|error| self.blame(error))? })
    }

    /// Every id, in the order that the samples had in their sources.
    pub fn source_order(&self) -> Result<Vec<u64>> {
        let mut places = Vec::new();
        self.for_each_sample(|id, sample| {
            let run = self.manifest.records()[self.manifest.locate(id)?.0].run();
            places.push((run, sample.source_position(), id));
            Ok::<_, Error>(())
        })?;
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
        self.kept_maps.fetch_add(1, Relaxed);
        Ok(self.maps[record].get_or_init(|| map))
    }

    #[cold]
    fn map(&self, record: &Record) -> Result<Mmap> {
        let path = self.path.join(record.name());
        let map = match File::open(&path).and_then(|file| crate::map::map(&file)) {
            Err(cause) if cause.kind() == NotFound => {
                return Err(self.blame(Error::damaged(record.name(), MISSING)));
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

    /// The sample's value of the field `name`, or `None` if it has none.
    pub fn field(&self, name: &str) -> Result<Option<Value>> {
        self.value(self.dataset.manifest.field(name)?)
    }

    /// Every field that the sample has a value for.
    pub fn fields(&self) -> Result<Vec<(&'a Field, Value)>> {
        let present = |field| Some(self.value(field).transpose()?.map(|value| (field, value)));
        self.dataset.manifest.fields().iter().filter_map(present).collect()
    }

    fn value(&self, field: &Field) -> Result<Option<Value>> {
        self.entry.field(field, self.bytes, 0).map_err(|error| self.dataset.blame(error))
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
