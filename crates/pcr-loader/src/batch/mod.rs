//! What a loader delivers.

pub(crate) mod buffer;
pub(crate) mod canvas;
pub(crate) mod normalize;

use std::fmt;
use std::sync::Arc;

use half::{bf16, f16};
use pcr_format::Field;
use pcr_jpeg::{Layout, Orientation};

use crate::{Crop, Dtype, Value};
use buffer::Buffer;

/// One step's samples. It owns its memory, which the loader uses again only after it is dropped.
#[derive(Debug)]
pub struct Batch {
    pub(crate) epoch: u64,
    pub(crate) step: u64,
    pub(crate) ids: Vec<u64>,
    pub(crate) labels: Vec<i64>,
    pub(crate) levels: Vec<u8>,
    pub(crate) padding: Vec<bool>,
    pub(crate) sizes: Vec<(u32, u32)>,
    pub(crate) orientations: Vec<Orientation>,
    pub(crate) crops: Vec<Vec<Crop>>,
    pub(crate) views: Vec<Images>,
    pub(crate) jpegs: Vec<Vec<u8>>,
    pub(crate) fields: Arc<[Field]>,
    /// Field by field.
    pub(crate) values: Vec<Vec<Option<Value>>>,
    pub(crate) skipped: Vec<u64>,
}

impl Batch {
    /// The number of samples, which is never 0.
    #[expect(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// The pixels of the first transform.
    ///
    /// # Panics
    /// If the loader yields JPEG bytes instead, or the views were taken.
    pub fn images(&self) -> &Images {
        self.views.first().expect("this batch holds no pixels")
    }

    /// The pixels of each transform. It is empty if the loader yields JPEG bytes.
    pub fn views(&self) -> &[Images] {
        &self.views
    }

    /// Moves the pixels out, so that each view can outlive the batch.
    pub fn take_views(&mut self) -> Vec<Images> {
        std::mem::take(&mut self.views)
    }

    /// Each sample as a JPEG file without EXIF. It is empty if the loader yields pixels.
    pub fn jpegs(&self) -> &[Vec<u8>] {
        &self.jpegs
    }

    /// Each sample's class index, or -1 if it has none.
    pub fn labels(&self) -> &[i64] {
        &self.labels
    }

    /// Each sample's value of a field that the loader was [asked for](crate::Builder::fields).
    pub fn field(&self, name: &str) -> Option<&[Option<Value>]> {
        let is_like = |field: &Field| field.name().to_lowercase() == name.to_lowercase();
        let exact = self.fields.iter().position(|field| field.name() == name);
        Some(&self.values[exact.or_else(|| self.fields.iter().position(is_like))?])
    }

    /// Each field that was asked for, with each sample's value.
    pub fn fields(&self) -> impl Iterator<Item = (&Field, &[Option<Value>])> {
        self.fields.iter().zip(self.values.iter().map(Vec::as_slice))
    }

    /// The ids that [`OnDamage::Skip`](crate::OnDamage::Skip) left out. Their stand-ins are flagged as padding.
    pub fn skipped(&self) -> &[u64] {
        &self.skipped
    }

    /// Each sample's index in the dataset.
    pub fn ids(&self) -> &[u64] {
        &self.ids
    }

    /// The highest level in the batch.
    pub fn level(&self) -> u8 {
        self.levels.iter().copied().max().unwrap_or_default()
    }

    /// The level at which each sample was read.
    pub fn levels(&self) -> &[u8] {
        &self.levels
    }

    /// Which samples are repeats that only fill the last batch, or the place of a damaged sample.
    pub fn padding(&self) -> &[bool] {
        &self.padding
    }

    /// For each transform, each sample's crop.
    pub fn crops(&self) -> &[Vec<Crop>] {
        &self.crops
    }

    /// The orientation that was applied to each sample before cropping.
    pub fn orientations(&self) -> &[Orientation] {
        &self.orientations
    }

    /// Each sample's width and height after orientation and before cropping.
    pub fn source_sizes(&self) -> &[(u32, u32)] {
        &self.sizes
    }

    /// The epoch that the batch belongs to.
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// Its index in that epoch.
    pub fn step(&self) -> u64 {
        self.step
    }
}

/// A contiguous, page-aligned array of RGB images.
pub struct Images {
    pub(crate) buffer: Buffer,
    pub(crate) count: usize,
    pub(crate) size: usize,
    pub(crate) dtype: Dtype,
    pub(crate) layout: Layout,
}

impl Images {
    /// N×H×W×3 or N×3×H×W, by the layout.
    pub fn shape(&self) -> [usize; 4] {
        match self.layout {
            Layout::ChannelsLast => [self.count, self.size, self.size, 3],
            Layout::ChannelsFirst => [self.count, 3, self.size, self.size],
        }
    }

    /// The type of the values.
    pub fn dtype(&self) -> Dtype {
        self.dtype
    }

    /// Where the channels are.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// The array's memory. For [`Dtype::Uint8`] these are the values.
    pub fn as_bytes(&self) -> &[u8] {
        &self.buffer.bytes()[..self.byte_len()]
    }

    /// The array's memory, for changes in place. Its address stays the same when `self` moves.
    pub fn as_bytes_mut(&mut self) -> &mut [u8] {
        let len = self.byte_len();
        &mut self.buffer.bytes_mut()[..len]
    }

    /// The values, if they are [`Dtype::Float32`].
    pub fn as_f32(&self) -> Option<&[f32]> {
        self.values(Dtype::Float32)
    }

    /// The values, if they are [`Dtype::Float16`].
    pub fn as_f16(&self) -> Option<&[f16]> {
        self.values(Dtype::Float16)
    }

    /// The values, if they are [`Dtype::Bfloat16`].
    pub fn as_bf16(&self) -> Option<&[bf16]> {
        self.values(Dtype::Bfloat16)
    }

    fn values<T: bytemuck::Pod>(&self, dtype: Dtype) -> Option<&[T]> {
        (self.dtype == dtype).then(|| bytemuck::cast_slice(self.as_bytes()))
    }

    fn byte_len(&self) -> usize {
        self.shape().iter().product::<usize>() * self.dtype.bytes()
    }
}

impl fmt::Debug for Images {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Images({:?}, {})", self.shape(), self.dtype)
    }
}
