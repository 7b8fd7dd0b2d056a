//! The vector operations that the kernels need.
//!
//! A vector is a row of 16-byte groups. Zips, packs and shuffles stay within a group, so that a
//! kernel reads the same at any width. The digits in a name are the bits of an element, and
//! `f32` means that it holds a float.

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

/// No back end's vectors have more bytes than this.
#[doc(hidden)]
pub const MAX_BYTES: usize = 64;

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

    /// `ROWS` vectors, each `stride` further on. Group `g` starts at `starts[4 * g]`, and a start
    /// past the end reads the last elements.
    fn load_patches<const ROWS: usize>(
        self,
        from: &[i32],
        starts: &[i32],
        stride: usize,
    ) -> [Self::V; ROWS];
    /// One byte into each 32-bit element, in order.
    fn load_widened(self, from: &[u8]) -> Self::V;
    /// Stores without going through the cache. [`stream`](crate::stream) is the safe way to.
    ///
    /// # Safety
    /// `to` is aligned to a vector, and valid for writing one. [`Self::fence`] must be called
    /// before that memory is used in any other way.
    #[allow(unsafe_code)]
    unsafe fn store_uncached(self, to: *mut u8, v: Self::V);
    fn fence(self);

    fn splat16(self, value: i16) -> Self::V;
    fn splat32(self, value: i32) -> Self::V;
    /// All ones in element `k` where bit `k` is set. Bits past the last element are ignored.
    fn expand16(self, bits: u32) -> Self::V;
    fn and(self, a: Self::V, b: Self::V) -> Self::V;
    fn or(self, a: Self::V, b: Self::V) -> Self::V;
    fn xor(self, a: Self::V, b: Self::V) -> Self::V;
    /// `!a & b`.
    fn and_not(self, a: Self::V, b: Self::V) -> Self::V;
    fn sub8(self, a: Self::V, b: Self::V) -> Self::V;
    /// Multiplies unsigned bytes of `a` by signed bytes of `b`, and adds neighbouring products.
    /// Their sum must fit in 16 bits.
    fn dot8(self, a: Self::V, b: Self::V) -> Self::V;
    /// Takes each byte from `set` where the byte of `signs` is 128 or more.
    fn select8(self, signs: Self::V, set: Self::V, clear: Self::V) -> Self::V;
    fn add16(self, a: Self::V, b: Self::V) -> Self::V;
    fn sub16(self, a: Self::V, b: Self::V) -> Self::V;
    fn mul16(self, a: Self::V, b: Self::V) -> Self::V;
    /// The high half of the unsigned product.
    fn mul_high16(self, a: Self::V, b: Self::V) -> Self::V;
    /// `(a * b + (1 << 14)) >> 15`, signed. They must not both be -32768.
    fn mul_round16(self, a: Self::V, b: Self::V) -> Self::V;
    /// A shift by a number must be shorter than the element. `sar` keeps the sign.
    fn shr16(self, a: Self::V, by: i32) -> Self::V;
    fn sar16(self, a: Self::V, by: i32) -> Self::V;
    fn min16(self, a: Self::V, b: Self::V) -> Self::V;
    fn max16(self, a: Self::V, b: Self::V) -> Self::V;
    /// All ones where `a` is greater.
    fn greater16(self, a: Self::V, b: Self::V) -> Self::V;
    /// Multiplies 16-bit elements and adds neighbouring products into 32 bits.
    fn dot16(self, a: Self::V, b: Self::V) -> Self::V;
    fn add32(self, a: Self::V, b: Self::V) -> Self::V;
    fn sub32(self, a: Self::V, b: Self::V) -> Self::V;
    fn max32(self, a: Self::V, b: Self::V) -> Self::V;
    fn shl32(self, a: Self::V, by: i32) -> Self::V;
    fn shr32(self, a: Self::V, by: i32) -> Self::V;
    fn sar32(self, a: Self::V, by: i32) -> Self::V;
    /// Shifts each element by its own count. Counts of 32 or more give zero.
    fn shl32_each(self, a: Self::V, by: Self::V) -> Self::V;
    fn shr32_each(self, a: Self::V, by: Self::V) -> Self::V;

    fn to_f32(self, integers: Self::V) -> Self::V;
    /// Rounds floats towards zero. They must fit in 32 bits.
    fn truncate(self, floats: Self::V) -> Self::V;
    fn add_f32(self, a: Self::V, b: Self::V) -> Self::V;
    fn sub_f32(self, a: Self::V, b: Self::V) -> Self::V;
    fn mul_f32(self, a: Self::V, b: Self::V) -> Self::V;
    fn div_f32(self, a: Self::V, b: Self::V) -> Self::V;
    /// These give `b` if the two are equal, or if either is NaN.
    fn min_f32(self, a: Self::V, b: Self::V) -> Self::V;
    fn max_f32(self, a: Self::V, b: Self::V) -> Self::V;
    /// All the floats of `a` and then of `b` in half precision, with ties to even. None may
    /// be NaN.
    fn to_f16(self, a: Self::V, b: Self::V) -> Self::V;
    /// The high halves of all the 32-bit elements of `a` and then of `b`.
    fn high_halves(self, a: Self::V, b: Self::V) -> Self::V;

    fn zip_low8(self, a: Self::V, b: Self::V) -> Self::V;
    fn zip_high8(self, a: Self::V, b: Self::V) -> Self::V;
    fn zip_low16(self, a: Self::V, b: Self::V) -> Self::V;
    fn zip_high16(self, a: Self::V, b: Self::V) -> Self::V;
    fn zip_low32(self, a: Self::V, b: Self::V) -> Self::V;
    fn zip_high32(self, a: Self::V, b: Self::V) -> Self::V;
    /// Packs narrow to the named type, with saturation.
    fn pack_i16(self, a: Self::V, b: Self::V) -> Self::V;
    fn pack_u8(self, a: Self::V, b: Self::V) -> Self::V;
    /// Picks bytes by the low four bits of each index. An index of 128 or more gives zero.
    fn shuffle8(self, a: Self::V, indices: Self::V) -> Self::V;

    /// A bit for each byte, set where the two are equal.
    fn equal_bytes(self, a: Self::V, b: Self::V) -> u64;
    fn is_zero(self, a: Self::V) -> bool;
    fn greater32(self, a: Self::V, b: Self::V) -> Self::Flags;
    fn both(self, a: Self::Flags, b: Self::Flags) -> Self::Flags;
    fn select32(self, flags: Self::Flags, set: Self::V, clear: Self::V) -> Self::V;
    fn flag_bits(self, flags: Self::Flags) -> u32;

    #[inline(always)]
    fn splat8(self, value: u8) -> Self::V {
        self.splat16(i16::from_ne_bytes([value; 2]))
    }

    #[inline(always)]
    fn splat_f32(self, value: f32) -> Self::V {
        self.splat32(value.to_bits() as i32)
    }

    /// Two 16-bit factors for [`Self::dot16`].
    #[inline(always)]
    fn splat_pair(self, first: i16, second: i16) -> Self::V {
        self.splat32(i32::from(second) << 16 | i32::from(first as u16))
    }
}
