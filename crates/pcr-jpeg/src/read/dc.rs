//! DC scans of a single component, whose blocks lie in coding order.

use super::band::BandJob;
use super::bits::Bits;
use super::plan::{Span, clip};
use super::{Damaged, intervals};
use crate::coefficients::Plane;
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

/// Adds a refining scan's bit to the blocks of `wanted` that lie in `window`.
pub(super) fn refine(
    stream: &Stream,
    scan: &Scan,
    (wanted, window): (&[Span], &Span),
    plane: &Plane,
    values: &mut [i16],
) -> Result<(), Damaged> {
    const CHUNK: usize = 48;
    for span in clip(wanted, window) {
        for interval in intervals(stream, scan, span.clone()) {
            interval.end.check(&stream.data, interval.start + interval.mcus.len())?;
            // Each block has one bit, so those that are not wanted can be jumped over.
            let first = interval.mcus.start.max(span.start);
            let mut position = interval.start + (first - interval.mcus.start);
            let values = &mut values[plane.span(first..interval.mcus.end)];
            for chunk in values.chunks_mut(CHUNK * plane.stride) {
                let mut bits = Bits::at(&stream.data, position).window;
                for block in chunk.chunks_exact_mut(plane.stride) {
                    block[0] |= ((bits >> 63) as i16) << scan.spec.al;
                    bits <<= 1;
                }
                position += CHUNK;
            }
        }
    }
    Ok(())
}
