//! One pass of a resize: output rows as weighted sums of input rows, stored transposed.
//!
//! Whole rows suit vectors at any scale. The transposition turns the other axis into rows for
//! the second pass, which transposes back.

use std::ops::Range;

use pcr_simd::{Kernel, Simd, transpose_tiles};

use super::Plane;
use super::taps::{GROUP, Taps, WEIGHT_BITS};

pub(super) struct Resample<'a> {
    pub from: &'a Plane,
    pub columns: Range<usize>,
    pub taps: &'a Taps,
    pub transpose: bool,
    pub to: &'a mut Plane,
}

const HALF: i32 = 1 << (WEIGHT_BITS - 1);

impl Resample<'_> {
    #[inline(always)]
    fn reshape(&mut self) {
        let (columns, outputs) = (self.columns.len(), self.taps.firsts.len());
        match self.transpose {
            true => self.to.reshape([0, self.columns.start], [outputs, columns]),
            false => self.to.reshape([self.columns.start, 0], [columns, outputs]),
        }
    }
}

impl Kernel for Resample<'_> {
    type Output = ();

    #[inline(never)]
    fn plain(mut self) {
        const WIDTH: usize = 32;
        self.reshape();
        let Self { from, columns, taps, transpose, to } = self;
        let (pairs, stride, out) = (taps.count.div_ceil(2), to.stride, &mut *to.samples);
        for (output, &first) in taps.firsts.iter().enumerate() {
            let source = from.at(columns.start, first as usize);
            for x in (0..columns.len()).step_by(WIDTH) {
                let mut sums = [HALF; WIDTH];
                for tap in 0..taps.count {
                    let pair = taps.pairs[output / GROUP * pairs + tap / 2][output % GROUP];
                    let weight = i32::from((pair >> (16 * (tap % 2))) as i16);
                    for (sum, &sample) in
                        sums.iter_mut().zip(&source[tap * from.stride + x..][..WIDTH])
                    {
                        *sum = sum.wrapping_add(weight * i32::from(sample));
                    }
                }
                let samples = sums.map(|sum| (sum >> WEIGHT_BITS).clamp(0, 255) as u8);
                if transpose {
                    for (i, sample) in samples.into_iter().enumerate() {
                        out[(x + i) * stride + output] = sample;
                    }
                } else {
                    out[output * stride + x..][..WIDTH].copy_from_slice(&samples);
                }
            }
        }
    }

    #[inline(always)]
    fn vector<S: Simd>(mut self, s: S) {
        self.reshape();
        // A known count unrolls the loop over taps. Training crops nearly always have few.
        match self.taps.count.div_ceil(2) {
            1 => self.tiles(s, 1),
            2 => self.tiles(s, 2),
            pairs => self.tiles(s, pairs),
        }
    }
}

impl Resample<'_> {
    #[inline(always)]
    fn tiles<S: Simd>(self, s: S, pairs: usize) {
        let Self { from, columns, taps, transpose, to } = self;
        let (stride, out) = (to.stride, &mut *to.samples);
        let source = from.at(columns.start, from.origin[1]);
        let mut rows = [s.splat32(0); GROUP];
        for (group, firsts) in taps.firsts.chunks(GROUP).enumerate() {
            let weights = &taps.pairs[group * pairs..][..pairs];
            let mut offsets = [0; GROUP];
            for (offset, &first) in offsets.iter_mut().zip(firsts) {
                *offset = (first as usize - from.origin[1]) * from.stride;
            }
            for x in (0..columns.len()).step_by(S::BYTES) {
                let source = &source[x..];
                assert!(source.len() >= S::BYTES);
                // An odd count's last weight is zero, and its row may not exist. Clamping to the
                // plane also stands in for the bounds checks.
                let last = source.len() - S::BYTES;
                for i in 0..GROUP {
                    let (mut sums, mut at) = ([s.splat32(HALF); 4], offsets[i]);
                    for weights in weights {
                        let upper = s.load(&source[at.min(last)..]);
                        let lower = s.load(&source[at.wrapping_add(from.stride).min(last)..]);
                        accumulate(s, &mut sums, upper, lower, s.splat32(weights[i]));
                        at = at.wrapping_add(2 * from.stride);
                    }
                    for sum in &mut sums {
                        *sum = s.sar32(*sum, WEIGHT_BITS);
                    }
                    rows[i] = s.pack_u8(s.pack_i16(sums[0], sums[1]), s.pack_i16(sums[2], sums[3]));
                }
                if transpose {
                    let lines = transpose_tiles(s, rows);
                    let out = &mut out[x * stride + group * GROUP..];
                    for i in 0..GROUP {
                        s.store_groups(&mut out[i * stride..], 16 * stride, lines[i]);
                    }
                } else {
                    for i in 0..GROUP {
                        s.store(&mut out[(group * GROUP + i) * stride + x..], rows[i]);
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn accumulate<S: Simd>(s: S, sums: &mut [S::V; 4], upper: S::V, lower: S::V, weights: S::V) {
    let (low, high, zero) = (s.zip_low8(upper, lower), s.zip_high8(upper, lower), s.splat32(0));
    let quarters = [
        s.zip_low8(low, zero),
        s.zip_high8(low, zero),
        s.zip_low8(high, zero),
        s.zip_high8(high, zero),
    ];
    for i in 0..4 {
        sums[i] = s.add32(sums[i], s.dot16(quarters[i], weights));
    }
}
