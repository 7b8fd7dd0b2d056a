//! Decoding one code of a refining scan: a fast way without branches, and its plain twin.
//!
//! A code counts only the coefficients that are still zero, and each nonzero one that it passes
//! has a correction bit. With masks, both are found without visiting any coefficient.

use std::hint::select_unpredictable as select;

use pcr_simd::{Masks, Plain};

use super::blocks::{Blocks, STRIP_BLOCKS};
use super::codes::{Codes, INDEX_BITS};
use super::position::{Position, WINDOW_BITS};
use crate::huffman::Table;
use crate::read::Damaged;

/// How far the decoding of one restart interval has got.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Lane {
    pub position: Position,
    /// The current block and the one after the last, counted from the strip's start.
    pub block: usize,
    pub end: usize,
    /// The coefficients of the band that no code has passed yet.
    pub rest: u64,
    /// Which of the scan's jobs this is.
    pub job: usize,
}

/// What all the lanes of a scan share.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub codes: &'a Codes,
    pub band: u64,
}

impl Lane {
    /// The same lane, in a form that tells the compiler that its blocks need no bounds checks.
    #[inline(always)]
    pub fn bounded(self) -> Self {
        Self { end: self.end.min(STRIP_BLOCKS), ..self }
    }

    /// Decodes one code, or changes nothing and gives `None`: at the interval's end, at a rare
    /// code, and at damage.
    #[inline(always)]
    pub fn step<M: Masks, const DEPOSITS: bool>(
        &mut self,
        masks: M,
        Source { codes, band }: Source,
        blocks: &mut Blocks,
    ) -> Option<()> {
        let Self { position, block, end, rest, .. } = *self;
        if block >= end {
            return None;
        }
        let window = position.window(blocks.data);
        let index = Codes::index(window, position);
        let (nth, zeros) = (codes.nth[index], !blocks.known(block) & rest);
        let target = if DEPOSITS { masks.deposit(nth, zeros) } else { nth_bit(zeros, nth) };
        if target < nth {
            return None;
        }
        // An end of band has no target, and so passes every coefficient.
        let passed = target ^ target.wrapping_sub(1);
        let known = (rest ^ zeros) & passed;
        let count = known.count_ones();
        if count > WINDOW_BITS - INDEX_BITS {
            return None;
        }
        let advance = codes.advance[index];
        let corrections = window.wrapping_shr(advance as u32);
        self.position.0 += advance + i64::from(count);
        let new = [target, target & codes.sign[index]];
        blocks.add::<M, DEPOSITS>(masks, block, corrections, known, new);
        self.pass(passed, band);
        Some(())
    }

    /// Decodes one code of any kind. The interval must have blocks left.
    pub fn plain_step<const DEPOSITS: bool>(
        &mut self,
        band: u64,
        table: &Table,
        mut blocks: Blocks,
    ) -> Result<(), Damaged> {
        let (known, mut target) = (blocks.known(self.block) & self.rest, 0);
        if self.position.is_covered() {
            self.position.0 += Position::advance(0, -1);
        } else {
            let window = self.position.window(blocks.data).reverse_bits();
            let code = table.code_at(window).ok_or(Damaged)?;
            let (run, size, extra) = (code.symbol >> 4, code.symbol & 15, window << code.len);
            if size == 0 && run < 15 {
                let covered = (1 << run) - 1 + (extra >> 1 >> (63 - run)) as i32;
                self.position.0 += Position::advance(code.len + u32::from(run), covered);
            } else {
                target = Plain.nth_bit(self.rest ^ known, run.into());
                if target == 0 || size > 1 {
                    return Err(Damaged);
                } else if size == 1 {
                    let new = [target, if extra >> 63 == 0 { target } else { 0 }];
                    blocks.add::<Plain, DEPOSITS>(Plain, self.block, 0, 0, new);
                }
                self.position.0 += Position::advance(code.len + u32::from(size), 0);
            }
        }
        let passed = target ^ target.wrapping_sub(1);
        // In halves, since a window may not hold a bit for each of 63 coefficients.
        for half in [u64::from(u32::MAX), u64::MAX << 32] {
            let (known, window) = (known & passed & half, self.position.window(blocks.data));
            blocks.add::<Plain, DEPOSITS>(Plain, self.block, window, known, [0; 2]);
            self.position.0 += Position::advance(known.count_ones(), 0);
        }
        self.pass(passed, band);
        Ok(())
    }

    /// Moves on, to the next block if that was the last of the band.
    #[inline(always)]
    fn pass(&mut self, passed: u64, band: u64) {
        let rest = band & !passed;
        self.block += usize::from(rest == 0);
        self.rest = select(rest == 0, band, rest);
    }
}

/// Deposits the one bit of `nth`, or none, in `mask`. Only a long run takes a branch.
#[inline(always)]
fn nth_bit(mut mask: u64, nth: u64) -> u64 {
    const SHORT_RUN: u32 = 4;
    for run in 0..SHORT_RUN {
        mask &= mask.wrapping_sub(u64::from(nth > 1 << run));
    }
    if nth > 1 << SHORT_RUN {
        return Plain.nth_bit(mask, (nth.ilog2() - SHORT_RUN) as usize);
    }
    select(nth == 0, 0, mask & mask.wrapping_neg())
}
