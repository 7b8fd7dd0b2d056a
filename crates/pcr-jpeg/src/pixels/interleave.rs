//! From three planes to rows of RGB triples.

use pcr_simd::{Kernel, Simd};

pub(super) struct Interleave<'a> {
    /// Each channel's first sample onwards, with spare room after the last.
    pub channels: [&'a [u8]; 3],
    pub stride: usize,
    pub width: usize,
    pub out: &'a mut [u8],
}

/// For each third of 16 pixels' bytes and each channel, the shuffle that places its samples.
const PLACES: [[[u8; 16]; 3]; 3] = {
    let mut places = [[[0x80; 16]; 3]; 3];
    let mut byte = 0;
    while byte < 48 {
        places[byte / 16][byte % 3][byte % 16] = (byte / 3) as u8;
        byte += 1;
    }
    places
};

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
                let mut thirds = [s.splat32(0); 3];
                for channel in 0..3 {
                    let samples = s.load(&self.channels[channel][y * self.stride + x..]);
                    for third in 0..3 {
                        let placed = s.shuffle8(samples, s.repeat(&PLACES[third][channel]));
                        thirds[third] = s.or(thirds[third], placed);
                    }
                }
                for third in 0..3 {
                    s.store_groups(&mut row[3 * x + 16 * third..], 48, thirds[third]);
                }
            }
        }
    }
}
