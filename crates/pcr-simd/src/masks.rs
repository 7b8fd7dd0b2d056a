//! A block's coefficients as 64-bit masks, which is how progressive scans think of them.

/// Bit `k` of a mask stands for coefficient `k`.
#[doc(hidden)]
pub trait Masks: Copy {
    /// Coefficients whose magnitude has any of `bits` set.
    fn magnitude_has(self, block: &[i16; 64], bits: u16) -> u64;

    fn negative(self, block: &[i16; 64]) -> u64;

    /// The set bit of `mask` that has `n` set bits below it, or 0. `n` is below 64, or
    /// 127 with a mask that is not full.
    #[inline(always)]
    fn nth_bit(self, mut mask: u64, n: usize) -> u64 {
        for _ in 0..n {
            mask &= mask.wrapping_sub(1);
        }
        mask & mask.wrapping_neg()
    }

    /// Spreads the low bits of `bits` over the set bits of `mask`.
    #[inline(always)]
    fn deposit(self, mut bits: u64, mut mask: u64) -> u64 {
        let mut spread = 0;
        while mask != 0 {
            spread |= mask & mask.wrapping_neg() & (bits & 1).wrapping_neg();
            mask &= mask - 1;
            bits >>= 1;
        }
        spread
    }

    /// The inverse of [`Self::deposit`].
    #[inline(always)]
    fn extract(self, bits: u64, mut mask: u64) -> u64 {
        let (mut packed, mut place) = (0, 0);
        while mask != 0 {
            packed |= (bits >> mask.trailing_zeros() & 1) << place;
            mask &= mask - 1;
            place += 1;
        }
        packed
    }
}

#[derive(Debug, Clone, Copy)]
#[doc(hidden)]
pub struct Plain;

/// Tests into bytes, which vectorises, then gathers eight bytes' flags with one multiplication.
#[inline(always)]
fn mask_where(block: &[i16; 64], test: impl Fn(i16) -> bool) -> u64 {
    let mut flags = [0u8; 64];
    for (flag, &value) in flags.iter_mut().zip(block) {
        *flag = u8::from(test(value));
    }
    let gather = |flags: &[u8; 8]| u64::from_le_bytes(*flags).wrapping_mul(0x0102_0408_1020_4080);
    flags.as_chunks().0.iter().fold(0, |mask, flags| mask >> 8 | gather(flags) & 0xFF << 56)
}

impl Masks for Plain {
    #[inline(always)]
    fn magnitude_has(self, block: &[i16; 64], bits: u16) -> u64 {
        mask_where(block, |value| value.unsigned_abs() & bits != 0)
    }

    #[inline(always)]
    fn negative(self, block: &[i16; 64]) -> u64 {
        mask_where(block, |value| value < 0)
    }
}

/// A back end's masks, with loops for [`Masks::deposit`] and its kin, for where those are not fast.
#[derive(Debug, Clone, Copy)]
#[doc(hidden)]
pub struct LoopedDeposit<M>(pub M);

impl<M: Masks> Masks for LoopedDeposit<M> {
    #[inline(always)]
    fn magnitude_has(self, block: &[i16; 64], bits: u16) -> u64 {
        self.0.magnitude_has(block, bits)
    }

    #[inline(always)]
    fn negative(self, block: &[i16; 64]) -> u64 {
        self.0.negative(block)
    }
}
