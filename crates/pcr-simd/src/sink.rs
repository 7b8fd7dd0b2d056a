//! Writing a large output without bringing it into the cache.
//!
//! An ordinary store first reads its cache line from memory, and pushes out data that is still
//! needed. A batch is far larger than the cache, so nothing would be gained by keeping it there.

#![allow(unsafe_code)]

use crate::vector::Simd;

/// Fills a slice from its start, a vector at a time.
#[doc(hidden)]
pub struct Sink<'a, S: Simd> {
    simd: S,
    rest: &'a mut [u8],
    uncached: bool,
}

/// Runs `fill` with a sink for `out`. It bypasses the cache if `uncached` is set and `out` is
/// aligned to a vector. Mark the closure `#[inline(always)]`.
#[doc(hidden)]
#[inline(always)]
pub fn stream<S: Simd>(simd: S, out: &mut [u8], uncached: bool, fill: impl FnOnce(&mut Sink<S>)) {
    let uncached = uncached && out.as_ptr().addr().is_multiple_of(S::BYTES);
    fill(&mut Sink { simd, rest: out, uncached });
}

impl<S: Simd> Sink<'_, S> {
    /// Panics if there is no room for the vector.
    #[inline(always)]
    pub fn push(&mut self, v: S::V) {
        let (to, rest) = std::mem::take(&mut self.rest).split_at_mut(S::BYTES);
        self.rest = rest;
        if self.uncached {
            // SAFETY: `to` is one vector long, and whole vectors after an aligned start. Nothing
            // else can use it until `stream` has dropped the sink, which fences.
            unsafe { self.simd.store_uncached(to.as_mut_ptr(), v) }
        } else {
            self.simd.store(to, v);
        }
    }
}

impl<S: Simd> Drop for Sink<'_, S> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.uncached {
            self.simd.fence();
        }
    }
}
