//! A strip of blocks as masks: made from the coefficients, changed by scans, and added back.

use std::mem::take;

use pcr_simd::{Aligned, Kernel, Masks, Plain, Simd};

use super::position::Data;
use crate::coefficients::Plane;
use crate::read::plan::{Span, clip};
use crate::syntax::ScanSpec;

pub(super) const STRIP_BLOCKS: usize = 4096;

/// A mask for each block of a strip, in which bit `k` stands for coefficient `k`. The padding keeps
/// one block's masks out of a single cache set.
type Row = [u64; STRIP_BLOCKS + 72];

/// Nonzero before the current scan.
const KNOWN: usize = 0;
/// Made nonzero by the current scan.
const NEW: usize = 1;
/// The current scan's correction bits.
const CORRECTIONS: usize = 2;
/// Made nonzero and negative by any refining scan.
const NEGATIVE: usize = 3;

/// The masks that a scan works on, and its data.
pub(super) struct Blocks<'a> {
    rows: &'a mut [Row; 4],
    pub data: &'a mut Data,
}

impl<'a> Blocks<'a> {
    #[inline(always)]
    fn of(memory: &'a mut [u64]) -> Self {
        let (data, rows) = memory.split_at_mut(size_of::<Data>() / 8);
        let parts = (rows.as_chunks_mut().0.first_chunk_mut())
            .zip(bytemuck::cast_slice_mut(data).first_chunk_mut());
        let (rows, data) = parts.expect("the strip has been reset");
        Self { rows, data }
    }

    #[inline(always)]
    pub fn known(&self, block: usize) -> u64 {
        self.rows[KNOWN][block]
    }

    /// Notes a new coefficient, if any, and takes the low bits of `bits` as the corrections of
    /// `known`.
    ///
    /// With `DEPOSITS`, corrections go straight to their coefficients' places, and the sign goes
    /// with them. Without, they are shifted in from the top, to be spread out after the scan.
    #[inline(always)]
    pub fn add<M: Masks, const DEPOSITS: bool>(
        &mut self,
        masks: M,
        block: usize,
        bits: u64,
        known: u64,
        [new, negative]: [u64; 2],
    ) {
        self.rows[NEW][block] |= new;
        let corrections = &mut self.rows[CORRECTIONS][block];
        if DEPOSITS {
            *corrections |= masks.deposit(bits, known) | negative;
        } else {
            let count = known.count_ones();
            *corrections = *corrections >> count | bits << 1 << (63 - count);
            self.rows[NEGATIVE][block] |= negative;
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Strip {
    window: Span,
    /// Holds [`Blocks`].
    memory: Aligned<u64>,
    /// For each low bit, the coefficients whose magnitude has it set.
    ones: Vec<Row>,
    depth: usize,
}

impl Strip {
    /// Makes room for the blocks of `window`, each with `depth` low bits to come.
    pub fn reset(&mut self, window: Span, depth: u8) {
        self.depth = depth.into();
        self.memory.set_len((size_of::<[Row; 4]>() + size_of::<Data>()) / 8);
        self.ones.resize_with(self.depth.max(self.ones.len()), || [0; _]);
        for row in
            Blocks::of(&mut self.memory).rows[NEW..].iter_mut().chain(&mut self.ones[..self.depth])
        {
            row[..window.len()].fill(0);
        }
        self.window = window;
    }

    #[inline(always)]
    pub fn blocks(&mut self) -> Blocks<'_> {
        Blocks::of(&mut self.memory)
    }

    /// Keeps what a scan has said of some blocks, and readies them for the next scan.
    #[inline(always)]
    pub fn record<const DEPOSITS: bool>(&mut self, blocks: Span, spec: &ScanSpec) {
        let [known, new, corrections, negative] = Blocks::of(&mut self.memory).rows;
        let ones = &mut self.ones[usize::from(spec.al)];
        for block in blocks.start..blocks.end.min(STRIP_BLOCKS) {
            let (new, mut bits) = (take(&mut new[block]), take(&mut corrections[block]));
            if DEPOSITS {
                negative[block] |= bits & new;
            } else {
                bits = spread(bits, known[block], spec);
            }
            ones[block] |= bits | new;
            known[block] |= new;
        }
    }
}

/// Moves corrections that were shifted in from the top to their coefficients' places.
///
/// It goes four coefficients at a time, from the last, so that every block takes the same steps.
#[inline(always)]
fn spread(mut bits: u64, known: u64, spec: &ScanSpec) -> u64 {
    /// For each mask of four bits, and four bits whose top ones fill it: the result.
    const SPREAD: [[u8; 16]; 16] = {
        let mut table = [[0; 16]; 16];
        let mut index = 0;
        while index < 16 * 16 {
            let (mask, mut bits, mut place) = (index / 16, index % 16, 4);
            while place > 0 {
                place -= 1;
                if mask >> place & 1 == 1 {
                    table[mask][index % 16] |= ((bits >> 3 & 1) << place) as u8;
                    bits <<= 1;
                }
            }
            index += 1;
        }
        table
    };
    let mut known = (known & spec.band()) << (63 - spec.se);
    let (groups, mut spread) = (u32::from(spec.se - spec.ss) / 4 + 1, 0u64);
    for _ in 0..groups {
        let mask = known >> 60;
        spread = spread << 4 | u64::from(SPREAD[mask as usize][(bits >> 60) as usize]);
        (known, bits) = (known << 4, bits << mask.count_ones());
    }
    spread << (64 - 4 * groups) >> (63 - spec.se)
}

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
