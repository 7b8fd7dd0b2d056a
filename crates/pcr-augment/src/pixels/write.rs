//! From planes of bytes to the output: a last table, the layout, normalisation and the type.

use half::{bf16, f16};
use pcr_simd::{Kernel, MAX_BYTES, Simd, Sink, store_interleaved, stream};

use crate::output::{Dtype, Output};
use crate::pixels::lookup::ShuffleTable;
use crate::pixels::table::{IDENTITY, Table};

/// Smaller outputs go through the cache, where a whole batch of them may fit.
const MIN_UNCACHED_BYTES: usize = 32 << 10;

/// Writes one plane, or three interleaved.
pub(crate) struct Write<'a, const N: usize> {
    pub planes: [&'a [u8]; N],
    pub tables: Option<[&'a Table; N]>,
    pub first_channel: usize,
    pub output: &'a Output,
    pub out: &'a mut [u8],
}

impl<const N: usize> Kernel for Write<'_, N> {
    type Output = ();

    #[inline(always)]
    fn plain(self) {
        match self.output.dtype {
            Dtype::Uint8 => self.each(|value, _| [value]),
            Dtype::Float32 => self.each(|_, float| float.to_ne_bytes()),
            Dtype::Float16 => self.each(|_, float| f16::from_f32(float).to_ne_bytes()),
            Dtype::Bfloat16 => self.each(|_, float| bf16::from_f32(float).to_ne_bytes()),
        }
    }

    #[inline(always)]
    fn vector<S: Simd>(self, s: S) {
        let Self { planes, tables, first_channel, output, out } = self;
        let (whole, lanes) = (planes[0].len() / S::BYTES * S::BYTES, S::BYTES / 4);
        let shuffles = tables.map(|tables| tables.map(ShuffleTable::new));
        // With three channels, the factors repeat after three vectors.
        let mut factors = [[s.splat32(0); 2]; N];
        for (i, by_channel) in [output.scale, output.bias].iter().enumerate() {
            let repeated: [f32; MAX_BYTES] =
                std::array::from_fn(|at| by_channel[first_channel + at % N]);
            for phase in 0..N {
                factors[phase][i] = s.load(&repeated[phase * lanes..]);
            }
        }
        let uncached = out.len() >= MIN_UNCACHED_BYTES;
        stream(
            s,
            out,
            uncached,
            #[inline(always)]
            |sink| {
                let mut staged = [0u8; 3 * MAX_BYTES];
                for at in (0..whole).step_by(S::BYTES) {
                    let mut values = [s.splat32(0); 3];
                    for i in 0..N {
                        values[i] = s.load(&planes[i][at..]);
                        if let Some(shuffles) = &shuffles {
                            values[i] = shuffles[i].look_up(s, values[i]);
                        }
                    }
                    match N {
                        1 => s.store(&mut staged, values[0]),
                        _ => store_interleaved(s, &mut staged, values),
                    }
                    convert(s, &staged, &factors, output.dtype, sink);
                }
            },
        );
        let out = &mut out[whole * N * output.dtype.bytes()..];
        Write { planes: planes.map(|plane| &plane[whole..]), tables, first_channel, output, out }
            .plain();
    }
}

impl<const N: usize> Write<'_, N> {
    /// `encode` is given each value as a byte and normalised.
    #[inline(always)]
    fn each<const BYTES: usize>(self, encode: impl Fn(u8, f32) -> [u8; BYTES]) {
        let pixels = self.out.as_chunks_mut::<BYTES>().0.as_chunks_mut::<N>().0;
        for i in 0..N {
            let channel = self.first_channel + i;
            let (scale, bias) = (self.output.scale[channel], self.output.bias[channel]);
            let encode = |value: u8| encode(value, f32::from(value) * scale + bias);
            if self.tables.is_none() && (BYTES != 2 || pixels.len() < 256) {
                for (pixel, &value) in pixels.iter_mut().zip(self.planes[i]) {
                    pixel[i] = encode(value);
                }
            } else if !pixels.is_empty() {
                let encoded = self.tables.map_or(IDENTITY, |tables| *tables[i]).map(encode);
                for (pixel, &value) in pixels.iter_mut().zip(self.planes[i]) {
                    pixel[i] = encoded[usize::from(value)];
                }
            }
        }
    }
}

/// Converts `N` vectors of bytes, with a scale and a bias for each of `N` vectors of floats.
#[inline(always)]
fn convert<S: Simd, const N: usize>(
    s: S,
    bytes: &[u8; 3 * MAX_BYTES],
    factors: &[[S::V; 2]; N],
    dtype: Dtype,
    sink: &mut Sink<S>,
) {
    for i in 0..N {
        if dtype == Dtype::Uint8 {
            sink.push(s.load(&bytes[i * S::BYTES..]));
            continue;
        }
        let mut floats = [s.splat32(0); 4];
        for quarter in 0..4 {
            let index = 4 * i + quarter;
            let values = s.to_f32(s.load_widened(&bytes[index * S::BYTES / 4..]));
            // A fused multiply-add would round differently from the plain twin.
            let [scale, bias] = factors[index % N];
            floats[quarter] = s.add_f32(s.mul_f32(values, scale), bias);
        }
        for half in 0..2 {
            push_floats(s, [floats[2 * half], floats[2 * half + 1]], dtype, sink);
        }
    }
}

/// Writes two vectors of finite floats in one of the float types.
#[inline(always)]
pub(super) fn push_floats<S: Simd>(s: S, mut floats: [S::V; 2], dtype: Dtype, sink: &mut Sink<S>) {
    match dtype {
        Dtype::Float16 => sink.push(s.to_f16(floats[0], floats[1])),
        Dtype::Bfloat16 => {
            for bits in &mut floats {
                // Rounds to the nearest, and ties to even.
                let odd = s.and(s.shr32(*bits, 16), s.splat32(1));
                *bits = s.add32(*bits, s.add32(odd, s.splat32(0x7FFF)));
            }
            sink.push(s.high_halves(floats[0], floats[1]));
        }
        _ => {
            sink.push(floats[0]);
            sink.push(floats[1]);
        }
    }
}
