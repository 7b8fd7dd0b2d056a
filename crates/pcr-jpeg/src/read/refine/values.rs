//! From a strip's coefficients to its masks, and from the masks back to the coefficients.

use pcr_simd::{Kernel, Masks, Plain, Simd};

use super::blocks::{Blocks, KNOWN, NEGATIVE, Row, STRIP_BLOCKS, Strip};
use crate::coefficients::Plane;
use crate::read::plan::{Span, clip};

/// Notes which coefficients of the `needed` blocks the first passes have made nonzero.
pub(super) struct Prepare<'a> {
    pub strip: &'a mut Strip,
    pub needed: &'a [Span],
    pub plane: &'a Plane,
    pub values: &'a [i16],
}

impl Kernel for Prepare<'_> {
    type Output = ();

    #[inline(always)]
    fn plain(self) {
        self.run(Plain);
    }

    #[inline(always)]
    fn vector<S: Simd>(self, simd: S) {
        self.run(simd);
    }
}

impl Prepare<'_> {
    #[inline(always)]
    fn run<M: Masks>(self, masks: M) {
        let Self { strip: Strip { window, memory, .. }, needed, plane, values } = self;
        let rows = Blocks::of(memory).rows;
        for span in clip(needed, window) {
            let blocks = &mut rows[KNOWN][span.start - window.start..span.end - window.start];
            let groups = values[plane.at(span.start)..].as_chunks().0;
            if plane.stride == 64 {
                for (block, group) in blocks.iter_mut().zip(groups) {
                    *block = masks.magnitude_has(group, !0);
                }
                continue;
            }
            // A mask covers several blocks. The bits of the later ones lie outside every band.
            for (blocks, group) in blocks.chunks_mut(64 / plane.stride).zip(groups) {
                let mut known = masks.magnitude_has(group, !0);
                for block in blocks {
                    *block = known;
                    known >>= plane.stride;
                }
            }
        }
    }
}

/// Adds all the low bits to the `wanted` blocks, up to coefficient `last` at least.
pub(super) struct Apply<'a> {
    pub strip: &'a mut Strip,
    pub wanted: &'a [Span],
    pub last: u8,
    pub plane: &'a Plane,
    pub values: &'a mut [i16],
}

impl Apply<'_> {
    /// Visits each block's values onwards, the rows of low bits, its place in them, and its new signs.
    #[inline(always)]
    fn each_block(self, depth: usize, mut visit: impl FnMut(&mut [i16], &[Row], usize, u64)) {
        let Self { strip: Strip { window, memory, ones, .. }, wanted, plane, values, .. } = self;
        let (ones, negative) = (&ones[..depth], &Blocks::of(memory).rows[NEGATIVE]);
        for span in clip(wanted, window) {
            let mut at = plane.at(span.start);
            for block in span.start - window.start..(span.end - window.start).min(STRIP_BLOCKS) {
                visit(&mut values[at..at + 64], ones, block, negative[block]);
                at += plane.stride;
            }
        }
    }

    #[inline(always)]
    fn in_vectors<S: Simd>(self, s: S, depth: usize) {
        let (width, last) = (S::BYTES / 2, usize::from(self.last));
        self.each_block(
            depth,
            #[inline(always)]
            |values, ones, block, negative| {
                // A vector that reaches into the next block adds nothing there.
                for vector in 0..64 / width {
                    let k = vector * width;
                    if k > last {
                        break;
                    }
                    // Expanded bits are -1, so this is the negative of what the magnitudes gain.
                    let mut loss = s.splat16(0);
                    for ones in ones.iter().rev() {
                        loss = s.add16(s.add16(loss, loss), s.expand16((ones[block] >> k) as u32));
                    }
                    let old = s.load(&values[k..]);
                    let signs = s.or(s.sar16(old, 15), s.expand16((negative >> k) as u32));
                    s.store(&mut values[k..], s.sub16(s.add16(old, signs), s.xor(loss, signs)));
                }
            },
        );
    }
}

impl Kernel for Apply<'_> {
    type Output = ();

    #[inline(always)]
    fn plain(self) {
        let depth = self.strip.depth;
        self.each_block(depth, |values, ones, block, negative| {
            for (al, mut ones) in ones.iter().map(|ones| ones[block]).enumerate() {
                while ones != 0 {
                    let k = ones.trailing_zeros() as usize;
                    let is_negative = (values[k] < 0) | (negative >> k & 1 == 1);
                    values[k] = values[k].wrapping_add(if is_negative { -1 } else { 1 } << al);
                    ones &= ones - 1;
                }
            }
        });
    }

    #[inline(always)]
    fn vector<S: Simd>(self, simd: S) {
        // The usual depths are unrolled.
        match self.strip.depth {
            1 => self.in_vectors(simd, 1),
            2 => self.in_vectors(simd, 2),
            3 => self.in_vectors(simd, 3),
            depth => self.in_vectors(simd, depth),
        }
    }
}
