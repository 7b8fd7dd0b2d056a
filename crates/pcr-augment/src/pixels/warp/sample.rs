//! Sampling an image along a line, from a copy that keeps each pixel's channels together.

use pcr_simd::{Aligned, Kernel, MAX_BYTES, Simd};

use crate::pixels::colour::from_quarters;
use crate::pixels::image::Image;
use crate::pixels::rows::WEIGHT_BITS;
use crate::pixels::warp::line::{Line, ONE};

/// Pixels of border around a packed image, which is as far as a cubic reaches.
const BORDER: usize = 2;
/// Samples are taken in blocks of this many.
pub(super) const BLOCK: usize = MAX_BYTES / 4;
/// What the sums across drop, to fit 16 bits for the sum down.
const DROPPED_BITS: i32 = 8;
const SHIFT: i32 = 2 * WEIGHT_BITS - DROPPED_BITS;

/// An image with a pixel in each 32 bits, and its edges repeated around it.
#[derive(Debug, Default)]
pub(super) struct Packed {
    pixels: Aligned<i32>,
    stride: usize,
}

impl Packed {
    #[inline(always)]
    pub fn fill(&mut self, image: &Image) {
        let (width, height) = image.size();
        self.stride = width + 2 * BORDER;
        // A patch is always read four pixels wide, so the last needs room after it.
        self.pixels.set_len(self.stride * (height + 2 * BORDER) + 3);
        for (y, row) in self.pixels.chunks_exact_mut(self.stride).enumerate() {
            let start = y.saturating_sub(BORDER).min(height - 1) * width;
            let (red, green) =
                (&image.plane(0)[start..][..width], &image.plane(1)[start..][..width]);
            let (blue, inside) = (&image.plane(2)[start..][..width], &mut row[BORDER..][..width]);
            for x in 0..width {
                inside[x] = i32::from(red[x]) | i32::from(green[x]) << 8 | i32::from(blue[x]) << 16;
            }
            let (first, last) = (inside[0], inside[width - 1]);
            row[..BORDER].fill(first);
            row[BORDER + width..].fill(last);
        }
    }
}

/// One channel of packed pixels.
#[inline(always)]
pub(super) fn unpack(pixels: &[i32], channel: usize, to: &mut [u8]) {
    for (to, pixel) in to.iter_mut().zip(pixels) {
        *to = (pixel >> (8 * channel)) as u8;
    }
}

/// The weights of the pixels around a point that is `fraction` 65536ths past a pixel's centre.
/// Two taps use the first two. The cubic is that of Pillow's transforms, with a = -1.
#[inline(always)]
pub(super) fn weights<const TAPS: usize>(fraction: i32) -> [i32; 4] {
    let (one, x) = (1 << WEIGHT_BITS, (fraction & 0xFFFF) >> (16 - WEIGHT_BITS));
    if TAPS == 2 {
        return [one - x, x, 0, 0];
    }
    let bump = (x * (one - x) + one / 2) >> WEIGHT_BITS;
    let late = (bump * x + one / 2) >> WEIGHT_BITS;
    [late - bump, one - x + bump - late, x + late, -late]
}

/// Samples at each point of `lines` until `to` is full, with 1, 2 or 4 taps along each axis.
/// Points outside the image give anything.
pub(super) struct Sample<'a, const TAPS: usize> {
    pub from: &'a Packed,
    pub lines: [Line; 2],
    /// Rounds to the nearest, where Pillow rounds down.
    pub round: bool,
    pub to: &'a mut [[i32; BLOCK]],
}

/// For each point of a block: its first tap, and along each axis its weights in two pairs.
#[derive(Default)]
struct Block {
    starts: [i32; BLOCK],
    weights: [[[i32; BLOCK]; 2]; 2],
}

impl<const TAPS: usize> Sample<'_, TAPS> {
    #[inline(always)]
    fn block(&self, index: usize) -> Block {
        let offset = BORDER as i64 * ONE - (TAPS as i64 - 1) * ONE / 2;
        let lines =
            [self.lines[0].from(index * BLOCK, offset), self.lines[1].from(index * BLOCK, offset)];
        let mut block = Block::default();
        for i in 0..BLOCK {
            let point = [lines[0].at_q16(i as u32), lines[1].at_q16(i as u32)];
            let row = (point[1] >> 16).wrapping_mul(self.from.stride as i32);
            block.starts[i] = row.wrapping_add(point[0] >> 16);
            for axis in 0..2 {
                let [a, b, c, d] = weights::<TAPS>(point[axis]);
                block.weights[axis][0][i] = b << 16 | a & 0xFFFF;
                block.weights[axis][1][i] = d << 16 | c & 0xFFFF;
            }
        }
        block
    }

    #[inline(always)]
    fn rounding(&self) -> i32 {
        i32::from(self.round) << (SHIFT - 1)
    }
}

/// Indices for `shuffle8` that widen the channels of two neighbouring pixels into pairs.
const PAIRS: [[u8; 16]; 2] = {
    let mut pairs = [[0x80; 16]; 2];
    let mut byte = 0;
    while byte < 16 {
        pairs[byte / 8][byte % 4 * 4 + byte / 4 % 2 * 2] = byte as u8;
        byte += 1;
    }
    pairs
};

impl<const TAPS: usize> Kernel for Sample<'_, TAPS> {
    type Output = ();

    #[inline(always)]
    fn plain(self) {
        let (pixels, stride) = (&*self.from.pixels, self.from.stride);
        let last = pixels.len() - (TAPS - 1) * (stride + 1) - 1;
        for index in 0..self.to.len() {
            let block = self.block(index);
            for i in 0..BLOCK {
                let patch = &pixels[(block.starts[i] as u32 as usize).min(last)..];
                let weight = |axis: usize, tap: usize| {
                    i32::from((block.weights[axis][tap / 2][i] >> (16 * (tap % 2))) as i16)
                };
                let mut sums = [self.rounding(); 4];
                for y in 0..TAPS {
                    let mut across = [0; 4];
                    for (x, pixel) in patch[y * stride..][..TAPS].iter().enumerate() {
                        for channel in 0..4 {
                            across[channel] += weight(0, x) * (pixel >> (8 * channel) & 255);
                        }
                    }
                    for channel in 0..4 {
                        sums[channel] += weight(1, y) * (across[channel] >> DROPPED_BITS);
                    }
                }
                let mixed = i32::from_le_bytes(sums.map(|sum| (sum >> SHIFT).clamp(0, 255) as u8));
                self.to[index][i] = if TAPS == 1 { patch[0] } else { mixed };
            }
        }
    }

    #[inline(always)]
    fn vector<S: Simd>(self, s: S) {
        let pixels = &*self.from.pixels;
        for index in 0..self.to.len() {
            let block = self.block(index);
            for at in (0..BLOCK).step_by(S::BYTES / 4) {
                let sampled = match TAPS {
                    1 => s.gather32(pixels, s.load(&block.starts[at..])),
                    _ => from_quarters(
                        s,
                        [
                            self.points::<S, 0>(s, pixels, &block, at),
                            self.points::<S, 1>(s, pixels, &block, at),
                            self.points::<S, 2>(s, pixels, &block, at),
                            self.points::<S, 3>(s, pixels, &block, at),
                        ],
                    ),
                };
                s.store(&mut self.to[index][at..], sampled);
            }
        }
    }
}

impl<const TAPS: usize> Sample<'_, TAPS> {
    /// Of the four points that each group has from `at` on, samples the one at `NTH`. A channel
    /// goes to each 32-bit element.
    #[inline(always)]
    fn points<S: Simd, const NTH: usize>(
        &self,
        s: S,
        pixels: &[i32],
        block: &Block,
        at: usize,
    ) -> S::V {
        let nth = s.splat32(0x0302_0100 + 0x0404_0404 * NTH as i32);
        let mut weights = [[nth; 2]; 2];
        for axis in 0..2 {
            for pair in 0..TAPS / 2 {
                weights[axis][pair] = s.shuffle8(s.load(&block.weights[axis][pair][at..]), nth);
            }
        }
        let mut rows = s.load_patches::<TAPS>(pixels, &block.starts[at + NTH..], self.from.stride);
        for row in &mut rows {
            let mut sum = s.splat32(0);
            for pair in 0..TAPS / 2 {
                let values = s.shuffle8(*row, s.repeat(&PAIRS[pair]));
                sum = s.add32(sum, s.dot16(values, weights[0][pair]));
            }
            *row = sum;
        }
        let (mut sum, low) = (s.splat32(self.rounding()), s.splat32(0xFFFF));
        for pair in 0..TAPS / 2 {
            let upper = s.and(low, s.shr32(rows[2 * pair], DROPPED_BITS));
            let lower = s.and_not(low, s.shl32(rows[2 * pair + 1], 16 - DROPPED_BITS));
            sum = s.add32(sum, s.dot16(s.or(upper, lower), weights[1][pair]));
        }
        s.sar32(sum, SHIFT)
    }
}
