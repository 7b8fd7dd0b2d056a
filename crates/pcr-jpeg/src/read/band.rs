//! First passes over a band of one component, one restart interval at a time.

use std::cell::Cell;

use super::bits::Bits;
use super::interval::IntervalEnd;
use super::{Damaged, Interval};
use crate::coefficients::Plane;
use crate::huffman::Lookup;
use crate::syntax::ScanSpec;

/// All that it takes to decode one restart interval, from wherever it has got to.
///
/// `cursor` is the next coefficient's index plus `bias`, which puts the band's end at the end of
/// a block. Leaving the band is then a carry into the next block.
#[derive(Debug, Clone, Copy)]
pub(super) struct BandJob {
    pub position: u32,
    pub limit: IntervalEnd,
    pub cursor: i32,
    pub end: i32,
    pub bias: i32,
    /// Where in a block the cursor starts.
    pub first: i32,
    pub stride_log2: i32,
    pub al: i32,
    pub lookup: Lookup,
}

impl BandJob {
    pub fn new(spec: &ScanSpec, lookup: Lookup, plane: &Plane, interval: &Interval) -> Self {
        let bias = plane.stride as i32 - 1 - i32::from(spec.se);
        let first = bias + i32::from(spec.ss);
        Self {
            position: interval.start as u32,
            limit: interval.end,
            cursor: plane.at(interval.mcus.start) as i32 + first,
            end: plane.at(interval.mcus.end) as i32,
            bias,
            first,
            stride_log2: plane.stride.trailing_zeros() as i32,
            al: i32::from(spec.al),
            lookup,
        }
    }

    pub fn is_dc(&self) -> bool {
        self.first == self.bias
    }

    /// An upper bound, since decoding may stop before the interval does.
    pub fn bits_left(&self) -> u32 {
        self.limit.position.saturating_sub(self.position)
    }

    /// Decodes one code at `cursor`, and gives the next cursor.
    #[inline(always)]
    pub fn step(
        &self,
        bits: &mut Bits,
        cursor: i32,
        entries: &[i32],
        values: &[Cell<i16>],
    ) -> Result<i32, Damaged> {
        let within = (1 << self.stride_log2) - 1;
        let entry = self.lookup.find(entries, bits.window);
        bits.refill();
        if entry.ends_band() {
            let blocks = bits.ended_blocks(entry) as i32;
            return Ok((cursor & !within) + (blocks << self.stride_log2) + self.first);
        }
        let at = cursor + entry.run() as i32;
        if at > cursor | within {
            return Err(Damaged);
        }
        values[(at - self.bias) as usize].set((bits.value(entry) << self.al) as i16);
        Ok((at + 1).max((at + 1) & !within | self.first))
    }

    /// Decodes what is left of the interval.
    #[inline(always)]
    pub fn finish(
        &self,
        data: &[u8],
        entries: &[i32],
        values: &[Cell<i16>],
    ) -> Result<(), Damaged> {
        let (mut bits, mut cursor) = (Bits::at(data, self.position as usize), self.cursor);
        while cursor < self.end {
            cursor = self.step(&mut bits, cursor, entries, values)?;
        }
        self.limit.check(data, bits.position())
    }
}
