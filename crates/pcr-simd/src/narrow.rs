//! What the back ends with 16-byte vectors share. A vector is one group, and there are no gathers.

use bytemuck::{Pod, cast, pod_read_unaligned};

use crate::backend::{SWAP_WORDS, last_index};
use crate::vector::Simd;

/// Implements the methods of `Simd` that need no instruction of the back end's own.
macro_rules! narrow_operations {
    () => {
        type Flags = Self::V;
        const BYTES: usize = 16;

        #[inline(always)]
        fn has_fast_deposit(self) -> bool {
            false
        }

        #[inline(always)]
        fn expand16(self, bits: u32) -> Self::V {
            let places = self.load(&[1i16, 2, 4, 8, 16, 32, 64, 128]);
            self.greater16(self.and(self.splat16(bits as i16), places), self.splat16(0))
        }

        #[inline(always)]
        fn load<T: Element>(self, from: &[T]) -> Self::V {
            $crate::backend::check_span(from, 1, 0, 16);
            // SAFETY: the span was just checked, and any bytes are a vector.
            unsafe { from.as_ptr().cast::<Self::V>().read_unaligned() }
        }

        #[inline(always)]
        fn store<T: Element>(self, to: &mut [T], v: Self::V) {
            $crate::backend::check_span(to, 1, 0, 16);
            // SAFETY: the span was just checked, and any bytes are elements.
            unsafe { to.as_mut_ptr().cast::<Self::V>().write_unaligned(v) }
        }

        #[inline(always)]
        fn repeat<T: Element>(self, from: &[T]) -> Self::V {
            self.load(from)
        }

        #[inline(always)]
        fn load_groups<T: Element>(self, from: &[T], _: usize) -> Self::V {
            self.load(from)
        }

        #[inline(always)]
        fn store_groups(self, to: &mut [u8], _: usize, v: Self::V) {
            self.store(to, v);
        }

        #[inline(always)]
        fn store_halves(self, to: &mut [u8], step: usize, v: Self::V) {
            let [low, high]: [u64; 2] = bytemuck::cast(v);
            to[..8].copy_from_slice(&low.to_ne_bytes());
            to[step..][..8].copy_from_slice(&high.to_ne_bytes());
        }

        #[inline(always)]
        fn gather32(self, from: &[i32], indices: Self::V) -> Self::V {
            $crate::narrow::gather32(from, indices)
        }

        #[inline(always)]
        fn gather_words(self, from: &[u8], offsets: Self::V) -> [Self::V; 2] {
            $crate::narrow::gather_words(self, from, offsets)
        }

        #[inline(always)]
        fn load_patches<const ROWS: usize>(
            self,
            from: &[i32],
            starts: &[i32],
            stride: usize,
        ) -> [Self::V; ROWS] {
            let last = $crate::backend::last_patch(from, ROWS, stride);
            let start = (starts[0] as u32 as usize).min(last);
            let mut rows = [self.splat32(0); ROWS];
            for row in 0..ROWS {
                // SAFETY: no patch starts after the last that fits, and any bytes are a vector.
                rows[row] = unsafe {
                    from.as_ptr().add(start + row * stride).cast::<Self::V>().read_unaligned()
                };
            }
            rows
        }

        #[inline(always)]
        fn both(self, a: Self::Flags, b: Self::Flags) -> Self::Flags {
            self.and(a, b)
        }
    };
}

#[inline(always)]
pub(crate) fn gather32<V: Pod>(from: &[i32], indices: V) -> V {
    assert!(!from.is_empty());
    let (indices, mut found) = (cast::<V, [u32; 4]>(indices), [0; 4]);
    for i in 0..4 {
        found[i] = from[(indices[i] as usize).min(from.len() - 1)];
    }
    cast(found)
}

#[inline(always)]
pub(crate) fn gather_words<S: Simd<V: Pod>>(s: S, from: &[u8], offsets: S::V) -> [S::V; 2] {
    let last = last_index(from, 8) as u32;
    let (offsets, mut found) = (cast::<S::V, [u32; 4]>(offsets), [0u64; 4]);
    for i in 0..4 {
        found[i] = pod_read_unaligned(&from[offsets[i].min(last) as usize..][..8]);
    }
    let [a, b] = cast::<_, [S::V; 2]>(found);
    let (low, high, swap) = (s.zip_low32(a, b), s.zip_high32(a, b), s.load(&SWAP_WORDS));
    [s.shuffle8(s.zip_low32(low, high), swap), s.shuffle8(s.zip_high32(low, high), swap)]
}
