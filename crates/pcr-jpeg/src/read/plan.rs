//! Which scans and restart intervals a request needs, and the room that they take.

use std::ops::Range;

use crate::syntax::{Scan, Stream};

/// What a caller wants of one component.
#[derive(Debug, Clone, Default)]
pub(crate) struct Request {
    pub columns: Range<usize>,
    pub rows: Range<usize>,
    /// The last coefficient that matters, in zig-zag order.
    pub last: u8,
    /// The fewest coefficients to keep room for in each block.
    pub min_stride: usize,
}

/// What has to be decoded of one component to give that.
#[derive(Debug, Clone, Default)]
pub(super) struct Extent {
    /// Blocks that get written.
    pub held: Range<usize>,
    /// Blocks that get read, by the caller or by a refining scan.
    pub valid: Range<usize>,
    pub stride: usize,
    /// Whether a scan refines AC coefficients, and so depends on every block before it.
    pub refined: bool,
}

/// Fills `mcus` with the MCUs to decode in each scan, from the start of a restart interval.
/// Components that have no request are skipped, and must share no scan with those that have one.
pub(super) fn plan(
    stream: &Stream,
    requests: &[Request],
    mcus: &mut Vec<Range<usize>>,
) -> [Extent; 4] {
    let frame = &stream.frame;
    let mut extents: [Extent; 4] = Default::default();
    let mut lasts = [0; 4];
    for (c, request) in requests.iter().enumerate() {
        let across = frame.components[c].blocks[0];
        let blocks = request.rows.start * across + request.columns.start
            ..(request.rows.end - 1) * across + request.columns.end;
        extents[c] = Extent {
            held: blocks.clone(),
            valid: blocks,
            stride: request.min_stride,
            refined: false,
        };
        lasts[c] = request.last;
    }
    mcus.clear();
    mcus.resize(stream.scans.len(), 0..0);
    // Backwards, since a refining scan widens what the scans before it must give.
    for (scan, mcus) in stream.scans.iter().zip(mcus).rev() {
        let (spec, c) = (&scan.spec, scan.spec.component());
        if c >= requests.len() {
            continue;
        } else if spec.ss == 0 && !spec.is_first_band() {
            *mcus = interleaved_mcus(stream, scan, requests);
        } else if spec.ss <= lasts[c] {
            let extent = &mut extents[c];
            *mcus = extent.valid.start / scan.interval * scan.interval..extent.valid.end;
            extent.held.start = extent.held.start.min(mcus.start);
            if spec.refines_ac() {
                extent.valid.start = mcus.start;

                extent.refined = true;
                lasts[c] = lasts[c].max(spec.se);
            }
        } else {
            continue;
        }
        for c in spec.indices() {
            extents[c].stride =
                extents[c].stride.max((usize::from(spec.se) + 1).next_power_of_two());
        }
    }
    extents
}

fn interleaved_mcus(stream: &Stream, scan: &Scan, requests: &[Request]) -> Range<usize> {
    let across = stream.frame.mcus(&scan.spec)[0];
    let (mut start, mut end) = (scan.mcus, 0);
    for c in scan.spec.indices() {
        let ([wide, high], request) = (stream.frame.mcu_blocks(&scan.spec, c), &requests[c]);
        start = start.min(request.rows.start / high * across + request.columns.start / wide);
        end = end.max((request.rows.end - 1) / high * across + request.columns.end.div_ceil(wide));
    }
    start / scan.interval * scan.interval..end
}

impl Request {
    /// Whether any of `blocks` lies in the wanted columns of a plane `across` blocks wide.
    pub(super) fn touches(&self, blocks: &Range<usize>, across: usize) -> bool {
        let start = blocks.start % across;
        let next = if start < self.columns.end { 0 } else { across };
        start + blocks.len() > next + self.columns.start
    }
}
