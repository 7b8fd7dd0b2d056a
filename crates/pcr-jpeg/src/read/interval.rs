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
    pub end: End,
}

/// Where an interval's bits end, and what may be left of them after its last MCU.
#[derive(Debug, Clone, Copy)]
pub(super) struct End {
    pub position: u32,
    spare: Spare,
}

#[derive(Debug, Clone, Copy)]
enum Spare {
    /// Decoding stops before the interval does.
    Anything,
    StrayBytesOrFiller,
    /// The file has no EOI, so bytes that are left over may be what replaced its end.
    Nothing,
}

impl End {
    #[inline]
    pub fn check(self, data: &[u8], reached: usize) -> Result<(), Damaged> {
        let unread = data.get(reached.div_ceil(8)..self.position as usize / 8).ok_or(Damaged)?;
        let fine = match self.spare {
            Spare::Anything => true,
            Spare::StrayBytesOrFiller => {
                unread.len() <= MAX_STRAY_BYTES || unread.iter().all(|&byte| byte == unread[0])
            }
            Spare::Nothing => unread.is_empty(),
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
        let spare = match (mcus.end < last, stream.has_eoi) {
            (true, _) => Spare::Anything,
            (false, true) => Spare::StrayBytesOrFiller,
            (false, false) => Spare::Nothing,
        };
        let end = End { position: bits.end as u32, spare };
        Interval { mcus: index * scan.interval..mcus.end.min(last), start: bits.start, end }
    })
}
