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
    Padding,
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
            Leftover::Padding => unread.is_empty() || is_padding(data, reached, unread),
        };
        if fine { Ok(()) } else { Err(Damaged) }
    }
}

/// Whether `unread` merely pads a whole image that ends at bit `reached`: it is zeros or 0xFF
/// bytes, perhaps after the first half of EOI, and decoding stopped where they start.
///
/// A cut file that was filled up also decodes to its end, but only by taking filler for data. A
/// whole image whose own last byte equals the filler cannot be told from that, and is refused too.
#[cold]
fn is_padding(data: &[u8], reached: usize, unread: &[u8]) -> bool {
    let [.., filler @ (0 | 0xFF)] = *unread else { return false };
    data[..reached.div_ceil(8)].last() != Some(&filler)
        && unread.strip_prefix(&[0xFF]).unwrap_or(unread).iter().all(|&byte| byte == filler)
}

/// The restart intervals that `mcus` touches, each from its start and at most to the end of `mcus`.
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
            (false, false) => Leftover::Padding,
        };
        let end = IntervalEnd { position: bits.end as u32, leftover };
        Interval { mcus: index * scan.interval..mcus.end.min(last), start: bits.start, end }
    })
}
