//! A loader's options, and checking them once.

use std::io::Write;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::batch::normalize::Normalizer;
use crate::pipeline::{Context, Share};
use crate::plan::{Extent, Schedule, Selection, default_window};
use crate::process::Process;
use crate::recipe::{Output, Recipe};
use crate::{
    Dataset, DecodeOptions, Dtype, Error, IMAGENET_MEAN, IMAGENET_STD, Isa, Layout, Level, Loader,
    Order, Result, StorageOptions, Tail, Task, Transform, default_threads,
};

const MOST_BATCH_SIZE: usize = 1 << 20;
pub(crate) const MOST_RANKS: usize = 1 << 20;
const MOST_THREADS: usize = 1024;
const MOST_PREFETCH: usize = 4096;
/// Enough queued work that no thread runs dry while the caller wakes up to add more.
const QUEUED_SAMPLES_PER_THREAD: usize = 32;
/// A training loop holds one batch while it asks for the next.
const HELD_BATCHES: usize = 2;
/// Reads from a cache wait for a disk, and a miss waits for the storage.
const CACHE_READS_AHEAD: usize = 4;

/// The options of a [`Loader`]. [`build`](Self::build) checks them all.
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    source: Source,
    bandwidth: Option<NonZeroU64>,
    storage_options: StorageOptions,
    cache_dir: Option<PathBuf>,
    cache_size: Option<u64>,
    window: Option<u64>,
    peer_timeout: Option<Duration>,
    task: Task,
    batch_size: usize,
    level: Level,
    seed: u64,
    order: Option<Order>,
    tail: Option<Tail>,
    rank: (usize, usize),
    subset: Option<Vec<u64>>,
    weights: Option<Vec<f64>>,
    epoch_size: Option<u64>,
    size: u32,
    transforms: Option<Vec<Transform>>,
    apply_orientation: bool,
    decode: bool,
    decode_options: DecodeOptions,
    dtype: Dtype,
    layout: Layout,
    normalization: ([f32; 3], [f32; 3]),
    threads: Option<usize>,
    prefetch: Option<usize>,
}

#[derive(Clone, Debug)]
enum Source {
    Location(PathBuf),
    Open(Dataset),
}

impl Builder {
    /// Starts from a dataset that is already open, such as one whose keys chose a subset.
    pub fn new(dataset: Dataset) -> Self {
        Self { source: Source::Open(dataset), ..Self::at(Path::new("")) }
    }

    pub(crate) fn at(location: &Path) -> Self {
        Self {
            source: Source::Location(location.into()),
            bandwidth: None,
            storage_options: StorageOptions::default(),
            cache_dir: None,
            cache_size: None,
            window: None,
            peer_timeout: None,
            task: Task::Train,
            batch_size: 64,
            level: Level::Full,
            seed: 0,
            order: None,
            tail: None,
            rank: (0, 1),
            subset: None,
            weights: None,
            epoch_size: None,
            size: 224,
            transforms: None,
            apply_orientation: true,
            decode: true,
            decode_options: DecodeOptions::default(),
            dtype: Dtype::Uint8,
            layout: Layout::ChannelsLast,
            normalization: (IMAGENET_MEAN, IMAGENET_STD),
            threads: None,
            prefetch: None,
        }
    }

    /// Training, which is the default, or evaluation.
    pub fn task(self, task: Task) -> Self {
        Self { task, ..self }
    }

    /// The number of samples in each rank's batch. The default is 64.
    pub fn batch_size(self, batch_size: usize) -> Self {
        Self { batch_size, ..self }
    }

    /// How much of each image to read. The default is [`Level::Full`].
    pub fn level(self, level: Level) -> Self {
        Self { level, ..self }
    }

    /// The source of all random choices, which must be equal on all ranks. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Overrides the task's order.
    pub fn order(self, order: Order) -> Self {
        Self { order: Some(order), ..self }
    }

    /// Overrides what the task does with a last, incomplete global batch.
    pub fn tail(self, tail: Tail) -> Self {
        Self { tail: Some(tail), ..self }
    }

    /// Takes this rank's share of each global batch. The default is rank 0 of 1.
    pub fn rank(self, rank: usize, world_size: usize) -> Self {
        Self { rank: (rank, world_size), ..self }
    }

    /// Loads only these samples. [`Dataset::ids`] turns keys into ids.
    pub fn subset(self, ids: impl IntoIterator<Item = u64>) -> Self {
        Self { subset: Some(ids.into_iter().collect()), ..self }
    }

    /// Draws samples in proportion to their weights: one for each id of the dataset.
    pub fn weights(self, weights: impl IntoIterator<Item = f64>) -> Self {
        Self { weights: Some(weights.into_iter().collect()), ..self }
    }

    /// The number of weighted draws in an epoch. The default is the number of samples.
    pub fn epoch_size(self, draws: u64) -> Self {
        Self { epoch_size: Some(draws), ..self }
    }

    /// The output size of the task's own transform. The default is 224.
    pub fn size(self, size: u32) -> Self {
        Self { size, ..self }
    }

    /// Replaces the task's transform and size. Each gives one view, and all come from one decode.
    pub fn transforms(self, transforms: impl IntoIterator<Item = Transform>) -> Self {
        Self { transforms: Some(transforms.into_iter().collect()), ..self }
    }

    /// Whether images are turned as their EXIF says. The default is true.
    pub fn apply_orientation(self, apply_orientation: bool) -> Self {
        Self { apply_orientation, ..self }
    }

    /// With false, batches hold JPEG files and crops for another decoder, and no pixels.
    pub fn decode(self, decode: bool) -> Self {
        Self { decode, ..self }
    }

    /// The decoder's switches, such as the reduced IDCT.
    pub fn decode_options(self, decode_options: DecodeOptions) -> Self {
        Self { decode_options, ..self }
    }

    /// The type of the values. The default is [`Dtype::Uint8`].
    pub fn dtype(self, dtype: Dtype) -> Self {
        Self { dtype, ..self }
    }

    /// Where the channels are. The default is last.
    pub fn layout(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    /// Floats are `(value / 255 - mean) / std`. The defaults are ImageNet's.
    pub fn normalize(self, mean: [f32; 3], std: [f32; 3]) -> Self {
        Self { normalization: (mean, std), ..self }
    }

    /// The number of decoding threads. The default is [`default_threads`].
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// How many batches are decoded ahead. The default is 2, or more where batches are small.
    pub fn prefetch(self, batches: usize) -> Self {
        Self { prefetch: Some(batches), ..self }
    }

    /// Limits the rate of reads, to try out a slow link or to leave room for others.
    pub fn bandwidth(self, bytes_per_second: NonZeroU64) -> Self {
        Self { bandwidth: Some(bytes_per_second), ..self }
    }

    /// How to reach the dataset: an endpoint, credentials, a time-out.
    pub fn storage_options(self, storage_options: StorageOptions) -> Self {
        Self { storage_options, ..self }
    }

    /// Keeps what is read in this folder, which processes on one machine may share.
    pub fn cache_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache_dir: Some(folder.into()), ..self }
    }

    /// The cache's limit. The default is half of the folder's free space; with no folder it is in memory.
    pub fn cache_size(self, bytes: u64) -> Self {
        Self { cache_size: Some(bytes), ..self }
    }

    /// How much [`Order::Streaming`] mixes at a time, in bytes at full fidelity.
    ///
    /// The default is an eighth of the rank's share, from 16 to 256 MiB. Up to three are in memory.
    pub fn window(self, bytes: u64) -> Self {
        Self { window: Some(bytes), ..self }
    }

    /// Makes each step wait this long for what the caller delivers to its epoch's `exchange`.
    #[doc(hidden)]
    pub fn peer_exchange(self, timeout: Duration) -> Self {
        Self { peer_timeout: Some(timeout), ..self }
    }

    /// Opens the dataset and checks the options. It reads no images.
    pub fn build(mut self) -> Result<Loader> {
        let batch_size = within("batch size", self.batch_size, MOST_BATCH_SIZE)?;
        let threads = self.threads.unwrap_or_else(|| default_threads().min(MOST_THREADS));
        let threads = within("threads", threads, MOST_THREADS)?;
        let enough = 1 + (threads * QUEUED_SAMPLES_PER_THREAD).div_ceil(batch_size);
        let prefetch = self.prefetch.unwrap_or(enough.min(MOST_PREFETCH));
        let prefetch = within("prefetch", prefetch, MOST_PREFETCH)?;
        let dataset = self.open()?;
        let schedule = self.schedule(&dataset)?;
        let reads_ahead = match schedule.order {
            // Windows have readers of their own. This one takes each batch's bytes out of them.
            Order::Streaming => 1,
            _ if dataset.is_cached() => dataset.store().reads_ahead().max(CACHE_READS_AHEAD),
            Order::Locality => dataset.store().reads_ahead().max(1),
            _ => dataset.store().reads_ahead(),
        };
        let is_local = schedule.order == Order::Locality;
        let is_scattered = is_local || schedule.order == Order::Global;
        if self.peer_timeout.is_some() && !(is_local && dataset.is_cached()) {
            return Err(Error::option("peer exchange", "it needs the locality order and a cache"));
        }
        if is_scattered && dataset.store().is_remote() && !dataset.is_cached() {
            warn_of_small_reads(&dataset, schedule.order);
        }
        Ok(Loader::new(Context {
            share: is_local.then(|| Share::new(self.peer_timeout)),
            schedule,
            recipe: Mutex::new(Arc::new(self.recipe(&dataset, prefetch)?)),
            decode_options: self.decode_options,
            threads,
            prefetch,
            reads_ahead,
            dataset,
            counters: Default::default(),
            head_turn: Mutex::default(),
            idle_workers: Default::default(),
            process: Process::current(),
        }))
    }

    fn open(&self) -> Result<Dataset> {
        let dataset = match &self.source {
            Source::Location(location) => Dataset::open_with(location, &self.storage_options)?,
            Source::Open(dataset) if self.storage_options == StorageOptions::default() => {
                dataset.clone()
            }
            Source::Open(_) => {
                return Err(Error::option("storage options", "give them when opening the dataset"));
            }
        };
        let dataset = dataset.with_cache(self.cache_dir.clone(), self.cache_size)?;
        Ok(self.bandwidth.map_or_else(|| dataset.clone(), |rate| dataset.with_bandwidth(rate)))
    }

    fn schedule(&mut self, dataset: &Dataset) -> Result<Schedule> {
        let (rank, world_size) = self.rank;
        if rank >= within("world size", world_size, MOST_RANKS)? {
            return Err(Error::option(
                "rank",
                format!("{rank} is not below world size {world_size}"),
            ));
        }
        let (order, tail) = match self.task {
            Task::Train if dataset.store().is_remote() => (Order::Streaming, Tail::Drop),
            Task::Train => (Order::Global, Tail::Drop),
            Task::Eval => (Order::Sequential, Tail::Keep),
        };
        let (order, tail) = (self.order.unwrap_or(order), self.tail.unwrap_or(tail));
        let (selection, records) =
            (self.selection(dataset.len(), order)?, Extent::all(dataset.manifest()));
        let window = match self.window {
            Some(0) => return Err(Error::option("window", "give a size above 0")),
            Some(bytes) => bytes,
            None => default_window(&records, selection.slots() / world_size as u64),
        };
        let schedule = Schedule {
            selection: Arc::new(selection),
            records: records.into(),
            window,
            order,
            tail,
            seed: self.seed,
            batch_size: self.batch_size as u64,
            rank: rank as u64,
            world_size: world_size as u64,
        };
        let (samples, global) = (schedule.selection.slots(), schedule.global_batch());
        if samples == 0 {
            return Err(Error::option("dataset or subset", "it has no samples"));
        }
        if schedule.global_steps() == 0 {
            let remedy = "lower it, or pad the tail";
            let problem =
                format!("{samples} samples do not fill a global batch of {global}; {remedy}");
            return Err(Error::option("batch size", problem));
        }
        let last_rank = Schedule { rank: schedule.world_size - 1, ..schedule.clone() };
        let in_step = self.task == Task::Train || self.peer_timeout.is_some();
        if in_step && last_rank.steps() != schedule.global_steps() {
            let problem = "keeping it would give ranks unequal numbers of steps; drop or pad it";
            return Err(Error::option("tail", problem));
        }
        Ok(schedule)
    }

    fn selection(&mut self, samples: u64, order: Order) -> Result<Selection> {
        let selection = match self.subset.take() {
            None => Selection::all(samples),
            Some(mut ids) => {
                // Ranks then agree even if each made its list from an unordered set.
                if order != Order::Sequential {
                    ids.sort_unstable();
                }
                Selection::subset(ids, samples)?
            }
        };
        match self.weights.take() {
            None if self.epoch_size.is_some() => {
                Err(Error::option("epoch size", "it needs weights, which may all be equal"))
            }
            None => Ok(selection),
            Some(weights) if weights.len() as u64 != samples => {
                let problem =
                    format!("{} given for the dataset's {samples} samples", weights.len());
                Err(Error::option("weights", problem))
            }
            Some(weights) => selection.weighted(&weights, self.epoch_size),
        }
    }

    fn recipe(&mut self, dataset: &Dataset, prefetch: usize) -> Result<Recipe> {
        let Self { decode, apply_orientation, dtype, layout, batch_size, size, .. } = *self;
        let transforms = self.transforms.take().unwrap_or_else(|| match self.task {
            Task::Train => vec![Transform::random_resized_crop(size)],
            Task::Eval => vec![Transform::center_crop(size)],
        });
        let (mean, std) = self.normalization;
        let normalizer = Normalizer::new(mean, std, dtype, layout, Isa::best())?;
        let spare_buffers = prefetch + HELD_BATCHES;
        let output = Output {
            decode,
            apply_orientation,
            dtype,
            layout,
            normalizer,
            batch_size,
            spare_buffers,
        };
        Recipe::new(dataset.manifest().resolve(self.level)?, transforms, output)
    }
}

fn warn_of_small_reads(dataset: &Dataset, order: Order) {
    let _ = writeln!(
        std::io::stderr(),
        "pcr: warning: without a cache, the {order} order makes several small reads of {} for each \
         sample; use the streaming order, or a cache",
        dataset.store().location()
    );
}

fn within(name: &'static str, value: usize, most: usize) -> Result<usize> {
    match (1..=most).contains(&value) {
        true => Ok(value),
        false => Err(Error::option(name, format!("{value} is not from 1 to {most}"))),
    }
}
