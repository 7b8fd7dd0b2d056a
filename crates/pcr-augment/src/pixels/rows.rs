//! Weighted sums of rows, and the transposition that makes columns into rows.

use pcr_simd::{Isa, Kernel, Simd, transpose_tiles};

use crate::pixels::colour::{from_quarters, zip_words};
use crate::pixels::image::Image;

/// The weights of one sum add up to `1 << WEIGHT_BITS`.
pub(super) const WEIGHT_BITS: i32 = 14;
/// The rounding term that rounds to the nearest.
pub(super) const HALF: i32 = 1 << (WEIGHT_BITS - 1);

/// Two rows, as where they start, and their weights.
#[derive(Debug, Clone, Copy)]
pub(super) struct TapPair {
    pub starts: [usize; 2],
    pub weights: [i16; 2],
}

pub(super) struct WeightedSum<'a> {
    pub from: &'a [u8],
    pub taps: &'a [TapPair],
    pub rounding: i32,
    pub to: &'a mut [u8],
}

impl Kernel for WeightedSum<'_> {
    type Output = ();

    #[inline(always)]
    fn plain(self) {
        const CHUNK: usize = 64;
        for (chunk, to) in self.to.chunks_mut(CHUNK).enumerate() {
            let mut sums = [self.rounding; CHUNK];
            for TapPair { starts, weights } in self.taps {
                for (start, &weight) in starts.iter().zip(weights) {
                    let row = &self.from[start + chunk * CHUNK..][..to.len()];
                    for (sum, &value) in sums.iter_mut().zip(row) {
                        *sum += i32::from(weight) * i32::from(value);
                    }
                }
            }
            for (to, sum) in to.iter_mut().zip(sums) {
                *to = (sum >> WEIGHT_BITS).clamp(0, 255) as u8;
            }
        }
    }

    #[inline(always)]
    fn vector<S: Simd>(self, s: S) {
        // A known count keeps the weights in registers.
        match *self.taps {
            _ if self.to.len() < S::BYTES => self.plain(),
            [pair] => self.sum(s, &[pair]),
            [first, second] => self.sum(s, &[first, second]),
            ref taps => self.sum(s, taps),
        }
    }
}

impl WeightedSum<'_> {
    #[inline(always)]
    fn sum<S: Simd>(self, s: S, taps: &[TapPair]) {
        let (len, mut x) = (self.to.len(), 0);
        loop {
            let mut sums = [s.splat32(self.rounding); 4];
            for &TapPair { starts: [first, second], weights } in taps {
                let (first, second) = (&self.from[first..][..len], &self.from[second..][..len]);
                let pairs = zip_words(s, s.load(&first[x..]), s.load(&second[x..]));
                for i in 0..4 {
                    let products = s.dot16(pairs[i], s.splat_pair(weights[0], weights[1]));
                    sums[i] = s.add32(sums[i], products);
                }
            }
            for sum in &mut sums {
                *sum = s.sar32(*sum, WEIGHT_BITS);
            }
            s.store(&mut self.to[x..], from_quarters(s, sums));
            if x + S::BYTES == len {
                return;
            }
            // The last vector overlaps the one before, and so ends with the row.
            x = (x + S::BYTES).min(len - S::BYTES);
        }
    }
}

pub(super) fn transpose(from: &Image, isa: Isa, to: &mut Image) {
    to.reshape((from.height, from.width), from.channels);
    for (channel, to) in to.planes_mut().enumerate() {
        isa.run(Transpose { from: from.plane(channel), size: from.size(), to });
    }
}

struct Transpose<'a> {
    from: &'a [u8],
    size: (usize, usize),
    to: &'a mut [u8],
}

impl Kernel for Transpose<'_> {
    type Output = ();

    #[inline(always)]
    fn plain(self) {
        let (width, height) = self.size;
        for (x, column) in self.to.chunks_exact_mut(height).enumerate() {
            for (to, &value) in column.iter_mut().zip(self.from[x..].iter().step_by(width)) {
                *to = value;
            }
        }
    }

    #[inline(always)]
    fn vector<S: Simd>(self, s: S) {
        let (width, height) = self.size;
        if width < S::BYTES || height < 16 {
            return self.plain();
        }
        for x in (0..width).step_by(S::BYTES) {
            for y in (0..height).step_by(16) {
                // The last tiles overlap those before, and so end with the plane.
                let (x, y) = (x.min(width - S::BYTES), y.min(height - 16));
                let mut rows = [s.splat32(0); 16];
                for i in 0..16 {
                    rows[i] = s.load(&self.from[(y + i) * width + x..]);
                }
                let columns = transpose_tiles(s, rows);
                for i in 0..16 {
                    s.store_groups(&mut self.to[(x + i) * height + y..], 16 * height, columns[i]);
                }
            }
        }
    }
}
