//! How samples become a batch: the part of a loader's options that may change between batches.

use std::sync::Arc;

use pcr_format::{Field, Section};
use pcr_jpeg::Layout;

use crate::batch::buffer::{Buffer, Pool};
use crate::batch::canvas::Canvas;
use crate::batch::normalize::Normalizer;
use crate::policy::Mixture;
use crate::{Dtype, Error, Images, OnDamage, Result, Transform};

/// More than any machine should pin for one view of one batch.
const MOST_BATCH_BYTES: u64 = 1 << 36;

#[derive(Clone)]
pub(crate) struct Recipe {
    /// With a mixture, its highest level.
    pub level: u8,
    pub mixture: Option<Mixture>,
    pub transforms: Vec<Transform>,
    pub output: Output,
    /// One for each transform, or none when the output is JPEG bytes.
    pools: Vec<Arc<Pool>>,
}

/// What stays the same for the life of a loader.
#[derive(Clone)]
pub(crate) struct Output {
    pub fields: Arc<[Field]>,
    pub on_damage: OnDamage,
    pub decode: bool,
    pub apply_orientation: bool,
    pub dtype: Dtype,
    pub layout: Layout,
    pub normalizer: Normalizer,
    pub batch_size: usize,
    pub spare_buffers: usize,
}

impl Output {
    /// What is read of a sample at `level`, in the order in which its pieces are passed on.
    pub fn sections(&self, level: u8) -> impl Iterator<Item = Section> + Clone {
        (1..=level).map(Section::Level).chain(self.fields.iter().map(Field::section))
    }

    pub fn skips(&self, error: &Error) -> bool {
        self.on_damage == OnDamage::Skip && error.is_damage()
    }

    fn sample_bytes(&self, transform: &Transform) -> usize {
        (transform.size() as usize).pow(2) * 3 * self.dtype.bytes()
    }
}

impl Recipe {
    pub fn new(level: u8, transforms: Vec<Transform>, output: Output) -> Result<Self> {
        if transforms.is_empty() {
            return Err(Error::option("transforms", "give at least one"));
        }
        transforms.iter().try_for_each(Transform::check)?;
        let pool = |transform| {
            let bytes = output.sample_bytes(transform).saturating_mul(output.batch_size);
            if bytes as u64 > MOST_BATCH_BYTES {
                let problem = format!("a batch would take {bytes} bytes, and the limit is 64 GiB");
                return Err(Error::option("batch size", problem));
            }
            Ok(Pool::new(bytes, output.spare_buffers))
        };
        let pools = transforms.iter().filter(|_| output.decode).map(pool).collect::<Result<_>>()?;
        Ok(Self { level, mixture: None, transforms, output, pools })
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
        Self::new(self.level, transforms.collect(), self.output.clone())
    }

    pub fn canvas(&self, samples: usize) -> Result<Canvas> {
        let view = |(pool, t): (&Arc<Pool>, _)| Ok((pool.take()?, self.output.sample_bytes(t)));
        let views = self.pools.iter().zip(&self.transforms).map(view).collect::<Result<_>>()?;
        Ok(Canvas::new(samples, views))
    }

    pub fn images(&self, count: usize, buffers: Vec<Buffer>) -> Vec<Images> {
        let Output { dtype, layout, .. } = self.output;
        let images = |(buffer, size)| Images { buffer, count, size: size as usize, dtype, layout };
        buffers.into_iter().zip(self.sizes()).map(images).collect()
    }
}
