//! Overwriting a rectangle of the output with a constant or with noise.

use half::{bf16, f16};
use pcr_simd::{Isa, Kernel, Simd, stream};

use crate::output::{Dtype, Erase, EraseFill, Output};
use crate::pixels::noise::normals;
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
    let (planes, per_pixel) = output.planes();
    let (dtype, pixel_bytes) = (output.dtype, per_pixel * output.dtype.bytes());
    for plane in 0..planes {
        let repeated = |values: [f32; 3]| std::array::from_fn(|i| values[plane + i % per_pixel]);
        let (mean, std) = (&repeated(mean), &repeated(std));
        for y in y..y + erase.size.1 as usize {
            let row = &mut out[((plane * size.1 + y) * size.0 + x) * pixel_bytes..];
            let to = &mut row[..erase.size.0 as usize * pixel_bytes];
            let first = (3 * (y * size.0 + x) + plane) as u32;
            isa.run(Row { seed, first, step: (3 / per_pixel) as u32, mean, std, dtype, to });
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
                let first = self.first.wrapping_add((chunk * CHUNK) as u32 * self.step);
                normals(seed, first, self.step, &mut values);
                for i in 0..CHUNK {
                    values[i] = self.mean[i] + self.std[i] * values[i];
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
