//! A loader's options, and checking them once.

mod annotations;
mod blend;
mod buckets;
mod output;
mod resources;
mod sampling;

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pcr_format::{Level, Manifest};
use pcr_jpeg::Layout;
use pcr_store::Options as StorageOptions;

use crate::annotate::{AnnotationOptions, Roles};
use crate::blend::Blend;
use crate::config::{Config, PlainOptions};
use crate::control::{Agreement, Control};
use crate::cpus::default_threads;
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::level::{Policy, Rule, Vote};
use crate::loader::Loader;
use crate::options::{IMAGENET_MEAN, IMAGENET_STD, Order, Task, within};
use crate::pipeline::Context;
use crate::plan::{Extent, Sampling};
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
    annotations: AnnotationOptions,
    size: u32,
    transforms: Option<Vec<Transform>>,
    normalization: ([f32; 3], [f32; 3]),
    threads: Option<usize>,
}

#[derive(Clone, Debug)]
enum Source {
    Location(PathBuf),
    Open(Dataset),
    Blend(Blend),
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
            annotations: AnnotationOptions::default(),
            size: 224,
            transforms: None,
            normalization: (IMAGENET_MEAN, IMAGENET_STD),
            threads: None,
        }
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

    /// Opens the dataset and checks the options. It reads no images.
    pub fn build(mut self) -> Result<Loader> {
        let threads = self.threads.unwrap_or_else(|| default_threads().min(MAX_THREADS));
        let threads = within("threads", threads, MAX_THREADS)?;
        let dataset = match self.source.clone() {
            Source::Location(location) => Dataset::open_with(location, &self.storage_options)?,
            _ if self.storage_options != StorageOptions::default() => {
                return Err(Error::option("storage options", "give them when opening the dataset"));
            }
            Source::Open(dataset) => dataset,
            Source::Blend(blend) => return self.build_blend(&blend, threads),
        };
        let dataset = self.limited(dataset.with_cache(self.cache_dir.clone(), self.cache_size)?);
        let config = Arc::new(self.config(dataset.manifest(), threads)?);
        let level = dataset.manifest().resolve(self.level)?;
        let recipe = Recipe::new(level, self.take_transforms(), config)?;
        self.sampling.is_remote = dataset.store().is_remote();
        self.sampling.has_peers = self.options.peer_timeout.is_some();
        self.sampling.buckets = buckets::assign(&dataset, &recipe)?;
        let schedule = self.sampling.schedule(vec![Extent::all(dataset.manifest())])?;
        buckets::warn_of_unfilled(&schedule);
        if self.sampling.has_peers && !(schedule.order == Order::Locality && dataset.is_cached()) {
            return Err(Error::option("peer exchange", "it needs the locality order and a cache"));
        }
        let control = Arc::new(Control::new(recipe, self.agreement.take()));
        self.finish(Context::new(dataset, schedule, control, Arc::default()))
    }

    fn finish(self, context: Context) -> Result<Loader> {
        context.warn_of_small_reads();
        let rule = self.policy.as_ref().map(|policy| Rule::new(policy, context.dataset.manifest()));
        Loader::new(context, Some(self.sampling), rule.transpose()?)
    }

    fn limited(&self, dataset: Dataset) -> Dataset {
        self.bandwidth.map_or_else(|| dataset.clone(), |rate| dataset.with_bandwidth(rate))
    }

    fn config(&self, manifest: &Manifest, threads: usize) -> Result<Config> {
        let (options, (mean, std)) = (self.options.clone(), self.normalization);
        options.prefetch.map(|batches| within("prefetch", batches, MAX_PREFETCH)).transpose()?;
        if options.steps_per_epoch == 0 {
            return Err(Error::option("steps per epoch", "give 1 or more"));
        }
        if ![1, 3].contains(&options.channels) {
            return Err(Error::option("channels", format!("{} is not 1 or 3", options.channels)));
        }
        let field = |name: &String| manifest.field(name).cloned();
        let mut fields: Vec<_> = self.fields.iter().map(field).collect::<Result<_, _>>()?;
        let plain_fields = fields[..].into();
        let annotations = Roles::new(&self.annotations, manifest, &mut fields)?;
        let output = pcr_augment::Output::new(options.dtype.for_augmenter())
            .channels_last(options.layout == Layout::ChannelsLast)
            .luma(options.channels == 1);
        Ok(Config {
            batch_size: self.sampling.batch_size,
            threads,
            output: output.normalize(mean, std)?,
            fields: fields.into(),
            plain_fields,
            annotations,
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
