//! One channel's samples for a rectangle of an image.

use pcr_simd::Aligned;

/// Kernels work in whole vectors and tiles, so a plane has spare room on the right and below.
const TILE: usize = 64;

#[derive(Debug, Default)]
pub(crate) struct Plane {
    pub samples: Aligned<u8>,
    pub stride: usize,
    /// The image coordinates of the first sample.
    pub origin: [usize; 2],
    pub size: [usize; 2],
}

impl Plane {
    /// Leaves the samples unspecified.
    pub fn reshape(&mut self, origin: [usize; 2], size: [usize; 2]) {
        (self.origin, self.size) = (origin, size);
        // An odd count of cache lines spreads a column over all the cache's sets.
        self.stride = (size[0].div_ceil(TILE) | 1) * TILE;
        self.samples.set_len(self.stride * size[1].next_multiple_of(TILE) + TILE);
    }

    /// The samples from image coordinates (`x`, `y`) to the end of the plane.
    #[inline(always)]
    pub fn at(&self, x: usize, y: usize) -> &[u8] {
        &self.samples[(y - self.origin[1]) * self.stride + x - self.origin[0]..]
    }
}
