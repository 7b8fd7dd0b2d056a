//! The vector operations that the kernels need.
//!
//! A vector is a row of 16-byte groups. Zips, packs and shuffles stay within a group, so that a
//! kernel reads the same at any width. The digits in a name are the bits of an element.

use crate::masks::Masks;

/// One job with its arguments, in two versions that give the same result.
#[doc(hidden)]
pub trait Kernel: Sized {
    type Output;

    fn plain(self) -> Self::Output;

    /// Must be `#[inline(always)]`, as must all that it calls, to be compiled for `S`.
    fn vector<S: Simd>(self, simd: S) -> Self::Output;
}

/// A type for which every bit pattern is a value, so that vectors may load and store it.
pub use bytemuck::Pod as Element;

/// A value of such a type proves that the processor has its instructions.
#[doc(hidden)]
pub trait Simd: Masks {
    type V: Copy;
    /// A flag for each 32-bit element.
    type Flags: Copy;
    const BYTES: usize;
    const GROUPS: usize = Self::BYTES / 16;

    /// Whether `Masks::deposit` and its kin are single fast instructions.
    fn has_fast_deposit(self) -> bool {
        true
    }

    /// Loads and stores panic if the slice is too short.
    fn load<T: Element>(self, from: &[T]) -> Self::V;
    fn store<T: Element>(self, to: &mut [T], v: Self::V);
    /// The same 16 bytes in every group.
    fn repeat<T: Element>(self, from: &[T]) -> Self::V;
    /// Group `g` comes from `from[g * step..]`.
    fn load_groups<T: Element>(self, from: &[T], step: usize) -> Self::V;
    fn store_groups(self, to: &mut [u8], step: usize, v: Self::V);
    /// Stores the groups' low halves side by side, and their high halves `step` further on.
    fn store_halves(self, to: &mut [u8], step: usize, v: Self::V);
    /// Indices past the end read the last element.
    fn gather32(self, from: &[i32], indices: Self::V) -> Self::V;
    /// The two big-endian words at each byte offset. Offsets past the end read the last bytes.
    fn gather_words(self, from: &[u8], offsets: Self::V) -> [Self::V; 2];

    fn splat16(self, value: i16) -> Self::V;
    fn splat32(self, value: i32) -> Self::V;
    fn and(self, a: Self::V, b: Self::V) -> Self::V;
    fn or(self, a: Self::V, b: Self::V) -> Self::V;
    fn xor(self, a: Self::V, b: Self::V) -> Self::V;
    /// `!a & b`.
    fn and_not(self, a: Self::V, b: Self::V) -> Self::V;
    fn add16(self, a: Self::V, b: Self::V) -> Self::V;
    fn sub16(self, a: Self::V, b: Self::V) -> Self::V;
    fn mul16(self, a: Self::V, b: Self::V) -> Self::V;
    fn min16(self, a: Self::V, b: Self::V) -> Self::V;
    fn max16(self, a: Self::V, b: Self::V) -> Self::V;
    /// Multiplies 16-bit elements and adds neighbouring products into 32 bits.
    fn dot16(self, a: Self::V, b: Self::V) -> Self::V;
    fn add32(self, a: Self::V, b: Self::V) -> Self::V;
    fn sub32(self, a: Self::V, b: Self::V) -> Self::V;
    fn max32(self, a: Self::V, b: Self::V) -> Self::V;
    /// Shifts of 32 or more give zero.
    fn shl32(self, a: Self::V, by: Self::V) -> Self::V;
    fn shr32(self, a: Self::V, by: Self::V) -> Self::V;
    /// Shifts right, keeping the sign.
    fn sar32(self, a: Self::V, by: Self::V) -> Self::V;

    fn zip_low8(self, a: Self::V, b: Self::V) -> Self::V;
    fn zip_high8(self, a: Self::V, b: Self::V) -> Self::V;
    fn zip_low16(self, a: Self::V, b: Self::V) -> Self::V;
    fn zip_high16(self, a: Self::V, b: Self::V) -> Self::V;
    fn zip_low32(self, a: Self::V, b: Self::V) -> Self::V;
    fn zip_high32(self, a: Self::V, b: Self::V) -> Self::V;
    /// Packs narrow to the named type, with saturation.
    fn pack_i16(self, a: Self::V, b: Self::V) -> Self::V;
    fn pack_u8(self, a: Self::V, b: Self::V) -> Self::V;
    /// Picks bytes by index; an index of 128 or more gives zero.
    fn shuffle8(self, a: Self::V, indices: Self::V) -> Self::V;

    fn greater32(self, a: Self::V, b: Self::V) -> Self::Flags;
    fn both(self, a: Self::Flags, b: Self::Flags) -> Self::Flags;
    fn select32(self, flags: Self::Flags, set: Self::V, clear: Self::V) -> Self::V;
    fn flag_bits(self, flags: Self::Flags) -> u32;

    /// Two 16-bit factors for [`Self::dot16`].
    #[inline(always)]
    fn splat_pair(self, first: i16, second: i16) -> Self::V {
        self.splat32(i32::from(second) << 16 | i32::from(first as u16))
    }
}

/// Implements methods of [`Simd`] that are one intrinsic on two vectors.
macro_rules! binary_operations {
    ($($method:ident = $intrinsic:ident,)*) => {$(
        #[inline(always)]
        fn $method(self, a: Self::V, b: Self::V) -> Self::V {
            // SAFETY: `self` proves that the processor has the instruction.
            unsafe { $intrinsic(a, b) }
        }
    )*};
}

/// Implements the methods of [`Masks`] that BMI2 has instructions for.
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

pub(crate) use {binary_operations, bmi2_operations};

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

/// Reverses the bytes of each 32-bit word, as indices for [`Simd::shuffle8`].
pub(crate) const SWAP_WORDS: [u8; 16] = [3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12];
