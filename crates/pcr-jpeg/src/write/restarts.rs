//! How often a scan restarts.
//!
//! Restart intervals let a crop skip data, and give the decoder's lanes independent work. Each
//! costs under three bytes, so they are sized by content: equal work, and a bounded overhead.

use std::ops::Range;

use crate::coefficients::Coefficients;
use crate::syntax::ScanSpec;

const CODES_PER_INTERVAL: Range<usize> = 400..1600;
/// Past this many, intervals grow longer instead.
const PLENTY_OF_INTERVALS: usize = 256;
const SAMPLED_BLOCKS: usize = 97;
/// Less than this, and skipping saves no time worth the bytes.
const MIN_INTERVALS: usize = 4;

/// MCUs per restart interval; `mcus` for none.
pub(super) fn interval(coefficients: &Coefficients, spec: &ScanSpec, mcus: usize) -> usize {
    let codes: usize = spec.indices().map(|c| estimate_codes(coefficients.blocks(c), spec)).sum();
    let per_interval =
        (codes / PLENTY_OF_INTERVALS).clamp(CODES_PER_INTERVAL.start, CODES_PER_INTERVAL.end);
    let intervals = codes / per_interval;
    if intervals < MIN_INTERVALS || (spec.is_sequential() && mcus < 256) {
        return mcus;
    }
    mcus.div_ceil(intervals).min(usize::from(u16::MAX))
}

fn estimate_codes(blocks: &[[i16; 64]], spec: &ScanSpec) -> usize {
    if spec.se == 0 {
        // A refinement has one bit for each block, so a reader can jump anywhere in it.
        return if spec.ah == 0 { blocks.len() } else { 0 };
    }
    let step = (blocks.len() / SAMPLED_BLOCKS) | 1;
    let limit = if spec.ah == 0 { u16::MAX } else { 1 };
    let mut codes = 0;
    for block in blocks.iter().step_by(step) {
        let band = &block[usize::from(spec.ss)..=usize::from(spec.se)];
        let coded = |value: &i16| (1..=limit).contains(&(value.unsigned_abs() >> spec.al));
        let count = usize::from(band.iter().map(|value| u16::from(coded(value))).sum::<u16>());
        codes += count + usize::from(count > 0);
    }
    codes * step
}
