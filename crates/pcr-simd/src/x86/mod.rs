//! The back ends for x86-64, and what they share.

/// Implements methods of `Simd` that are one intrinsic on two vectors of floats.
macro_rules! float_operations {
    ($to_floats:ident, $to_bits:ident: $($method:ident = $intrinsic:ident,)*) => {$(
        #[inline(always)]
        fn $method(self, a: Self::V, b: Self::V) -> Self::V {
            // SAFETY: `self` proves that the processor has the instruction.
            unsafe { $to_bits($intrinsic($to_floats(a), $to_floats(b))) }
        }
    )*};
}

/// Implements the methods of `Masks` that BMI2 has instructions for.
macro_rules! bmi2_operations {
    () => {
        #[inline(always)]
        fn nth_bit(self, mask: u64, n: usize) -> u64 {
            self.deposit(1u64.wrapping_shl(n as u32), mask)
        }

        #[inline(always)]
        fn deposit(self, bits: u64, mask: u64) -> u64 {
            // SAFETY: `self` proves that the processor has BMI2.
            unsafe { _pdep_u64(bits, mask) }
        }

        #[inline(always)]
        fn extract(self, bits: u64, mask: u64) -> u64 {
            // SAFETY: `self` proves that the processor has BMI2.
            unsafe { _pext_u64(bits, mask) }
        }
    };
}

pub(crate) mod avx2;
pub(crate) mod avx512;
pub(crate) mod sse41;
