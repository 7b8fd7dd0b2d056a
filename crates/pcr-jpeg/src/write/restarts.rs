//! How often a scan restarts.
//!
//! Restart intervals let a crop skip data, and give the decoder's lanes independent work. Each
//! costs under three bytes, so they are sized by content: equal work, and a bounded overhead.

use crate::coefficients::Coefficients;
use crate::syntax::ScanSpec;

const MAX_CODES_PER_INTERVAL: usize = 1600;
/// Past this many, intervals grow longer instead.
const PLENTY_OF_INTERVALS: usize = 256;
const SAMPLED_BLOCKS: usize = 97;
/// Less than this, and skipping saves no time worth the bytes.
const MIN_INTERVALS: usize = 4;
/// Rounded to rows, this still fits the 16 bits of a DRI marker.
const MAX_MCUS: usize = u16::MAX as usize * 5 / 7;

/// How many restart markers a scan gets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Restarts {
    None,
    /// For fewer bytes, at a few percent of the decoding time.
    Few,
    Many,
}

/// MCUs per restart interval, in a scan of so many across and down; all of them for none.
pub(super) fn interval(
    coefficients: &Coefficients,
    spec: &ScanSpec,
    [across, down]: [usize; 2],
    restarts: Restarts,
) -> usize {
    let mcus = across * down;
    let min_codes = match restarts {
        Restarts::None => return mcus,
        // A refining scan's intervals also decide what the scans before it must give.
        Restarts::Few if spec.ah > 0 => 500,
        Restarts::Few => 1000,
        Restarts::Many => 400,
    };
    let codes: usize = spec.indices().map(|c| estimate_codes(coefficients.blocks(c), spec)).sum();
    let per_interval = (codes / PLENTY_OF_INTERVALS).clamp(min_codes, MAX_CODES_PER_INTERVAL);
    let intervals = codes / per_interval;
    if intervals < MIN_INTERVALS || (spec.is_sequential() && mcus < 256) {
        return mcus;
    }
    in_rows(mcus.div_ceil(intervals).min(MAX_MCUS), across)
}

/// The length nearest to `mcus` that is a row times a power of two, rounded up to whole MCUs.
///
/// The intervals of a component's scans then start together, and with a row. A crop decodes each
/// only as far as its own right edge, and no scan needs blocks that the others can skip.
fn in_rows(mcus: usize, row: usize) -> usize {
    // Rounding down from 1.4 times as much gives the nearest by ratio.
    let most = mcus * 7 / 5;
    match most / row {
        // Few crops start in the second half of a row, so halves would only cost bytes and time.
        0 if 2 * most >= row => row,
        0 => row.div_ceil(row.div_ceil(most).next_power_of_two()),
        rows => row << rows.ilog2(),
    }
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
        // A refining scan is read block by block, even where one code ends the band of many.
        codes += count + usize::from(count > 0 || spec.ah > 0);
    }
    codes * step
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_are_a_row_times_a_power_of_two() {
        let lengths = [1, 12, 20, 31, 44, 46, 63, 89, 91, 300].map(|mcus| in_rows(mcus, 63));
        assert_eq!(lengths, [1, 16, 16, 63, 63, 63, 63, 63, 126, 252]);
        for row in [1, 3, 1023, 8192] {
            assert!(in_rows(MAX_MCUS, row) <= u16::MAX.into());
        }
    }
}
