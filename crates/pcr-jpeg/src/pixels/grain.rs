//! Adding faint noise in place of the detail that a level lacks.
//!
//! Small coefficients become zero when their low bits are held back, so surfaces look smoother
//! than they are, and models notice that more than they notice noise. One strip of noise is made
//! for each component, and laid along each row of blocks at an offset. A sample's noise depends
//! only on its place in the image, so a crop has the same pixels as the whole.

use super::{Idct, Plane, Quantiser};
use crate::Isa;
use crate::coefficients::Coefficients;
use crate::syntax::Grain;

/// The blocks in a strip.
const BLOCKS: usize = 32;
/// Samples are added this many at a time. A plane's rows have room for that.
const RUN: usize = 64;

/// Scratch memory for adding grain.
#[derive(Debug, Default)]
pub(crate) struct GrainSynthesiser {
    /// Coefficients of 1 and -1, a row of blocks for each component. Made when first needed.
    signs: Option<Coefficients>,
    strip: Plane,
}

impl GrainSynthesiser {
    /// Adds `grain` to the whole blocks of component `c`, which are `size` samples on a side.
    pub fn add(&mut self, grain: Grain, c: usize, size: usize, isa: Isa, plane: &mut Plane) {
        let period = BLOCKS * size;
        self.strip.reshape([0, 0], [period + RUN, size]);
        isa.run(Idct {
            coefficients: self.signs.get_or_insert_with(signs),
            component: 0,
            across: BLOCKS,
            columns: 0..BLOCKS,
            rows: c..c + 1,
            quantiser: &Quantiser::new(&grain.amplitudes(), None),
            size,
            out: &mut self.strip,
        });
        // A run that starts near the strip's end goes on with its start.
        for line in self.strip.samples.chunks_exact_mut(self.strip.stride).take(size) {
            line.copy_within(..RUN, period);
        }
        isa.compile(
            #[inline(always)]
            || lay(&self.strip, size, plane),
        );
    }
}

#[inline(always)]
fn lay(strip: &Plane, size: usize, plane: &mut Plane) {
    let ([left, top], [width, height]) = (plane.origin, plane.size);
    // `size` is a power of two.
    let (shift, wrap) = (size.trailing_zeros(), BLOCKS * size - 1);
    for (y, line) in (top..top + height).zip(plane.samples.chunks_exact_mut(plane.stride)) {
        let noise = &strip.at(0, y & (size - 1))[..wrap + RUN];
        let mut x = left + hash((y >> shift) as u32) as usize % BLOCKS * size;
        for samples in &mut line.as_chunks_mut::<RUN>().0[..width.div_ceil(RUN)] {
            let (noise, mut sums) = (&noise[x & wrap..][..RUN], *samples);
            for at in 0..RUN {
                // Both are centred on 128, so this is their sum, held within a byte.
                let [sample, noise] = [(sums[at] ^ 128) as i8, (noise[at] ^ 128) as i8];
                sums[at] = sample.saturating_add(noise) as u8 ^ 128;
            }
            (*samples, x) = (sums, x + RUN);
        }
    }
}

fn signs() -> Coefficients {
    let (mut signs, blocks) = (Coefficients::default(), 0..4 * BLOCKS);
    signs.arrange([(blocks.clone(), 64)].into_iter());
    for (at, sign) in (0..).zip(&mut signs.values[signs.planes[0].span(blocks)]) {
        *sign = if hash(at) & 1 == 0 { 1 } else { -1 };
    }
    signs
}

/// Fixed for good, since the pixels of packed datasets depend on it.
#[inline(always)]
fn hash(x: u32) -> u32 {
    const GOLDEN: u32 = 0x9E37_79B9;
    let x = x.wrapping_add(1).wrapping_mul(GOLDEN);
    let x = (x ^ x >> 15).wrapping_mul(GOLDEN);
    (x ^ x >> 13).wrapping_mul(GOLDEN) >> 16
}
