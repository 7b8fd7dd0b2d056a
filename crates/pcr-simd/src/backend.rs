//! What all back ends share: macros for their simplest operations, and the checks on memory.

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

/// Panics unless `count` runs of `bytes` bytes, `step` elements apart, lie within `slice`.
#[inline(always)]
pub(crate) fn check_span<T>(slice: &[T], count: usize, step: usize, bytes: usize) {
    let last = (count - 1).saturating_mul(step);
    assert!(last.saturating_add(bytes / size_of::<T>()) <= slice.len());
}

/// The last index at which `width` elements fit, as a gather's limit.
#[inline(always)]
pub(crate) fn last_index<T>(slice: &[T], width: usize) -> i32 {
    assert!(slice.len() >= width);
    (slice.len() - width).min(i32::MAX as usize) as i32
}

/// The last index at which `rows` rows of four elements fit, `stride` apart.
#[inline(always)]
pub(crate) fn last_patch(slice: &[i32], rows: usize, stride: usize) -> usize {
    check_span(slice, rows, stride, 16);
    slice.len() - (rows - 1) * stride - 4
}

/// Reverses the bytes of each 32-bit word, as indices for `shuffle8`.
pub(crate) const SWAP_WORDS: [u8; 16] = [3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12];
