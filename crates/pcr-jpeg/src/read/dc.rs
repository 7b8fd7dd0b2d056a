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

/// The blocks whose bits one window holds.
const CHUNK: usize = 48;

/// Adds the bits of refining `scans` to the blocks of `wanted` that lie in `window`.
#[inline(always)]
pub(super) fn refine<'a>(
    stream: &Stream,
    scans: impl Iterator<Item = &'a Scan> + Clone,
    (wanted, window): (&[Span], &Span),
    plane: &Plane,
    values: &mut [i16],
) -> Result<(), Damaged> {
    for span in clip(wanted, window) {
        for start in span.clone().step_by(CHUNK) {
            let (blocks, mut low) = (start..span.end.min(start + CHUNK), [0; CHUNK]);
            for scan in scans.clone() {
                let (bits, step) = (bits_of(stream, scan, blocks.clone())?, 1 << scan.spec.al);
                // In sixteens, which the compiler makes into vectors.
                for (group, low) in low.as_chunks_mut::<16>().0.iter_mut().enumerate() {
                    let bits = (bits >> (48 - 16 * group)) as u16;
                    for at in 0..16 {
                        low[at] |= if bits & 0x8000 >> at == 0 { 0 } else { step };
                    }
                }
            }
            let mut at = plane.at(start);
            for low in &low[..blocks.len()] {
                values[at] |= low;
                at += plane.stride;
            }
        }
    }
    Ok(())
}

/// A refining scan's bit for each of `blocks`, from the top down.
#[inline(always)]
fn bits_of(stream: &Stream, scan: &Scan, blocks: Span) -> Result<u64, Damaged> {
    let mut bits = 0;
    for interval in intervals(stream, scan, blocks.clone()) {
        interval.end.check(&stream.data, interval.start + interval.mcus.len())?;
        // Each block has one bit, so those that are not wanted can be jumped over.
        let first = interval.mcus.start.max(blocks.start);
        let window = Bits::at(&stream.data, interval.start + (first - interval.mcus.start)).window;
        bits |= (window & !(u64::MAX >> (interval.mcus.end - first))) >> (first - blocks.start);
    }
    Ok(bits)
}
