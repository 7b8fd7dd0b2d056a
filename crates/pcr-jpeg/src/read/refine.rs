//! Scans that add one more bit to a band of AC coefficients.
//!
//! A code counts only the coefficients that are still zero, and each nonzero one that it passes
//! has a correction bit. With masks, both are found without visiting any coefficient.

use std::ops::Range;

use pcr_simd::{Kernel, Masks, Plain, Simd};

use super::bits::Bits;
use super::{Damaged, intervals};
use crate::coefficients::Coefficients;
use crate::huffman::Lookup;
use crate::syntax::{Scan, Stream};

pub(super) struct Refine<'a> {
    pub stream: &'a Stream,
    pub scan: &'a Scan,
    pub blocks: Range<usize>,
    pub lookup: Lookup,
    pub entries: &'a [i32],
    pub coefficients: &'a mut Coefficients,
}

impl Kernel for Refine<'_> {
    type Output = Result<(), Damaged>;

    #[inline(always)]
    fn plain(self) -> Self::Output {
        self.with_stride(Plain)
    }

    #[inline(always)]
    fn vector<S: Simd>(self, simd: S) -> Self::Output {
        if simd.has_fast_deposit() { self.with_stride(simd) } else { self.plain() }
    }
}

impl Refine<'_> {
    #[inline(always)]
    fn with_stride<M: Masks>(self, masks: M) -> Result<(), Damaged> {
        match self.coefficients.planes[self.scan.spec.component()].stride {
            64 => self.run(masks, 64),
            stride => self.run(masks, stride),
        }
    }

    #[inline(always)]
    fn run<M: Masks>(self, masks: M, stride: usize) -> Result<(), Damaged> {
        let Self { stream, scan, blocks, lookup, entries, coefficients } = self;
        let plane = &coefficients.planes[scan.spec.component()];
        let (band, step) = (scan.spec.band(), 1 << scan.spec.al);
        // Masks cover 64 coefficients, which are several blocks where the stride is short.
        let per_mask = 64 / stride;
        let mut changes = [Change::default(); CHUNK];
        for interval in intervals(stream, scan, blocks) {
            let mut bits = Bits::at(&stream.data, interval.start);
            let mut ended = 0;
            // Three loops, so that the one that mispredicts has the least to wait for afterwards.
            for first in interval.mcus.clone().step_by(CHUNK) {
                let changes = &mut changes[..CHUNK.min(interval.mcus.end - first)];
                let groups = coefficients.values[plane.at(first)..].as_chunks_mut().0;
                for (changes, group) in changes.chunks_mut(per_mask).zip(&*groups) {
                    let nonzero = masks.magnitude_has(group, u16::MAX);
                    for (block, change) in changes.iter_mut().enumerate() {
                        change.known = nonzero >> (block * stride) & band;
                    }
                }
                for change in &mut *changes {
                    change.read(masks, &mut bits, band, &mut ended, lookup, entries)?;
                }
                for (changes, group) in changes.chunks(per_mask).zip(groups) {
                    let (mut grow, mut down) = (0, 0);
                    for (block, &Change { known, corrections, new, positive }) in
                        changes.iter().enumerate()
                    {
                        // The first bit read belongs to the lowest coefficient.
                        let in_order = corrections.reverse_bits() >> 1 >> (63 - known.count_ones());
                        grow |= (masks.deposit(in_order, known) | new) << (block * stride);
                        down |= (new & !positive) << (block * stride);
                    }
                    masks.grow(group, grow, down, step);
                }
            }
            interval.end.check(&stream.data, bits.position())?;
        }
        Ok(())
    }
}

const CHUNK: usize = 32;

/// What a scan says of one block.
#[derive(Clone, Copy, Default)]
struct Change {
    /// Coefficients of the band that were nonzero already, and a correction bit for each.
    known: u64,
    corrections: u64,
    new: u64,
    positive: u64,
}

impl Change {
    /// `ended` counts the blocks that an earlier end-of-band code still covers.
    #[inline(always)]
    fn read<M: Masks>(
        &mut self,
        masks: M,
        bits: &mut Bits,
        band: u64,
        ended: &mut usize,
        lookup: Lookup,
        entries: &[i32],
    ) -> Result<(), Damaged> {
        let (mut zeros, mut k) = (band & !self.known, band.trailing_zeros());
        let (mut new, mut positive, mut corrections) = (0, 0, 0);
        let end = 64 - band.leading_zeros();
        while *ended == 0 && k < end {
            let entry = lookup.find(entries, bits.window);
            bits.refill();
            if entry.ends_band() {
                *ended = bits.ended_blocks(entry);
                break;
            }
            // An invalid code's run is too long for any block.
            let target = masks.nth_bit(zeros, entry.run());
            if target == 0 {
                return Err(Damaged);
            }
            new |= target & u64::from(entry.extra_bits()).wrapping_neg();
            positive |= target & ((bits.window << entry.code_bits()) as i64 >> 63) as u64;
            bits.skip(entry.total_bits());
            let passed = target.trailing_zeros() - (k + entry.run() as u32);
            corrections = append(bits, corrections, passed);
            zeros &= target.wrapping_neg() << 1;
            k = target.trailing_zeros() + 1;
        }
        if *ended > 0 {
            *ended -= 1;
            bits.refill();
            corrections = append(bits, corrections, (self.known >> k).count_ones());
        }
        (self.new, self.positive, self.corrections) = (new, positive, corrections);
        Ok(())
    }
}

/// Shifts `count` more bits into `corrections`. Given 39 bits, it leaves 16 for the next code.
#[inline(always)]
fn append(bits: &mut Bits, mut corrections: u64, mut count: u32) -> u64 {
    while count > 23 {
        corrections = corrections << 23 | bits.take(23);
        count -= 23;
        bits.refill();
    }
    corrections << count | bits.take(count)
}
