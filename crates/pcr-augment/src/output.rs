//! The form in which an image is delivered: its type, layout and normalisation.

use crate::error::{Error, Result};

/// The type of each value in the output.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dtype {
    /// From 0 to 255, and never normalised.
    Uint8,
    /// IEEE single precision.
    Float32,
    /// IEEE half precision.
    Float16,
    /// The upper half of a single-precision float.
    Bfloat16,
}

impl Dtype {
    /// The size of one value.
    pub fn bytes(self) -> usize {
        match self {
            Self::Uint8 => 1,
            Self::Float16 | Self::Bfloat16 => 2,
            Self::Float32 => 4,
        }
    }
}

/// How pixels are written out. By default that is 3 × height × width, with floats from 0 to 1.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Output {
    pub(crate) dtype: Dtype,
    pub(crate) channels_last: bool,
    pub(crate) luma: bool,
    pub(crate) scale: [f32; 3],
    pub(crate) bias: [f32; 3],
}

impl Output {
    /// Output of this type.
    pub fn new(dtype: Dtype) -> Self {
        Self { dtype, channels_last: false, luma: false, scale: [1.0 / 255.0; 3], bias: [0.0; 3] }
    }

    /// Writes height × width × 3.
    pub fn channels_last(self, channels_last: bool) -> Self {
        Self { channels_last, ..self }
    }

    /// Writes one channel, with the first mean and standard deviation. An image in colour is
    /// converted as Pillow's `convert("L")` does.
    pub fn luma(self, luma: bool) -> Self {
        Self { luma, ..self }
    }

    /// Makes each float `(value / 255 - mean) / std`.
    pub fn normalize(self, mean: [f32; 3], std: [f32; 3]) -> Result<Self> {
        let scale = std.map(|std| 1.0 / (255.0 * std));
        let bias = [0, 1, 2].map(|channel| -mean[channel] / std[channel]);
        if !scale.iter().all(|s| s.is_finite() && *s > 0.0) || !bias.iter().all(|b| b.is_finite()) {
            let problem = format!("mean {mean:?} and std {std:?} must be finite, and std above 0");
            return Err(Error::parameter("normalisation", problem));
        }
        Ok(Self { scale, bias, ..self })
    }

    /// The number of planes, and of channels in each.
    pub(crate) fn planes(&self) -> (usize, usize) {
        match (self.luma, self.channels_last) {
            (true, _) => (1, 1),
            (false, true) => (1, 3),
            (false, false) => (3, 1),
        }
    }
}

/// A rectangle of the output to overwrite, after normalising. It lies inside the image.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Erase {
    /// The left and top edges.
    pub origin: (u32, u32),
    /// The width and height.
    pub size: (u32, u32),
    /// What to write there.
    pub fill: EraseFill,
}

/// What an erased rectangle holds, for each channel and in the output's own units.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum EraseFill {
    /// One value.
    Constant([f32; 3]),
    /// Normally distributed noise, drawn for each value.
    Noise {
        /// The same seed gives the same noise, in either layout.
        seed: u64,
        /// The noise's mean.
        mean: [f32; 3],
        /// Its standard deviation.
        std: [f32; 3],
    },
}
