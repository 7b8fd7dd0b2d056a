//! Random access to a dataset's samples, through any store.

use std::collections::HashMap;
use std::fmt;
use std::num::NonZeroU64;
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use once_cell::race::OnceBox;
use pcr_format::{Entry, Level, Manifest, Record, Section, Value, assemble_jpeg};
use pcr_store::{Bytes, Cache, Cancel, Piece, RateLimited, Reader, Store};

use crate::fetch::{Fetched, NO_PIECES};
use crate::{Error, Result, StorageOptions, lock};

/// An open dataset. Clones are cheap, and share the store and its statistics.
///
/// It takes no lock, so it keeps working in a forked process.
#[derive(Clone)]
pub struct Dataset {
    reader: Arc<Reader>,
    /// Each record's header, index and keys, once they have been needed.
    heads: Arc<[OnceBox<Bytes>]>,
}

impl Dataset {
    /// Opens the dataset in a folder or, with the feature `remote`, at a URL. It reads only the manifest.
    pub fn open(location: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(location, &StorageOptions::default())
    }

    /// As [`open`](Self::open), with options such as an endpoint or a time-out.
    pub fn open_with(location: impl AsRef<Path>, options: &StorageOptions) -> Result<Self> {
        Ok(Self::from_store(pcr_store::open_with(location, options)?))
    }

    /// Reads through a store of the caller's choice.
    pub fn from_store(store: Arc<dyn Store>) -> Self {
        Self::from_reader(Reader::new(store))
    }

    /// The same dataset, read through a cache of up to `size` bytes in `folder`, or else in memory.
    ///
    /// With a folder alone, the limit is half of its free space. With neither, nothing changes.
    pub fn with_cache(&self, folder: Option<PathBuf>, size: Option<u64>) -> Result<Self> {
        let Some(cache) = Cache::new(folder, size) else { return Ok(self.clone()) };
        Ok(Self::from_reader(self.reader.with_cache(&cache)?))
    }

    /// Brings the samples `ids` into the cache up to `level`, in large reads from first to last.
    ///
    /// It fetches only what is missing. It returns false if there is no cache, or once that is full.
    pub fn fill_cache(&self, ids: Range<u64>, level: Level, cancel: &Cancel) -> Result<bool> {
        let ids = ids.start..ids.end.min(self.len());
        Ok(self.reader.fill(ids, self.manifest().resolve(level)?, cancel)?)
    }

    /// The store that it reads through.
    pub fn store(&self) -> &Arc<dyn Store> {
        self.reader.store()
    }

    /// The dataset's classes, levels and records.
    pub fn manifest(&self) -> &Manifest {
        self.store().manifest()
    }

    /// The number of samples.
    pub fn len(&self) -> u64 {
        self.manifest().samples()
    }

    /// Whether there are no samples.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The sample `id`. Its image is read only when asked for.
    pub fn sample(&self, id: u64) -> Result<Sample<'_>> {
        let (position, slot) = self.manifest().locate(id)?;
        self.read_heads([position], &Cancel::default())?;
        let head = self.heads[position].get().expect("the head was just read");
        self.sample_at(id, (position, slot), head)
    }

    /// As [`sample`](Self::sample), for threads that share `turn` so that a head is read once.
    pub(crate) fn sample_in_turn(
        &self,
        id: u64,
        turn: &Mutex<()>,
        cancel: &Cancel,
    ) -> Result<Sample<'_>> {
        let (position, slot) = self.manifest().locate(id)?;
        if let Some(head) = self.heads[position].get() {
            return self.sample_at(id, (position, slot), head);
        }
        let _turn = lock(turn);
        self.read_heads([position], cancel)?;
        self.sample(id)
    }

    /// The sample `id`, given the head of its record.
    pub(crate) fn sample_in<'a>(&'a self, id: u64, head: &'a [u8]) -> Result<Sample<'a>> {
        self.sample_at(id, self.manifest().locate(id)?, head)
    }

    fn sample_at<'a>(
        &'a self,
        id: u64,
        (position, slot): (usize, u32),
        head: &'a [u8],
    ) -> Result<Sample<'a>> {
        let record = &self.manifest().records()[position];
        let entry = record.entry(slot, head, 0).map_err(|error| self.blame(error))?;
        if entry.size().0 == 0 || entry.size().1 == 0 {
            let (file, cause) = (record.name().into(), format!("its sample {slot} has no pixels"));
            return Err(self.blame(pcr_format::Error::Damaged { file, cause }));
        }
        Ok(Sample { dataset: self, id, position, slot, head, entry })
    }

    /// Every sample by id, for reading keys and labels in bulk.
    pub fn samples(&self) -> Result<impl Iterator<Item = Result<Sample<'_>>>> {
        self.read_heads(0..self.heads.len(), &Cancel::default())?;
        Ok((0..self.len()).map(|id| self.sample(id)))
    }

    /// Every id, in the order that the samples had in their sources.
    pub fn source_order(&self) -> Result<Vec<u64>> {
        let place =
            |sample: Sample<'_>| (sample.record().run(), sample.source_position(), sample.id);
        let mut places = self.samples()?.map(|s| s.map(place)).collect::<Result<Vec<_>>>()?;
        places.sort_unstable();
        Ok(places.into_iter().map(|(_, _, id)| id).collect())
    }

    /// The id of each key. It reads every key of the dataset, so ask for many at once.
    pub fn ids(&self, keys: &[impl AsRef<str>]) -> Result<Vec<u64>> {
        let mut ids: HashMap<_, _> = keys.iter().map(|key| (key.as_ref(), None)).collect();
        for sample in self.samples()? {
            let sample = sample?;
            let key = sample.key()?;
            if ids.get_mut(key).is_some_and(|id| id.replace(sample.id).is_some()) {
                return Err(Error::option("key", format!("several samples are {key:?}; use ids")));
            }
        }
        let missing =
            |key| Error::option("key", format!("{} has no {key:?}", self.store().location()));
        keys.iter().map(|key| ids[key.as_ref()].ok_or_else(|| missing(key.as_ref()))).collect()
    }

    /// Reads, in one batch, the heads of those records that have none yet.
    pub(crate) fn read_heads(
        &self,
        positions: impl IntoIterator<Item = usize>,
        cancel: &Cancel,
    ) -> Result<()> {
        let mut missing = Vec::new();
        missing.extend(positions.into_iter().filter(|&at| self.heads[at].get().is_none()));
        if missing.is_empty() {
            return Ok(());
        }
        missing.sort_unstable();
        missing.dedup();
        for (&position, head) in missing.iter().zip(self.reader.heads(&missing, cancel)?) {
            // Another thread may have read the same bytes first.
            let _ = self.heads[position].set(Box::new(head));
        }
        Ok(())
    }

    /// A record's head, which the dataset does not keep.
    pub(crate) fn head_once(&self, position: usize, cancel: &Cancel) -> Result<Bytes> {
        match self.heads[position].get() {
            Some(head) => Ok(head.clone()),
            None => Ok(self.reader.heads(&[position], cancel)?.remove(0)),
        }
    }

    pub(crate) fn reader(&self) -> &Reader {
        &self.reader
    }

    pub(crate) fn is_cached(&self) -> bool {
        self.reader.is_cached()
    }

    /// Limits the storage, and not the cache in front of it.
    pub(crate) fn with_bandwidth(&self, rate: NonZeroU64) -> Self {
        Self::from_reader(self.reader.wrap_store(|store| Arc::new(RateLimited::new(store, rate))))
    }

    fn from_reader(reader: Reader) -> Self {
        let heads = reader.store().manifest().records().iter().map(|_| OnceBox::new()).collect();
        Self { reader: Arc::new(reader), heads }
    }

    #[cold]
    pub(crate) fn blame(&self, error: pcr_format::Error) -> Error {
        error.within(self.store().location()).into()
    }
}

impl fmt::Debug for Dataset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Dataset").field(&self.store().location()).finish()
    }
}

/// One sample of a [`Dataset`]. Its label, size and orientation come from its [`Entry`].
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub(crate) dataset: &'a Dataset,
    id: u64,
    /// Its record's place in the manifest.
    pub(crate) position: usize,
    slot: u32,
    pub(crate) head: &'a [u8],
    entry: Entry<'a>,
}

impl<'a> Deref for Sample<'a> {
    type Target = Entry<'a>;

    fn deref(&self) -> &Entry<'a> {
        &self.entry
    }
}

impl<'a> Sample<'a> {
    /// The sample's index in the dataset.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The sample's name in its source.
    pub fn key(&self) -> Result<&'a str> {
        self.entry.key(self.head, 0).map_err(|error| self.dataset.blame(error))
    }

    /// The image at `level` as a JPEG file, without EXIF, ICC or other metadata.
    pub fn jpeg(&self, level: Level) -> Result<Vec<u8>> {
        let level = self.dataset.manifest().resolve(level)?;
        let (mut fetched, mut pieces) = (Fetched::default(), NO_PIECES);
        fetched.read_one(self, (1..=level).map(Section::Level), &Cancel::default())?;
        Ok(assemble_jpeg(fetched.checked_pieces(0, self, level, &mut pieces)?, &[]))
    }

    /// The sample's value of the field `name`, if it has one.
    pub fn field(&self, name: &str) -> Result<Option<Value>> {
        let (field, mut fetched) = (self.dataset.manifest().field(name)?, Fetched::default());
        fetched.read_one(self, [field.section()], &Cancel::default())?;
        Ok(fetched.values(0, self, 0, std::slice::from_ref(field))?.remove(0))
    }

    pub(crate) fn piece_of(&self, section: Section) -> Piece<'a> {
        Piece { record: self.position, head: self.head, slot: self.slot, section }
    }

    /// Whether its piece of `section` has bytes outside the head.
    pub(crate) fn needs_a_read(&self, section: Section) -> bool {
        let range = self.range(section);
        !range.is_empty() && range.end > self.head.len() as u64
    }

    pub(crate) fn record(&self) -> &'a Record {
        &self.dataset.manifest().records()[self.position]
    }

    /// Says which sample an error is about.
    #[cold]
    pub(crate) fn blame(&self, cause: impl Into<Error>) -> Error {
        let key = self.key().ok().map(str::to_owned);
        Error::Sample { id: self.id, key, cause: Box::new(cause.into()) }
    }
}

impl fmt::Debug for Sample<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sample").field("id", &self.id).field("key", &self.key().ok()).finish()
    }
}
