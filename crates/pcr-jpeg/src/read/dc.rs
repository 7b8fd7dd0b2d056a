//! DC scans of a single component, whose blocks lie in coding order.

use std::ops::Range;

use super::band::BandJob;
use super::bits::Bits;
use super::{Damaged, intervals};
use crate::coefficients::Coefficients;
use crate::syntax::{Scan, Stream};

/// A first pass is decoded like any band, which leaves differences. This adds them up.
pub(super) fn accumulate(job: &BandJob, values: &mut [i16]) {
    let mut sum = 0i16;
    let blocks = &mut values[(job.cursor - job.bias) as usize..job.end as usize];
    for block in blocks.chunks_exact_mut(1 << job.stride_log2) {
        sum = sum.wrapping_add(block[0]);
        block[0] = sum;
    }
}

pub(super) fn refine(
    stream: &Stream,
    scan: &Scan,
    blocks: Range<usize>,
    coefficients: &mut Coefficients,
) -> Result<(), Damaged> {
    const CHUNK: usize = 48;
    let plane = &coefficients.planes[scan.spec.component()];
    for interval in intervals(stream, scan, blocks) {
        interval.end.check(&stream.data, interval.start + interval.mcus.len())?;
        // Each block has one bit, so those before the plane's first can be jumped over.
        let first = interval.mcus.start.max(plane.blocks.start);
        let mut position = interval.start + (first - interval.mcus.start);
        let values = &mut coefficients.values[plane.span(first..interval.mcus.end)];
        for chunk in values.chunks_mut(CHUNK * plane.stride) {
            let mut window = Bits::at(&stream.data, position).window;
            for block in chunk.chunks_exact_mut(plane.stride) {
                block[0] |= ((window >> 63) as i16) << scan.spec.al;
                window <<= 1;
            }
            position += CHUNK;
        }
    }
    Ok(())
}
