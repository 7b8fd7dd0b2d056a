//! The pixels of one view of a batch.

use std::fmt;

use half::{bf16, f16};
use pcr_jpeg::Layout;

use super::buffer::Buffer;
use crate::options::Dtype;

/// A contiguous, page-aligned array of RGB or gray images.
pub struct Images {
    pub(crate) buffer: Buffer,
    pub(crate) count: usize,
    /// Width and height.
    pub(crate) size: (u32, u32),
    pub(crate) channels: usize,
    pub(crate) dtype: Dtype,
    pub(crate) layout: Layout,
}

impl Images {
    /// N×H×W×C or N×C×H×W, by the layout. C is 3, unless the loader was asked for one channel.
    pub fn shape(&self) -> [usize; 4] {
        let (width, height) = (self.size.0 as usize, self.size.1 as usize);
        match self.layout {
            Layout::ChannelsLast => [self.count, height, width, self.channels],
            Layout::ChannelsFirst => [self.count, self.channels, height, width],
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
