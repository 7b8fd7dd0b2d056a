//! Random access to a dataset's samples, through any store.

mod column;
mod heads;
mod image;
mod lease;
mod read;
mod sample;
mod sizes;

use std::collections::HashMap;
use std::fmt;
use std::num::NonZeroU64;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pcr_format::{Level, Manifest};
use pcr_store::{
    Bytes, Cache, Cancel, Options as StorageOptions, Parts, PieceReader, RateLimited, Store,
};

use crate::error::{Error, Result};
use heads::Heads;
pub use image::Image;
pub(crate) use lease::{HeadLease, HeadLeases};
pub(crate) use read::{
    EntryBuffer, NO_PIECES, SampleBytes, SampleReader, StoredImage, entry_request,
};
pub use sample::Sample;

/// A local dataset whose heads take more than this leaves them to the page cache, which all
/// processes share, and reads each sample's entry when it is needed.
const MAX_LOCAL_HEAD_BYTES: u64 = 8 << 20;

/// An open dataset. Clones are cheap, and share the store and its statistics.
///
/// It takes no lock, so it keeps working in a forked process.
///
/// ```
/// use pcr_loader::{Dataset, Level};
/// # let site = pcr_testkit::site::Site::new();
/// # let location = site.dataset();
///
/// let dataset = Dataset::open(location)?;
/// let sample = dataset.sample(7)?;
/// assert_eq!((sample.key()?, sample.label()), ("7.jpg", Some(2)));
/// assert!(sample.jpeg(1.into())?.len() < sample.jpeg(Level::Full)?.len());
/// # Ok::<(), pcr_loader::Error>(())
/// ```
#[derive(Clone)]
pub struct Dataset {
    reader: Arc<PieceReader>,
    heads: Arc<Heads>,
    keeps_heads: bool,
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
        Self::from_reader(PieceReader::new(store))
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
        let parts = Parts::pixels(self.manifest(), self.manifest().resolve(level)?, &[]);
        self.reader.fill(ids, parts, cancel, Err)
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
    ///
    /// The index and keys of its record stay in memory, at about 130 bytes for each sample.
    /// [`with_sample`](Self::with_sample) avoids that on a local disk.
    pub fn sample(&self, id: u64) -> Result<Sample<'_>> {
        self.sample_unless(id, &Cancel::default())
    }

    /// As [`sample`](Self::sample), but gives up once `cancel` is set.
    pub(crate) fn sample_unless(&self, id: u64, cancel: &Cancel) -> Result<Sample<'_>> {
        self.sample_in(id, self.heads.get(&self.reader, self.manifest().locate(id)?, cancel)?)
    }

    /// Lends the sample `id` to `read`. Of a large dataset on a local disk, it keeps nothing in memory.
    pub fn with_sample<T>(&self, id: u64, read: impl FnOnce(Sample<'_>) -> Result<T>) -> Result<T> {
        read(self.sample_through(id, &mut EntryBuffer::default(), &Cancel::default())?)
    }

    /// The sample `id`, whose entry goes into `buffer` unless the dataset keeps heads.
    pub(crate) fn sample_through<'a>(
        &'a self,
        id: u64,
        buffer: &'a mut EntryBuffer,
        cancel: &Cancel,
    ) -> Result<Sample<'a>> {
        match self.keeps_heads {
            true => self.sample_unless(id, cancel),
            false => buffer.read(&self.reader, id, cancel),
        }
    }

    /// The sample `id`, given the head of its record.
    pub(crate) fn sample_in<'a>(&'a self, id: u64, head: &'a [u8]) -> Result<Sample<'a>> {
        Sample::in_head(&self.reader, id, head)
    }

    /// Every sample by id, for reading keys and labels in bulk.
    pub fn samples(&self) -> Result<impl Iterator<Item = Result<Sample<'_>>>> {
        self.read_heads(0..self.manifest().records().len(), &Cancel::default())?;
        Ok((0..self.len()).map(|id| self.sample(id)))
    }

    /// Lends every sample to `visit`, by id. Of a large dataset on a local disk, it keeps nothing in memory.
    pub fn for_each_sample(&self, mut visit: impl FnMut(Sample<'_>) -> Result<()>) -> Result<()> {
        if self.keeps_heads {
            return self.samples()?.try_for_each(|sample| visit(sample?));
        }
        (0..self.manifest().records().len()).try_for_each(|position| {
            let head =
                self.leased_head(&HeadLeases::default().lease(position), &Cancel::default())?;
            self.manifest().ids(position).try_for_each(|id| visit(self.sample_in(id, &head)?))
        })
    }

    /// Every id, in the order that the samples had in their sources.
    pub fn source_order(&self) -> Result<Vec<u64>> {
        let mut places = Vec::new();
        self.for_each_sample(|sample| {
            places.push((sample.record().run(), sample.source_position(), sample.id()));
            Ok(())
        })?;
        places.sort_unstable();
        Ok(places.into_iter().map(|(_, _, id)| id).collect())
    }

    /// The id of each key. It reads every key of the dataset, so ask for many at once.
    pub fn ids(&self, keys: &[impl AsRef<str>]) -> Result<Vec<u64>> {
        let mut ids: HashMap<_, _> = keys.iter().map(|key| (key.as_ref(), None)).collect();
        self.for_each_sample(|sample| {
            let key = sample.key()?;
            if ids.get_mut(key).is_some_and(|id| id.replace(sample.id()).is_some()) {
                return Err(Error::option("key", format!("several samples are {key:?}; use ids")));
            }
            Ok(())
        })?;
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
        self.heads.read(&self.reader, positions, cancel)
    }

    /// As [`read_heads`](Self::read_heads), for the records that hold these samples.
    pub(crate) fn read_heads_of(
        &self,
        ids: impl Iterator<Item = u64>,
        cancel: &Cancel,
    ) -> Result<()> {
        self.read_heads(ids.filter_map(|id| Some(self.manifest().locate(id).ok()?.0)), cancel)
    }

    /// A record's head, which is kept only for as long as the lease.
    pub(crate) fn leased_head(&self, lease: &HeadLease, cancel: &Cancel) -> Result<Bytes> {
        self.heads.leased(&self.reader, lease, cancel)
    }

    /// Whether a read may take long, as over a network, and so is worth a thread of its own.
    #[doc(hidden)]
    pub fn reads_wait(&self) -> bool {
        self.store().reads_ahead() > 0
    }

    pub(crate) fn reader(&self) -> &PieceReader {
        &self.reader
    }

    /// Whether samples come out of whole heads, and not each from a read of its own entry.
    pub(crate) fn keeps_heads(&self) -> bool {
        self.keeps_heads
    }

    pub(crate) fn is_cached(&self) -> bool {
        self.reader.is_cached()
    }

    /// Limits the storage, and not the cache in front of it.
    pub(crate) fn with_bandwidth(&self, rate: NonZeroU64) -> Self {
        Self::from_reader(self.reader.wrap_store(|store| Arc::new(RateLimited::new(store, rate))))
    }

    fn from_reader(reader: PieceReader) -> Self {
        let (store, records) = (reader.store(), reader.store().manifest().records());
        let head_bytes: u64 = records.iter().map(|record| record.head_end()).sum();
        let keeps_heads =
            store.reads_ahead() > 0 || reader.is_cached() || head_bytes <= MAX_LOCAL_HEAD_BYTES;
        Self { heads: Arc::new(Heads::new(records.len())), reader: Arc::new(reader), keeps_heads }
    }
}

impl fmt::Debug for Dataset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Dataset").field(&self.store().location()).finish()
    }
}
