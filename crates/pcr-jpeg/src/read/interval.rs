//! Restart intervals, and whether decoding one ended where it should.

use std::ops::Range;

use super::Damaged;
use crate::syntax::{Scan, Stream};

/// Some writers leave a few bytes before a marker. Many more mean that the codes were misread.
const MAX_STRAY_BYTES: usize = 64;

/// One restart interval of a scan, or the start of one.
pub(super) struct Interval {
    pub mcus: Range<usize>,
    pub start: usize,
    pub end: IntervalEnd,
}

/// Where an interval's bits end, and what may be left of them after its last MCU.
#[derive(Debug, Clone, Copy)]
pub(super) struct IntervalEnd {
    pub position: u32,
    leftover: Leftover,
}

#[derive(Debug, Clone, Copy)]
enum Leftover {
    /// Decoding stops before the interval does.
    Anything,
    StrayBytesOrFiller,
    /// The file has no EOI, so bytes that are left over may be what replaced its end.
    Nothing,
}

impl IntervalEnd {
    #[inline]
    pub fn check(self, data: &[u8], reached: usize) -> Result<(), Damaged> {
        let unread = data.get(reached.div_ceil(8)..self.position as usize / 8).ok_or(Damaged)?;
        let fine = match self.leftover {
            Leftover::Anything => true,
            Leftover::StrayBytesOrFiller => {
                unread.len() <= MAX_STRAY_BYTES || unread.iter().all(|&byte| byte == unread[0])
            }
            Leftover::Nothing => unread.is_empty(),
        };
        if fine { Ok(()) } else { Err(Damaged) }
    }
}

/// Cuts `mcus`, which starts where a restart interval does, into its intervals.
#[inline(always)]
pub(super) fn intervals<'a>(
    stream: &'a Stream,
    scan: &'a Scan,
    mcus: Range<usize>,
) -> impl Iterator<Item = Interval> + 'a {
    (mcus.start / scan.interval..mcus.end.div_ceil(scan.interval)).map(move |index| {
        let (bits, last) = (stream.bits(scan, index), scan.mcus.min((index + 1) * scan.interval));
        let leftover = match (mcus.end < last, stream.has_eoi) {
            (true, _) => Leftover::Anything,
            (false, true) => Leftover::StrayBytesOrFiller,
            (false, false) => Leftover::Nothing,
        };
        let end = IntervalEnd { position: bits.end as u32, leftover };
        Interval { mcus: index * scan.interval..mcus.end.min(last), start: bits.start, end }
    })
}
