//! How samples become a batch: the part of a loader's options that may change between batches.

use std::sync::Arc;

use crate::annotate::Annotated;
use crate::batch::buffer::{Buffer, Pool};
use crate::batch::writer::BatchWriter;
use crate::batch::{Annotation, Batch, Images, Masks};
use crate::config::{Config, PlainOptions};
use crate::error::{Error, Result};
use crate::level::Mixture;
use crate::options::Role;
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
    /// The checked form of each transform: one for each bucket, or a single one for all.
    views: Vec<Vec<ViewRecipe>>,
    pub config: Arc<Config>,
    /// How many batches are decoded ahead.
    pub prefetch: usize,
    /// The arrays of a batch, in the order that `BatchWriter` takes them.
    arrays: Vec<(Array, Arc<Pool>)>,
}

/// The images of one view, or one field of its masks.
#[derive(Clone, Copy)]
struct Array {
    view: usize,
    bytes_per_pixel: usize,
}

impl Array {
    fn sample_bytes(self, view: &ViewRecipe) -> usize {
        let (width, height) = view.size();
        width as usize * height as usize * self.bytes_per_pixel
    }
}

impl Recipe {
    pub fn new(level: u8, transforms: Vec<Transform>, config: Arc<Config>) -> Result<Self> {
        if transforms.is_empty() {
            return Err(Error::option("transforms", "give at least one"));
        }
        let views: Vec<Vec<_>> = transforms.iter().map(Transform::build).collect::<Result<_>>()?;
        check_buckets(&transforms)?;
        if !config.options.decode && !transforms.iter().all(Transform::only_crops) {
            let problem =
                "without decoding, batches hold boxes and flips, so no other step can run";
            return Err(Error::option("transform", problem));
        }
        if config.annotations.with(Role::Boxes).count() == 0
            && views.iter().flatten().any(ViewRecipe::needs_boxes)
        {
            let problem = "a step chooses its crop by the boxes; name their field in `annotations`";
            return Err(Error::option("transform", problem));
        }
        let arrays = arrays(&config, views.len());
        // One pool serves all buckets, so its buffers fit the largest.
        let largest = |array: Array| {
            views[array.view].iter().map(|view| array.sample_bytes(view)).max().unwrap_or_default()
        };
        let bytes = arrays.iter().copied().map(largest).sum();
        let prefetch = config.options.prefetch.unwrap_or_else(|| default_prefetch(&config, bytes));
        let pool = |array| {
            let bytes = largest(array).saturating_mul(config.batch_size);
            if bytes as u64 > MAX_BATCH_BYTES {
                let problem = format!("a batch would take {bytes} bytes, and the limit is 64 GiB");
                return Err(Error::option("batch size", problem));
            }
            Ok((array, Pool::new(bytes, prefetch + HELD_BATCHES)))
        };
        let arrays = arrays.into_iter().map(pool).collect::<Result<_>>()?;
        Ok(Self { level, mixture: None, transforms, views, config, prefetch, arrays })
    }

    pub fn sizes(&self) -> Vec<u32> {
        self.transforms.iter().map(Transform::size).collect()
    }

    /// The widths and heights that sort samples into buckets, if a transform has any.
    pub fn buckets(&self) -> Option<Vec<(u32, u32)>> {
        self.transforms.iter().find_map(Transform::bucket_sizes)
    }

    /// Each transform's checked form for a batch of this bucket.
    pub fn views(&self, bucket: usize) -> impl ExactSizeIterator<Item = &ViewRecipe> {
        (0..self.views.len()).map(move |view| self.view(view, bucket))
    }

    fn view(&self, view: usize, bucket: usize) -> &ViewRecipe {
        let buckets = &self.views[view];
        &buckets[if buckets.len() > 1 { bucket } else { 0 }]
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

    /// The memory for a batch of this bucket, which is 0 if there are no buckets.
    pub fn writer(&self, samples: usize, bucket: usize) -> Result<BatchWriter> {
        let take = |(array, pool): &(Array, Arc<Pool>)| {
            Ok((pool.take()?, array.sample_bytes(self.view(array.view, bucket))))
        };
        let buffers = self.arrays.iter().map(take).collect::<Result<_>>()?;
        Ok(BatchWriter::new((samples, bucket), self.views.len(), buffers, self.image_arrays()))
    }

    /// Puts together the batch at this epoch and step, from a writer that gave up its `buffers`.
    pub fn batch(&self, place: (u64, u64), writer: &BatchWriter, buffers: Vec<Buffer>) -> Batch {
        let Config { options, plain_fields, annotations: roles, .. } = &*self.config;
        let PlainOptions { dtype, layout, channels, .. } = *options;
        let (samples, infos) = writer.take_facts();
        let count = samples.len();
        let sizes =
            self.arrays.iter().map(|(array, _)| self.view(array.view, writer.bucket()).size());
        let mut arrays = buffers.into_iter().zip(sizes);
        let images = |(buffer, size)| Images { buffer, count, size, channels, dtype, layout };
        let images = arrays.by_ref().take(self.image_arrays()).map(images).collect();
        let mut masks = arrays.map(|(buffer, size)| Masks { buffer, count, size });
        let mut column = |Annotated { field, role, .. }: &Annotated| {
            (field.clone(), Annotation::new(*role, &mut masks))
        };
        let columns = infos.iter().map(|_| roles.annotated.iter().map(&mut column).collect());
        Batch::new(place, plain_fields.clone(), samples, &infos, images, columns.collect())
    }

    fn image_arrays(&self) -> usize {
        if self.config.options.decode { self.views.len() } else { 0 }
    }
}

fn arrays(Config { options, annotations, .. }: &Config, views: usize) -> Vec<Array> {
    let image = |view| Array { view, bytes_per_pixel: options.channels * options.dtype.bytes() };
    let masks = |view| {
        annotations.with(Role::Mask).map(move |_| Array { view, bytes_per_pixel: size_of::<i64>() })
    };
    (0..views).filter(|_| options.decode).map(image).chain((0..views).flat_map(masks)).collect()
}

/// A batch has one bucket, so all views that have buckets need the same number.
fn check_buckets(transforms: &[Transform]) -> Result<()> {
    let mut counts = transforms.iter().filter_map(Transform::bucket_sizes).map(|sizes| sizes.len());
    let Some(first) = counts.next() else { return Ok(()) };
    counts.find(|&count| count != first).map_or(Ok(()), |other| {
        let remedy = "give them the same aspect ratios, in the same order";
        Err(Error::option("buckets", format!("one view has {first} and another {other}; {remedy}")))
    })
}

/// One batch, and enough more to keep the threads busy, where all views of a sample take `bytes`.
fn default_prefetch(&Config { threads, batch_size, .. }: &Config, bytes: usize) -> usize {
    let by_bytes = (threads * QUEUED_BYTES_PER_THREAD).div_ceil(bytes.max(1));
    let samples = by_bytes.min(threads * QUEUED_SAMPLES_PER_THREAD);
    (1 + samples.div_ceil(batch_size.max(1))).min(MAX_PREFETCH)
}
