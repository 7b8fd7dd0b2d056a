//! Which scans and restart intervals a request needs, and the room that they take.

use std::ops::Range;

use crate::syntax::{Scan, Stream};

/// What a caller wants of one component.
#[derive(Debug, Clone, Default)]
pub(crate) struct Want {
    pub columns: Range<usize>,
    pub rows: Range<usize>,
    /// The last coefficient that matters, in zig-zag order.
    pub last: u8,
    /// The fewest coefficients to keep room for in each block.
    pub min_stride: usize,
}

/// What has to be decoded of one component to give that.
#[derive(Debug, Clone, Default)]
pub(super) struct Need {
    /// Blocks that get written.
    pub held: Range<usize>,
    /// Blocks that get read, by the caller or by a refining scan.
    pub valid: Range<usize>,
    pub stride: usize,
    /// Whether a scan refines AC coefficients, and so depends on every block before it.
    pub refined: bool,
}

/// Fills `mcus` with the MCUs to decode in each scan, from the start of a restart interval.
pub(super) fn plan(stream: &Stream, wants: &[Want], mcus: &mut Vec<Range<usize>>) -> [Need; 4] {
    let frame = &stream.frame;
    let mut needs: [Need; 4] = Default::default();
    let mut lasts = [0; 4];
    for (c, want) in wants.iter().enumerate() {
        let across = frame.components[c].blocks[0];
        let blocks = want.rows.start * across + want.columns.start
            ..(want.rows.end - 1) * across + want.columns.end;
        needs[c] =
            Need { held: blocks.clone(), valid: blocks, stride: want.min_stride, refined: false };
        lasts[c] = want.last;
    }
    mcus.clear();
    mcus.resize(stream.scans.len(), 0..0);
    // Backwards, since a refining scan widens what the scans before it must give.
    for (scan, mcus) in stream.scans.iter().zip(mcus).rev() {
        let (spec, c) = (&scan.spec, scan.spec.component());
        if spec.ss == 0 && !spec.is_first_band() {
            *mcus = interleaved_mcus(stream, scan, wants);
        } else if spec.ss <= lasts[c] {
            let need = &mut needs[c];
            *mcus = need.valid.start / scan.interval * scan.interval..need.valid.end;
            need.held.start = need.held.start.min(mcus.start);
            if spec.refines_ac() {
                need.valid.start = mcus.start;

                need.refined = true;
                lasts[c] = lasts[c].max(spec.se);
            }
        } else {
            continue;
        }
        for c in spec.indices() {
            needs[c].stride = needs[c].stride.max((usize::from(spec.se) + 1).next_power_of_two());
        }
    }
    needs
}

fn interleaved_mcus(stream: &Stream, scan: &Scan, wants: &[Want]) -> Range<usize> {
    let across = stream.frame.mcus(&scan.spec)[0];
    let (mut start, mut end) = (scan.mcus, 0);
    for c in scan.spec.indices() {
        let ([wide, high], want) = (stream.frame.mcu_blocks(&scan.spec, c), &wants[c]);
        start = start.min(want.rows.start / high * across + want.columns.start / wide);
        end = end.max((want.rows.end - 1) / high * across + want.columns.end.div_ceil(wide));
    }
    start / scan.interval * scan.interval..end
}

impl Want {
    /// Whether any of `blocks` lies in the wanted columns of a plane `across` blocks wide.
    pub(super) fn touches(&self, blocks: &Range<usize>, across: usize) -> bool {
        let start = blocks.start % across;
        let next = if start < self.columns.end { 0 } else { across };
        start + blocks.len() > next + self.columns.start
    }
}
