//! From three planes to rows of RGB triples.

use pcr_simd::{Kernel, Simd, store_interleaved};

pub(super) struct Interleave<'a> {
    /// Each channel's first sample onwards, with spare room after the last.
    pub channels: [&'a [u8]; 3],
    pub stride: usize,
    pub width: usize,
    pub out: &'a mut [u8],
}

impl Kernel for Interleave<'_> {
    type Output = ();

    #[inline(always)]
    fn plain(self) {
        for (y, row) in self.out.chunks_exact_mut(3 * self.width).enumerate() {
            let [red, green, blue] =
                self.channels.map(|plane| &plane[y * self.stride..][..self.width]);
            for (x, pixel) in row.as_chunks_mut().0.iter_mut().enumerate() {
                *pixel = [red[x], green[x], blue[x]];
            }
        }
    }

    #[inline(always)]
    fn vector<S: Simd>(self, s: S) {
        if self.width < S::BYTES {
            return self.plain();
        }
        for (y, row) in self.out.chunks_exact_mut(3 * self.width).enumerate() {
            for x in (0..self.width).step_by(S::BYTES) {
                // The last vector overlaps the one before, and so ends with the row.
                let x = x.min(self.width - S::BYTES);
                let mut channels = [s.splat32(0); 3];
                for channel in 0..3 {
                    channels[channel] = s.load(&self.channels[channel][y * self.stride + x..]);
                }
                store_interleaved(s, &mut row[3 * x..], channels);
            }
        }
    }
}
