//! Blending a plane with a smoothed copy of itself.

use std::ops::Range;

use pcr_simd::{Kernel, Simd, widen8, widen16};

use crate::pixels::colour::Blend;

/// The smoothed value weighs a pixel 5 and its eight neighbours 1. Pixels on the border have no
/// smoothed value, and are blended with themselves.
pub(crate) struct Sharpen<'a> {
    pub blend: Blend,
    pub width: usize,
    pub from: &'a [u8],
    pub to: &'a mut [u8],
}

impl Sharpen<'_> {
    /// From the first pixel inside the border to the last. The plane is treated as one long row,
    /// and the sides are put right afterwards.
    #[inline(always)]
    fn inside(&self) -> Range<usize> {
        self.width + 1..self.from.len().saturating_sub(self.width + 1)
    }

    #[inline(always)]
    fn border(self) {
        let (width, len) = (self.width, self.from.len());
        let sides = (0..len).step_by(width).flat_map(|row| [row, row + width - 1]);
        for at in (0..width).chain(len - width..len).chain(sides) {
            self.to[at] = self.blend.mix(self.from[at].into(), self.from[at].into());
        }
    }
}

impl Kernel for Sharpen<'_> {
    type Output = ();

    #[inline(always)]
    fn plain(self) {
        for at in self.inside() {
            let mut sum = 4 * u16::from(self.from[at]) + 6;
            for row in [at - self.width, at, at + self.width] {
                sum += self.from[row - 1..=row + 1].iter().map(|&v| u16::from(v)).sum::<u16>();
            }
            self.to[at] = self.blend.mix(self.from[at].into(), (sum / 13).into());
        }
        self.border();
    }

    #[inline(always)]
    fn vector<S: Simd>(self, s: S) {
        /// 65536 / 13, rounded up. It divides every possible sum exactly.
        const THIRTEENTH: i16 = 5042;
        let inside = self.inside();
        if inside.len() < S::BYTES {
            return self.plain();
        }
        for at in inside.clone().step_by(S::BYTES) {
            let at = at.min(inside.end - S::BYTES);
            let values = s.load(&self.from[at..]);
            let mut sums = widen8(s, values);
            for sum in &mut sums {
                *sum = s.add16(s.mul16(*sum, s.splat16(4)), s.splat16(6));
            }
            for row in [at - self.width, at, at + self.width] {
                let row = &self.from[row - 1..][..S::BYTES + 2];
                for column in 0..3 {
                    let [low, high] = widen8(s, s.load(&row[column..]));
                    sums = [s.add16(sums[0], low), s.add16(sums[1], high)];
                }
            }
            let [a, b] = widen16(s, s.mul_high16(sums[0], s.splat16(THIRTEENTH)));
            let [c, d] = widen16(s, s.mul_high16(sums[1], s.splat16(THIRTEENTH)));
            s.store(&mut self.to[at..], self.blend.mix_vector(s, values, [a, b, c, d]));
        }
        self.border();
    }
}
