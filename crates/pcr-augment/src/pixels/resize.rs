//! Resizing pixels to the same bytes as Pillow: one axis and then the other, with bytes between.

use pcr_simd::{Isa, Kernel, Simd};

use crate::op::{Convention, Interpolation};
use crate::pixels::colour::{from_quarters, zip_words};
use crate::pixels::crop::Window;
use crate::pixels::image::Image;
use crate::pixels::rows::transpose;
use crate::pixels::taps::{Axis, LOW_BITS, Taps, WEIGHT_BITS};

const HALF: i32 = 1 << (WEIGHT_BITS - 1);

/// The weights across and down, which are kept while images of one size follow each other.
#[derive(Debug, Default)]
pub(crate) struct Resizer([Taps; 2]);

impl Resizer {
    /// Resizes `image` in place, and keeps `window` of it. `spare` is left holding anything.
    pub fn resize(
        &mut self,
        [image, spare]: [&mut Image; 2],
        ((width, height), [columns, rows]): ((usize, usize), Window),
        filter: (Interpolation, Convention),
        isa: Isa,
    ) {
        let across = Axis { from: image.width, to: width, window: columns, filter };
        let down = Axis { from: image.height, to: height, window: rows, filter };
        // The order shows in the rounding. Pillow 13 goes down first if the image loses over
        // twice as many rows as columns; torch never does.
        let down_first = filter.1 == Convention::Pillow
            && image.height.saturating_sub(height) > 2 * image.width.saturating_sub(width);
        for is_down in [down_first, !down_first] {
            if is_down && !down.changes_nothing() {
                resize_down(image, self.0[1].place(&down), isa, spare);
                std::mem::swap(image, spare);
            } else if !is_down && !across.changes_nothing() {
                transpose(image, isa, spare);
                resize_down(spare, self.0[0].place(&across), isa, image);
                transpose(image, isa, spare);
                std::mem::swap(image, spare);
            }
        }
    }
}

fn resize_down(from: &Image, taps: &Taps, isa: Isa, to: &mut Image) {
    to.reshape((from.width, taps.outputs()), from.channels);
    for (channel, to) in to.planes_mut().enumerate() {
        isa.run(Resample { from: from.plane(channel), width: from.width, taps, to });
    }
}

/// Makes each row of a plane as a weighted sum of the rows of another.
struct Resample<'a> {
    from: &'a [u8],
    width: usize,
    taps: &'a Taps,
    to: &'a mut [u8],
}

impl Kernel for Resample<'_> {
    type Output = ();

    #[inline(always)]
    fn plain(self) {
        const CHUNK: usize = 32;
        for (y, to) in self.to.chunks_exact_mut(self.width).enumerate() {
            for (chunk, to) in to.chunks_mut(CHUNK).enumerate() {
                let mut sums = [HALF; CHUNK];
                for pair in self.taps.of(y) {
                    for i in 0..2 {
                        let weight = (i32::from(pair.high[i]) << LOW_BITS) + i32::from(pair.low[i]);
                        let start = pair.rows[i] as usize * self.width + chunk * CHUNK;
                        for (sum, &value) in sums.iter_mut().zip(&self.from[start..][..to.len()]) {
                            *sum += weight * i32::from(value);
                        }
                    }
                }
                for (to, sum) in to.iter_mut().zip(sums) {
                    *to = (sum >> WEIGHT_BITS).clamp(0, 255) as u8;
                }
            }
        }
    }

    #[inline(always)]
    fn vector<S: Simd>(self, s: S) {
        let width = self.width;
        if width < S::BYTES {
            return self.plain();
        }
        for (y, to) in self.to.chunks_exact_mut(width).enumerate() {
            let pairs = self.taps.of(y);
            for x in (0..width).step_by(S::BYTES) {
                // The last vector overlaps the one before, and so ends with the row.
                let x = x.min(width - S::BYTES);
                let (mut highs, mut sums) = ([s.splat32(0); 4], [s.splat32(HALF); 4]);
                for pair in pairs {
                    let upper = s.load(&self.from[pair.rows[0] as usize * width + x..]);
                    let lower = s.load(&self.from[pair.rows[1] as usize * width + x..]);
                    let values = zip_words(s, upper, lower);
                    let high = s.splat_pair(pair.high[0], pair.high[1]);
                    let low = s.splat_pair(pair.low[0], pair.low[1]);
                    for i in 0..4 {
                        highs[i] = s.add32(highs[i], s.dot16(values[i], high));
                        sums[i] = s.add32(sums[i], s.dot16(values[i], low));
                    }
                }
                for i in 0..4 {
                    let sum = s.add32(sums[i], s.shl32(highs[i], LOW_BITS));
                    sums[i] = s.sar32(sum, WEIGHT_BITS);
                }
                s.store(&mut to[x..], from_quarters(s, sums));
            }
        }
    }
}
