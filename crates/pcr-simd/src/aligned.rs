//! Scratch memory that starts on a cache line, since a split vector access costs double.

use std::ops::{Deref, DerefMut};

const LINE: usize = 64;

#[derive(Debug, Default)]
#[doc(hidden)]
pub struct Aligned<T> {
    storage: Vec<T>,
    start: usize,
    len: usize,
}

impl<T: Copy + Default> Aligned<T> {
    /// Leaves the contents unspecified. Allocates only to exceed every earlier length.
    pub fn set_len(&mut self, len: usize) {
        if self.storage.len() < len + LINE {
            // Freed first, so that the peak is one buffer. Fresh zeroed pages cost nothing
            // until they are touched.
            self.storage = Vec::new();
            self.storage = vec![T::default(); len + len / 8 + LINE];
            self.start = self.storage.as_ptr().addr().wrapping_neg() % LINE / size_of::<T>();
        }
        self.len = len;
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.storage[self.start..][..self.len]
    }
}

impl<T> DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.storage[self.start..][..self.len]
    }
}
