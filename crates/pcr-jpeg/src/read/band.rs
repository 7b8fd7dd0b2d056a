//! First passes over a band of one component, one restart interval at a time.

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

    /// Decodes what is left of the interval.
    #[inline(always)]
    pub fn finish(&self, data: &[u8], entries: &[i32], values: &mut [i16]) -> Result<(), Damaged> {
        let mut bits = Bits::at(data, self.position as usize);
        let within = (1 << self.stride_log2) - 1;
        let mut cursor = self.cursor;
        while cursor < self.end {
            let entry = self.lookup.find(entries, bits.window);
            bits.refill();
            if entry.ends_band() {
                let blocks = bits.ended_blocks(entry) as i32;
                cursor = (cursor & !within) + (blocks << self.stride_log2) + self.first;
                continue;
            }
            let at = cursor + entry.run() as i32;
            if at > cursor | within {
                return Err(Damaged);
            }
            values[(at - self.bias) as usize] = (bits.value(entry) << self.al) as i16;
            cursor = (at + 1).max((at + 1) & !within | self.first);
        }
        self.limit.check(data, bits.position())
    }
}
