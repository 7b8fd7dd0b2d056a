//! How samples become a batch: the part of a loader's options that may change between batches.

use std::sync::Arc;

use crate::batch::Images;
use crate::batch::buffer::{Buffer, Pool};
use crate::batch::writer::BatchWriter;
use crate::config::{Config, PlainOptions};
use crate::error::{Error, Result};
use crate::level::Mixture;
use crate::transform::{Transform, ViewRecipe};

/// More than any machine should pin for one view of one batch.
const MAX_BATCH_BYTES: u64 = 1 << 36;
pub(crate) const MAX_PREFETCH: usize = 4096;
/// Enough queued work that no thread runs dry while the caller wakes up to add more.
const QUEUED_SAMPLES_PER_THREAD: usize = 32;
/// Large samples take long to decode, so fewer of them are enough.
const QUEUED_BYTES_PER_THREAD: usize = 32 << 20;
/// A training loop holds one batch while it asks for the next.
const HELD_BATCHES: usize = 2;

#[derive(Clone)]
pub(crate) struct Recipe {
    /// With a mixture, its highest level.
    pub level: u8,
    pub mixture: Option<Mixture>,
    pub transforms: Vec<Transform>,
    /// The checked form of each transform.
    pub views: Vec<ViewRecipe>,
    pub config: Arc<Config>,
    /// How many batches are decoded ahead.
    pub prefetch: usize,
    /// One for each transform, or none when the output is JPEG bytes.
    pools: Vec<Arc<Pool>>,
}

impl Recipe {
    pub fn new(level: u8, transforms: Vec<Transform>, config: Arc<Config>) -> Result<Self> {
        if transforms.is_empty() {
            return Err(Error::option("transforms", "give at least one"));
        }
        let views = transforms.iter().map(Transform::build).collect::<Result<_>>()?;
        if !config.options.decode && !transforms.iter().all(Transform::only_crops) {
            let problem =
                "without decoding, batches hold boxes and flips, so no other step can run";
            return Err(Error::option("transform", problem));
        }
        let decoded = if config.options.decode { &transforms[..] } else { &[] };
        let bytes = decoded.iter().map(|transform| sample_bytes(&config, transform)).sum();
        let prefetch = config.options.prefetch.unwrap_or_else(|| default_prefetch(&config, bytes));
        let pool = |transform| {
            let bytes = sample_bytes(&config, transform).saturating_mul(config.batch_size);
            if bytes as u64 > MAX_BATCH_BYTES {
                let problem = format!("a batch would take {bytes} bytes, and the limit is 64 GiB");
                return Err(Error::option("batch size", problem));
            }
            Ok(Pool::new(bytes, prefetch + HELD_BATCHES))
        };
        let pools = decoded.iter().map(pool).collect::<Result<_>>()?;
        Ok(Self { level, mixture: None, transforms, views, config, prefetch, pools })
    }

    pub fn sizes(&self) -> Vec<u32> {
        self.transforms.iter().map(Transform::size).collect()
    }

    pub fn gives_the_same_as(&self, other: &Self) -> bool {
        (self.level, &self.mixture, &self.transforms)
            == (other.level, &other.mixture, &other.transforms)
    }

    /// The level of sample `id`, which is in the record at position `record`.
    pub fn level_of(&self, seed_and_epoch: (u64, u64), record: usize, id: u64) -> u8 {
        self.mixture.as_ref().map_or(self.level, |mixture| mixture.draw(seed_and_epoch, record, id))
    }

    pub fn with_level(&self, level: u8) -> Self {
        Self { level, ..self.clone() }
    }

    pub fn with_sizes(&self, sizes: &[u32]) -> Result<Self> {
        if sizes.len() != self.transforms.len() {
            let (given, needed) = (sizes.len(), self.transforms.len());
            return Err(Error::option("size", format!("{given} given for {needed} transforms")));
        }
        if sizes == self.sizes() {
            return Ok(self.clone());
        }
        let transforms = self.transforms.iter().zip(sizes).map(|(t, &size)| t.with_size(size));
        Self::new(self.level, transforms.collect(), self.config.clone())
    }

    pub fn writer(&self, samples: usize) -> Result<BatchWriter> {
        let view = |(pool, t): (&Arc<Pool>, _)| Ok((pool.take()?, sample_bytes(&self.config, t)));
        let views = self.pools.iter().zip(&self.transforms).map(view).collect::<Result<_>>()?;
        Ok(BatchWriter::new(samples, self.transforms.len(), views))
    }

    pub fn images(&self, count: usize, buffers: Vec<Buffer>) -> Vec<Images> {
        let PlainOptions { dtype, layout, .. } = self.config.options;
        let images = |(buffer, size)| Images { buffer, count, size: size as usize, dtype, layout };
        buffers.into_iter().zip(self.sizes()).map(images).collect()
    }
}

fn sample_bytes(config: &Config, transform: &Transform) -> usize {
    (transform.size() as usize).pow(2) * 3 * config.options.dtype.bytes()
}

/// One batch, and enough more to keep the threads busy, where all views of a sample take `bytes`.
fn default_prefetch(&Config { threads, batch_size, .. }: &Config, bytes: usize) -> usize {
    let by_bytes = (threads * QUEUED_BYTES_PER_THREAD).div_ceil(bytes.max(1));
    let samples = by_bytes.min(threads * QUEUED_SAMPLES_PER_THREAD);
    (1 + samples.div_ceil(batch_size)).min(MAX_PREFETCH)
}
