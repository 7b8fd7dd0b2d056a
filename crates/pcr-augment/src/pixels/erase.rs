//! Overwriting a rectangle of the output with a constant or with noise.

use half::{bf16, f16};
use pcr_simd::{Isa, Kernel, Simd, stream};

use crate::output::{Dtype, Erase, EraseFill, Output};
use crate::pixels::write::push_floats;

/// Values are made in chunks that hold whole pixels and whole pairs of vectors.
const CHUNK: usize = 96;

/// `out` is an image of `size`, and the rectangle is inside it.
pub(crate) fn erase(
    erase: &Erase,
    output: &Output,
    size: (usize, usize),
    isa: Isa,
    out: &mut [u8],
) {
    let (x, y) = (erase.origin.0 as usize, erase.origin.1 as usize);
    let (seed, mean, std) = match erase.fill {
        EraseFill::Constant(value) => (None, value, [0.0; 3]),
        EraseFill::Noise { seed, mean, std } => (Some(seed), mean, std),
    };
    let (planes, per_pixel) = if output.channels_last { (1, 3) } else { (3, 1) };
    let (dtype, pixel_bytes) = (output.dtype, per_pixel * output.dtype.bytes());
    for plane in 0..planes {
        let repeated = |values: [f32; 3]| std::array::from_fn(|i| values[plane + i % per_pixel]);
        let (mean, std) = (&repeated(mean), &repeated(std));
        for y in y..y + erase.size.1 as usize {
            let row = &mut out[((plane * size.1 + y) * size.0 + x) * pixel_bytes..];
            let to = &mut row[..erase.size.0 as usize * pixel_bytes];
            let first = (3 * (y * size.0 + x) + plane) as u32;
            isa.run(Row { seed, first, step: planes as u32, mean, std, dtype, to });
        }
    }
}

struct Row<'a> {
    seed: Option<u64>,
    /// Noise depends on a value's index in height × width × 3, whatever the layout. This is the
    /// first value's, and `step` leads to the next.
    first: u32,
    step: u32,
    mean: &'a [f32; CHUNK],
    std: &'a [f32; CHUNK],
    dtype: Dtype,
    to: &'a mut [u8],
}

impl Row<'_> {
    /// `encode` writes a chunk of floats in the output's type.
    #[inline(always)]
    fn fill(self, encode: impl Fn(&[f32; CHUNK], &mut [u8; 4 * CHUNK])) {
        let (mut values, mut bytes) = (*self.mean, [0; 4 * CHUNK]);
        for (chunk, to) in self.to.chunks_mut(CHUNK * self.dtype.bytes()).enumerate() {
            if let Some(seed) = self.seed {
                for i in 0..CHUNK {
                    let index = self.first.wrapping_add((chunk * CHUNK + i) as u32 * self.step);
                    values[i] = self.mean[i] + self.std[i] * normal(seed, index);
                }
            }
            encode(&values, &mut bytes);
            to.copy_from_slice(&bytes[..to.len()]);
        }
    }
}

impl Kernel for Row<'_> {
    type Output = ();

    #[inline(always)]
    fn plain(self) {
        let dtype = self.dtype;
        self.fill(|values, bytes| {
            for (&value, to) in values.iter().zip(bytes.chunks_exact_mut(dtype.bytes())) {
                match dtype {
                    // torch casts so too, with negative noise wrapping round.
                    Dtype::Uint8 => to[0] = value as i32 as u8,
                    Dtype::Float32 => to.copy_from_slice(&value.to_ne_bytes()),
                    Dtype::Float16 => to.copy_from_slice(&f16::from_f32(value).to_ne_bytes()),
                    Dtype::Bfloat16 => to.copy_from_slice(&bf16::from_f32(value).to_ne_bytes()),
                }
            }
        });
    }

    #[inline(always)]
    fn vector<S: Simd>(self, s: S) {
        let dtype = self.dtype;
        if dtype == Dtype::Uint8 {
            return self.plain();
        }
        self.fill(
            #[inline(always)]
            |values, bytes| {
                stream(
                    s,
                    bytes,
                    false,
                    #[inline(always)]
                    |sink| {
                        for pair in values.chunks_exact(S::BYTES / 2) {
                            push_floats(
                                s,
                                [s.load(pair), s.load(&pair[S::BYTES / 4..])],
                                dtype,
                                sink,
                            );
                        }
                    },
                );
            },
        );
    }
}

/// Scrambles 32 bits, one to one, with the constants of MurmurHash3's last step.
#[inline(always)]
fn scramble(bits: u32) -> u32 {
    let bits = (bits ^ bits >> 16).wrapping_mul(0x85EB_CA6B);
    let bits = (bits ^ bits >> 13).wrapping_mul(0xC2B2_AE35);
    bits ^ bits >> 16
}

/// A standard normal value, by the Box-Muller transform.
///
/// The logarithm and the sine are short series, good to about 1e-5. They vectorise, and give the
/// same bits on every machine, which the system's own would not.
#[inline(always)]
fn normal(seed: u64, index: u32) -> f32 {
    use std::f32::consts::{LN_2, PI};
    let first = scramble(scramble(index ^ seed as u32).wrapping_add((seed >> 32) as u32));
    let second = scramble(first ^ index);

    // A uniform number in (0, 1], as a power of two times a mantissa from 1 to 2.
    let bits = (((first >> 8) as i32 + 1) as f32 / (1 << 24) as f32).to_bits();
    let mantissa = f32::from_bits(bits & 0x7F_FFFF | 1f32.to_bits());
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let square = ratio * ratio;
    let series = 2.0 + square * (2.0 / 3.0 + square * (2.0 / 5.0 + square * (2.0 / 7.0)));
    let log = ((bits >> 23) as i32 - 127) as f32 * LN_2 + ratio * series;

    let angle = second as i32 as f32 * (PI / (1u64 << 32) as f32);
    let square = angle * angle;
    let tail = 1.0 / 120.0 - square * (1.0 / 5040.0 - square * (1.0 / 362_880.0));
    (2.0 * log.abs()).sqrt() * angle * (1.0 - square * (1.0 / 6.0 - square * tail))
}
