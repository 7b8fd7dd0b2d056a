//! What each coefficient of a component would cost and gain, estimated from a sample of blocks.

use crate::Isa;

/// Choices of how many low bits to hold back: from none to one less than this.
pub(super) const SHIFTS: usize = 8;
/// Magnitudes have at most this many bits in an 8-bit JPEG.
const SIZES: usize = 11;
const SAMPLED_BLOCKS: usize = 400;

/// Means per block, for each coefficient in zig-zag order.
pub(super) struct Statistics {
    /// The squared quantised value, which is the error of not sending it.
    pub energy: [f32; 64],
    /// The squared error left when that many low bits are held back.
    pub error: [[f32; 64]; SHIFTS],
    /// The bits that a first pass then takes.
    pub bits: [[f32; 64]; SHIFTS],
}

impl Statistics {
    pub fn of(blocks: &[[i16; 64]], across: usize, isa: Isa) -> Self {
        isa.compile(
            #[inline(always)]
            || Self::measure(blocks, across),
        )
    }

    #[inline(always)]
    fn measure(blocks: &[[i16; 64]], across: usize) -> Self {
        // A step that shares a factor with the width would see only some columns.
        let mut step = (blocks.len() / SAMPLED_BLOCKS).max(1);
        while (2..=step).any(|factor| step.is_multiple_of(factor) && across.is_multiple_of(factor))
        {
            step += 1;
        }
        let mut energy = [0u32; 64];
        let mut error = [[0u32; 64]; SHIFTS];
        let mut at_least = [[0u16; 64]; SIZES + 1];
        for block in blocks.iter().step_by(step) {
            let mut magnitudes = [0u16; 64];
            for k in 0..64 {
                magnitudes[k] = block[k].unsigned_abs().min((1 << SIZES) - 1);
                energy[k] += u32::from(magnitudes[k]).pow(2);
            }
            for shift in 1..SHIFTS {
                for k in 0..64 {
                    error[shift][k] += u32::from((magnitudes[k] & ((1 << shift) - 1)).pow(2));
                }
            }
            for size in 0..SIZES {
                for k in 0..64 {
                    at_least[size][k] += u16::from(magnitudes[k] >= 1 << size);
                }
            }
        }

        let share = 1.0 / blocks.len().div_ceil(step) as f32;
        let mut result =
            Self { energy: [0.0; 64], error: [[0.0; 64]; SHIFTS], bits: [[0.0; 64]; SHIFTS] };
        // The entropy of the size, plus a bit for each bit of the size. Holding a bit back
        // merges the smallest size with zero and shortens all the others.
        let mut nonzero_bits = [0.0; 64];
        for size in (0..SIZES).rev() {
            for k in 0..64 {
                let exactly = f32::from(at_least[size][k] - at_least[size + 1][k]) * share;
                let nonzero = f32::from(at_least[size][k]) * share;
                nonzero_bits[k] += entropy(exactly) + nonzero;
                if size < SHIFTS {
                    result.bits[size][k] = nonzero_bits[k] + entropy(1.0 - nonzero);
                    result.error[size][k] = error[size][k] as f32 * share;
                }
            }
        }
        for k in 0..64 {
            result.energy[k] = energy[k] as f32 * share;
        }
        result
    }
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
