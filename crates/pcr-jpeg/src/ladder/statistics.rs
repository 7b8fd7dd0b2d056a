//! What each coefficient of a component would cost and gain, estimated from a sample of blocks.

use crate::Isa;
use crate::syntax::Component;

/// Choices of how many low bits to hold back: from none to one less than this.
pub(super) const SHIFTS: usize = 8;
/// Magnitudes have at most this many bits in an 8-bit JPEG.
const SIZES: usize = 11;
const SAMPLED_BLOCKS: usize = 400;
/// The variance of a typical block's samples, and the range over which variance hides error.
const TYPICAL_VARIANCE: f32 = 56.0;
const VARIANCES: (f32, f32) = (0.5, 1400.0);
/// What error counts for in a coefficient that stays nonzero. Detail that is inexact matters far
/// less than detail that is gone.
const INEXACT: f32 = 0.25;

/// Means per block, for each coefficient in zig-zag order. Errors are in squared steps of the
/// quantiser, and each block's are weighted by how well they show in it.
pub(super) struct Statistics {
    /// The squared quantised value.
    pub energy: [f32; 64],
    /// The mean weight of a block.
    pub visibility: f32,
    /// The error of not sending it.
    pub unsent_error: [f32; 64],
    /// The error left when that many low bits are held back.
    pub error: [[f32; 64]; SHIFTS],
    /// The bits that a first pass then takes.
    pub bits: [[f32; 64]; SHIFTS],
    /// The share of blocks in which it is then nonzero.
    pub nonzero: [[f32; 64]; SHIFTS],
}

/// Some hundreds of the blocks of a component that is `across` blocks wide.
#[inline(always)]
pub(super) fn sample(
    blocks: &[[i16; 64]],
    across: usize,
) -> impl ExactSizeIterator<Item = &[i16; 64]> {
    // A step that shares a factor with the width would see only some columns.
    let mut step = (blocks.len() / SAMPLED_BLOCKS).max(1);
    while (2..=step).any(|factor| step.is_multiple_of(factor) && across.is_multiple_of(factor)) {
        step += 1;
    }
    blocks.iter().step_by(step)
}

impl Statistics {
    /// A block's weight is its variance to the power `masking`.
    pub fn of(blocks: &[[i16; 64]], component: &Component, masking: f32, isa: Isa) -> Self {
        isa.compile(
            #[inline(always)]
            || Self::measure(blocks, component, masking),
        )
    }

    #[inline(always)]
    fn measure(blocks: &[[i16; 64]], component: &Component, masking: f32) -> Self {
        let blocks = sample(blocks, component.blocks[0]);
        let share = 1.0 / blocks.len() as f32;
        let mut steps = component.quantiser.map(f32::from);
        steps[0] = 0.0;
        let (mut energy, mut visibility, mut unsent_error) = ([0.0; 64], 0.0, [0.0; 64]);
        let mut error = [[0.0; 64]; SHIFTS];
        let mut at_least = [[0u16; 64]; SIZES + 1];
        for block in blocks {
            let (mut magnitudes, mut squares) = ([0u16; 64], [0.0; 64]);
            // Eight sums in a fixed order give the same bits at any vector width.
            let mut variances = [0.0; 8];
            for k in 0..64 {
                magnitudes[k] = block[k].unsigned_abs().min((1 << SIZES) - 1);
                squares[k] = f32::from(magnitudes[k]) * f32::from(magnitudes[k]);
            }
            for row in 0..8 {
                for column in 0..8 {
                    let k = 8 * row + column;
                    variances[column] += squares[k] * steps[k] * steps[k];
                }
            }
            let variance = (variances.iter().sum::<f32>() / 64.0 + VARIANCES.0).min(VARIANCES.1);
            let weight = share * exp2(masking * log2(variance / TYPICAL_VARIANCE));
            visibility += weight;
            for k in 0..64 {
                energy[k] += share * squares[k];
                unsent_error[k] += weight * squares[k];
            }
            for shift in 1..SHIFTS {
                let mask = (1 << shift) - 1;
                // A nonzero coefficient is taken to lie anywhere in its interval.
                let inexact = INEXACT * uniform_error(shift);
                for k in 0..64 {
                    error[shift][k] +=
                        weight * if magnitudes[k] <= mask { squares[k] } else { inexact };
                }
            }
            for size in 0..SIZES {
                for k in 0..64 {
                    at_least[size][k] += u16::from(magnitudes[k] >= 1 << size);
                }
            }
        }

        let (mut bits, mut nonzero) = ([[0.0; 64]; SHIFTS], [[0.0; 64]; SHIFTS]);
        // The entropy of the size, plus a bit for each bit of the size. Holding a bit back
        // merges the smallest size with zero and shortens all the others.
        let mut nonzero_bits = [0.0; 64];
        for size in (0..SIZES).rev() {
            for k in 0..64 {
                let exactly = f32::from(at_least[size][k] - at_least[size + 1][k]) * share;
                let as_large = f32::from(at_least[size][k]) * share;
                nonzero_bits[k] += entropy(exactly) + as_large;
                if size < SHIFTS {
                    bits[size][k] = nonzero_bits[k] + entropy(1.0 - as_large);
                    nonzero[size][k] = as_large;
                }
            }
        }
        Self { energy, visibility, unsent_error, error, bits, nonzero }
    }
}

/// The mean squared distance from the middle of the values that `shift` bits can take.
#[inline(always)]
pub(super) fn uniform_error(shift: usize) -> f32 {
    ((1u32 << (2 * shift)) - 1) as f32 / 12.0
}

#[inline(always)]
fn entropy(probability: f32) -> f32 {
    -probability * log2(probability.max(1e-9))
}

/// Good to 0.005. Unlike the system's, it gives the same bits everywhere, and so the same dataset.
#[inline(always)]
pub(super) fn log2(x: f32) -> f32 {
    let exponent = (x.to_bits() >> 23) as i32 - 127;
    let fraction = f32::from_bits(x.to_bits() & 0x7F_FFFF | 0x3F80_0000) - 1.0;
    exponent as f32 + fraction * (1.3466 - 0.3466 * fraction)
}

/// The rough inverse of [`log2`], and as reproducible.
pub(super) fn exp2(x: f32) -> f32 {
    let (whole, fraction) = (x.floor().clamp(-126.0, 127.0), x - x.floor());
    f32::from_bits(((whole as i32 + 127) as u32) << 23)
        * (1.0 + fraction * (0.6565 + 0.3435 * fraction))
}
