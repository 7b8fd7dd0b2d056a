//! A loader's options, and checking them once.

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use pcr_format::{Level, Manifest};
use pcr_jpeg::{DecodeOptions, Layout};
use pcr_store::Options as StorageOptions;

use crate::config::{Config, PlainOptions};
use crate::control::{Agreement, Control};
use crate::cpus::default_threads;
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::level::{Policy, Rule, Vote};
use crate::loader::Loader;
use crate::options::{Dtype, IMAGENET_MEAN, IMAGENET_STD, OnDamage, Order, Tail, Task, within};
use crate::pipeline::Context;
use crate::plan::Sampling;
use crate::recipe::{MAX_PREFETCH, Recipe};
use crate::transform::Transform;

const MAX_THREADS: usize = 1024;

/// The options of a [`Loader`]. [`build`](Self::build) checks them all.
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    source: Source,
    bandwidth: Option<NonZeroU64>,
    storage_options: StorageOptions,
    cache_dir: Option<PathBuf>,
    cache_size: Option<u64>,
    sampling: Sampling,
    options: PlainOptions,
    level: Level,
    policy: Option<Policy>,
    agreement: Option<Agreement>,
    fields: Vec<String>,
    size: u32,
    transforms: Option<Vec<Transform>>,
    normalization: ([f32; 3], [f32; 3]),
    threads: Option<usize>,
}

#[derive(Clone, Debug)]
enum Source {
    Location(PathBuf),
    Open(Dataset),
}

impl Loader {
    /// Starts to describe a loader for the dataset in a folder or at a URL.
    pub fn builder(location: impl AsRef<Path>) -> Builder {
        Builder::at(location.as_ref())
    }
}

impl Builder {
    /// Starts from a dataset that is already open, such as one whose keys chose a subset.
    pub fn new(dataset: Dataset) -> Self {
        Self { source: Source::Open(dataset), ..Self::at(Path::new("")) }
    }

    fn at(location: &Path) -> Self {
        Self {
            source: Source::Location(location.into()),
            bandwidth: None,
            storage_options: StorageOptions::default(),
            cache_dir: None,
            cache_size: None,
            sampling: Sampling::default(),
            options: PlainOptions::default(),
            level: Level::Full,
            policy: None,
            agreement: None,
            fields: Vec::new(),
            size: 224,
            transforms: None,
            normalization: (IMAGENET_MEAN, IMAGENET_STD),
            threads: None,
        }
    }

    /// Training, which is the default, or evaluation.
    pub fn task(mut self, task: Task) -> Self {
        self.sampling.task = task;
        self
    }

    /// The number of samples in each rank's batch. The default is 64.
    pub fn batch_size(mut self, batch_size: usize) -> Self {
        self.sampling.batch_size = batch_size;
        self
    }

    /// How much of each image to read. The default is [`Level::Full`].
    pub fn level(self, level: Level) -> Self {
        Self { level, policy: None, ..self }
    }

    /// Lets a policy choose the level.
    pub fn policy(self, policy: impl Into<Policy>) -> Self {
        Self { policy: Some(policy.into()), ..self }
    }

    /// How several ranks settle on one level under [`BySupply`](crate::BySupply).
    ///
    /// Every rank calls it at the same steps, on the thread that iterates. It must give them all the
    /// same level, such as the lowest of their votes.
    pub fn agreement(
        self,
        agree: impl Fn(Vote) -> Result<u8, Box<dyn std::error::Error + Send + Sync>>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        Self { agreement: Some(Agreement(Arc::new(agree))), ..self }
    }

    /// The source of all random choices, which must be equal on all ranks. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.sampling.seed = seed;
        self
    }

    /// Overrides the task's order.
    pub fn order(mut self, order: Order) -> Self {
        self.sampling.order = Some(order);
        self
    }

    /// Overrides what the task does with a last, incomplete global batch.
    pub fn tail(mut self, tail: Tail) -> Self {
        self.sampling.tail = Some(tail);
        self
    }

    /// Takes this rank's share of each global batch. The default is rank 0 of 1.
    pub fn rank(mut self, rank: usize, world_size: usize) -> Self {
        self.sampling.rank = (rank, world_size);
        self
    }

    /// Loads only these samples. [`Dataset::ids`] turns keys into ids.
    pub fn subset(mut self, ids: impl IntoIterator<Item = u64>) -> Self {
        self.sampling.subset = Some(Arc::new(ids.into_iter().collect()));
        self
    }

    /// Draws samples in proportion to their weights: one for each id of the dataset.
    pub fn weights(mut self, weights: impl IntoIterator<Item = f64>) -> Self {
        self.sampling.weights = Some(weights.into_iter().collect());
        self
    }

    /// The number of weighted draws in an epoch. The default is the number of samples.
    pub fn epoch_size(mut self, draws: u64) -> Self {
        self.sampling.epoch_size = Some(draws);
        self
    }

    /// Ends each epoch after this many batches, if it has more. They are the whole epoch's first.
    ///
    /// Unlike with [`Iterator::take`], a resumed job knows where its epochs end.
    pub fn steps_per_epoch(mut self, steps: u64) -> Self {
        self.options.steps_per_epoch = steps;
        self
    }

    /// The fields that batches carry, by name. A large field that is not named costs no reads.
    pub fn fields(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { fields: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// What becomes of a sample whose bytes are damaged or missing. The default is to fail.
    pub fn on_damage(mut self, on_damage: OnDamage) -> Self {
        self.options.on_damage = on_damage;
        self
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
    pub fn apply_orientation(mut self, apply_orientation: bool) -> Self {
        self.options.apply_orientation = apply_orientation;
        self
    }

    /// With false, batches hold JPEG files and crops for another decoder, and no pixels.
    pub fn decode(mut self, decode: bool) -> Self {
        self.options.decode = decode;
        self
    }

    /// The decoder's switches, such as the reduced IDCT.
    pub fn decode_options(mut self, decode_options: DecodeOptions) -> Self {
        self.options.decode_options = decode_options;
        self
    }

    /// The type of the values. The default is [`Dtype::Uint8`].
    pub fn dtype(mut self, dtype: Dtype) -> Self {
        self.options.dtype = dtype;
        self
    }

    /// Where the channels are. The default is last.
    pub fn layout(mut self, layout: Layout) -> Self {
        self.options.layout = layout;
        self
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
    ///
    /// The default aims at 32 samples or 32 MiB of pixels for each thread, whichever is less.
    pub fn prefetch(mut self, batches: usize) -> Self {
        self.options.prefetch = Some(batches);
        self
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
    pub fn window(mut self, bytes: u64) -> Self {
        self.sampling.window = Some(bytes);
        self
    }

    /// Whether [`Order::Streaming`] reads the next epoch's first window while this epoch ends.
    ///
    /// That hides the wait between epochs, and wastes a window after the last. The default is to do
    /// so only under [`BySupply`](crate::BySupply).
    pub fn read_across_epochs(mut self, read: bool) -> Self {
        self.options.read_across_epochs = Some(read);
        self
    }

    /// Makes each step wait this long for what the caller delivers to its epoch's `exchange`.
    #[doc(hidden)]
    pub fn peer_exchange(mut self, timeout: Duration) -> Self {
        self.options.peer_timeout = Some(timeout);
        self
    }

    /// Opens the dataset and checks the options. It reads no images.
    pub fn build(mut self) -> Result<Loader> {
        let threads = self.threads.unwrap_or_else(|| default_threads().min(MAX_THREADS));
        let threads = within("threads", threads, MAX_THREADS)?;
        let dataset = self.open()?;
        self.sampling.is_remote = dataset.store().is_remote();
        self.sampling.has_peers = self.options.peer_timeout.is_some();
        let schedule = self.sampling.schedule(dataset.manifest())?;
        let is_local = schedule.order == Order::Locality;
        let is_scattered = is_local || schedule.order == Order::Global;
        if self.options.peer_timeout.is_some() && !(is_local && dataset.is_cached()) {
            return Err(Error::option("peer exchange", "it needs the locality order and a cache"));
        }
        if is_scattered && dataset.store().is_remote() && !dataset.is_cached() {
            warn_of_small_reads(&dataset, schedule.order);
        }
        let rule =
            self.policy.as_ref().map(|policy| Rule::new(policy, dataset.manifest())).transpose()?;
        let config = Arc::new(self.config(dataset.manifest(), threads)?);
        let level = dataset.manifest().resolve(self.level)?;
        let recipe = Recipe::new(level, self.take_transforms(), config)?;
        let control = Arc::new(Control::new(recipe, self.agreement));
        let context = Context::new(dataset, schedule, control, Arc::default());
        Loader::new(context, Some(self.sampling), rule)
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

    fn config(&self, manifest: &Manifest, threads: usize) -> Result<Config> {
        let (options, (mean, std)) = (self.options.clone(), self.normalization);
        options.prefetch.map(|batches| within("prefetch", batches, MAX_PREFETCH)).transpose()?;
        if options.steps_per_epoch == 0 {
            return Err(Error::option("steps per epoch", "give 1 or more"));
        }
        let field = |name: &String| manifest.field(name).cloned();
        let output = pcr_augment::Output::new(options.dtype.for_augmenter())
            .channels_last(options.layout == Layout::ChannelsLast);
        Ok(Config {
            batch_size: self.sampling.batch_size,
            threads,
            output: output.normalize(mean, std)?,
            fields: self.fields.iter().map(field).collect::<Result<_, _>>()?,
            options,
        })
    }

    fn take_transforms(&mut self) -> Vec<Transform> {
        self.transforms.take().unwrap_or_else(|| match self.sampling.task {
            Task::Train => vec![Transform::random_resized_crop(self.size)],
            Task::Eval => vec![Transform::center_crop(self.size)],
        })
    }
}

fn warn_of_small_reads(dataset: &Dataset, order: Order) {
    log::warn!(
        "without a cache, the {order} order makes several small reads of {} for each \
         sample; use the streaming order, or a cache",
        dataset.store().location()
    );
}
