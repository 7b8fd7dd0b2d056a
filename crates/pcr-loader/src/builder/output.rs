//! The options that decide what is made of each sample.

use pcr_jpeg::{DecodeOptions, Layout};

use super::Builder;
use crate::options::{Dtype, OnDamage};
use crate::transform::Transform;

impl Builder {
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
    ///
    /// Unless they set [`midpoint`](DecodeOptions::midpoint) either way, it is used for the images
    /// whose levels were [fitted for it](pcr_format::Manifest::fitted_for_midpoint).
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

    /// 3 for RGB, which is the default, or 1 for gray, which saves decoding the colours.
    ///
    /// One channel is normalised with the first mean and standard deviation.
    pub fn channels(mut self, channels: usize) -> Self {
        self.options.channels = channels;
        self
    }

    /// Floats are `(value / 255 - mean) / std`. The defaults are ImageNet's.
    pub fn normalize(self, mean: [f32; 3], std: [f32; 3]) -> Self {
        Self { normalization: (mean, std), ..self }
    }
}
