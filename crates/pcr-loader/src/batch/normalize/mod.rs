//! Bytes to normalised floats. Every instruction set gives the same bits.

#[cfg(target_arch = "x86_64")]
mod avx2;

use half::{bf16, f16};
use pcr_jpeg::{Isa, Layout};

use crate::error::{Error, Result};
use crate::options::Dtype;

/// Values are converted in groups that hold whole pixels and whole vectors.
const GROUP: usize = 24;

/// `value * scale + bias`, for each position in a group.
#[derive(Clone)]
struct Affine {
    scale: [f32; GROUP],
    bias: [f32; GROUP],
}

/// Computes `(value / 255 - mean) / std`.
#[derive(Clone)]
pub(crate) struct Normalizer {
    /// One for each plane of the image.
    planes: Vec<Affine>,
    dtype: Dtype,
    isa: Isa,
}

impl Normalizer {
    pub fn new(
        mean: [f32; 3],
        std: [f32; 3],
        dtype: Dtype,
        layout: Layout,
        isa: Isa,
    ) -> Result<Self> {
        let scale = std.map(|std| 1.0 / (255.0 * std));
        let bias = [0, 1, 2].map(|channel| -mean[channel] / std[channel]);
        if !scale.iter().all(|s| s.is_finite() && *s > 0.0) || !bias.iter().all(|b| b.is_finite()) {
            let problem = format!("mean {mean:?} and std {std:?} must be finite, and std above 0");
            return Err(Error::option("normalisation", problem));
        }
        let affine = |channel_at: &dyn Fn(usize) -> usize| Affine {
            scale: std::array::from_fn(|position| scale[channel_at(position)]),
            bias: std::array::from_fn(|position| bias[channel_at(position)]),
        };
        let planes = match layout {
            Layout::ChannelsLast => vec![affine(&|position| position % 3)],
            Layout::ChannelsFirst => (0..3).map(|channel| affine(&|_| channel)).collect(),
        };
        Ok(Self { planes, dtype, isa })
    }

    /// Converts one image. `out` must be aligned for the type.
    pub fn convert(&self, image: &[u8], out: &mut [u8]) {
        let (len, width) = (image.len() / self.planes.len(), self.dtype.bytes());
        let planes = image.chunks_exact(len).zip(out.chunks_exact_mut(len * width));
        for (affine, (plane, out)) in self.planes.iter().zip(planes) {
            let done = match self.isa {
                #[cfg(target_arch = "x86_64")]
                Isa::Avx2 | Isa::Avx512 => avx2::convert(affine, self.dtype, plane, out),
                _ => 0,
            };
            portable(affine, self.dtype, &plane[done..], &mut out[done * width..]);
        }
    }
}

fn portable(affine: &Affine, dtype: Dtype, values: &[u8], out: &mut [u8]) {
    fn each<T: bytemuck::Pod>(
        affine: &Affine,
        values: &[u8],
        out: &mut [u8],
        narrow: impl Fn(f32) -> T,
    ) {
        let out: &mut [T] = bytemuck::cast_slice_mut(out);
        for (values, out) in values.chunks(GROUP).zip(out.chunks_mut(GROUP)) {
            let factors = affine.scale.iter().zip(&affine.bias);
            for ((&value, out), (scale, bias)) in values.iter().zip(out).zip(factors) {
                *out = narrow(f32::from(value) * scale + bias);
            }
        }
    }
    match dtype {
        Dtype::Uint8 => out.copy_from_slice(values),
        Dtype::Float32 => each(affine, values, out, |value| value),
        Dtype::Float16 => each(affine, values, out, f16::from_f32),
        Dtype::Bfloat16 => each(affine, values, out, bf16::from_f32),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::options::{IMAGENET_MEAN, IMAGENET_STD};

    const PIXELS: usize = 773;

    fn image() -> Vec<u8> {
        (0..PIXELS * 3).map(|i| (i * 7) as u8).collect()
    }

    fn converted(dtype: Dtype, layout: Layout, isa: Isa) -> Vec<f32> {
        let normalizer = Normalizer::new(IMAGENET_MEAN, IMAGENET_STD, dtype, layout, isa).unwrap();
        let mut out = vec![0.0; PIXELS * 3];
        let bytes = &mut bytemuck::cast_slice_mut(&mut out)[..PIXELS * 3 * dtype.bytes()];
        normalizer.convert(&image(), bytes);
        out
    }

    #[test]
    fn follows_the_formula_for_each_channel() {
        for layout in [Layout::ChannelsLast, Layout::ChannelsFirst] {
            let out = converted(Dtype::Float32, layout, Isa::Portable);
            for (i, value) in image().into_iter().enumerate() {
                let channel = if layout == Layout::ChannelsLast { i % 3 } else { i / PIXELS };
                let expected =
                    (f32::from(value) / 255.0 - IMAGENET_MEAN[channel]) / IMAGENET_STD[channel];
                assert!((out[i] - expected).abs() < 1e-6, "{} for {expected}", out[i]);
            }
        }
    }

    #[test]
    fn every_instruction_set_gives_the_same_bits() {
        for isa in Isa::available() {
            for dtype in [Dtype::Float32, Dtype::Float16, Dtype::Bfloat16] {
                for layout in [Layout::ChannelsLast, Layout::ChannelsFirst] {
                    let bits = |isa| converted(dtype, layout, isa).into_iter().map(f32::to_bits);
                    assert!(bits(isa).eq(bits(Isa::Portable)), "{isa} {dtype}");
                }
            }
        }
    }
}
