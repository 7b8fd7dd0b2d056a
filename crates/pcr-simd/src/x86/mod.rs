//! The back ends for x86-64, and what they share.

/// Implements methods of `Simd` that are one intrinsic on two vectors.
macro_rules! binary_operations {
    ($($method:ident = $intrinsic:ident,)*) => {$(
        #[inline(always)]
        fn $method(self, a: Self::V, b: Self::V) -> Self::V {
            // SAFETY: `self` proves that the processor has the instruction.
            unsafe { $intrinsic(a, b) }
        }
    )*};
}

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

/// Implements methods of `Simd` that are a short expression of intrinsics, and use no memory.
macro_rules! register_operations {
    ($($method:ident($($argument:ident: $kind:ty),*) = $body:expr;)*) => {$(
        #[inline(always)]
        fn $method(self, $($argument: $kind),*) -> Self::V {
            // SAFETY: `self` proves that the processor has the instructions.
            unsafe { $body }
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

/// Panics unless `count` runs of `bytes` bytes, `step` elements apart, lie within `slice`.
#[inline(always)]
fn check_span<T>(slice: &[T], count: usize, step: usize, bytes: usize) {
    let last = (count - 1).saturating_mul(step);
    assert!(last.saturating_add(bytes / size_of::<T>()) <= slice.len());
}

/// The last index at which `width` elements fit, as a gather's limit.
#[inline(always)]
fn last_index<T>(slice: &[T], width: usize) -> i32 {
    assert!(slice.len() >= width);
    (slice.len() - width).min(i32::MAX as usize) as i32
}

/// The last index at which `rows` rows of four elements fit, `stride` apart.
#[inline(always)]
fn last_patch(slice: &[i32], rows: usize, stride: usize) -> usize {
    check_span(slice, rows, stride, 16);
    slice.len() - (rows - 1) * stride - 4
}

/// Reverses the bytes of each 32-bit word, as indices for `shuffle8`.
const SWAP_WORDS: [u8; 16] = [3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12];
