//! A strip of blocks as masks, which refining scans change.

use std::mem::take;

use pcr_simd::{Aligned, Masks};

use super::position::Data;
use crate::read::plan::Span;
use crate::syntax::ScanSpec;

pub(super) const STRIP_BLOCKS: usize = 4096;

/// A mask for each block of a strip, in which bit `k` stands for coefficient `k`. The padding keeps
/// one block's masks out of a single cache set.
pub(super) type Row = [u64; STRIP_BLOCKS + 72];

/// Nonzero before the current scan.
pub(super) const KNOWN: usize = 0;
/// Made nonzero by the current scan.
const NEW: usize = 1;
/// The current scan's correction bits.
const CORRECTIONS: usize = 2;
/// Made nonzero and negative by any refining scan.
pub(super) const NEGATIVE: usize = 3;

/// The masks that a scan works on, and its data.
pub(super) struct Blocks<'a> {
    pub rows: &'a mut [Row; 4],
    pub data: &'a mut Data,
}

impl<'a> Blocks<'a> {
    #[inline(always)]
    pub fn of(memory: &'a mut [u64]) -> Self {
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
    pub window: Span,
    /// Holds [`Blocks`].
    pub memory: Aligned<u64>,
    /// For each low bit, the coefficients whose magnitude has it set.
    pub ones: Vec<Row>,
    pub depth: usize,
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
