//! Taking the byte stuffing and the restart markers out of a scan's data.

use pcr_simd::{Kernel, Simd};

use super::Segments;
use super::marker::{RST0, RST7};
use crate::{Error, Result};

/// Appends the scan at the start of `rest` to `data`, and the offset at which each restart interval
/// ends to `ends`. Gives what follows the scan. Markers past `intervals` intervals are ignored.
pub(super) struct Unstuff<'a, 'b> {
    pub rest: &'a [u8],
    pub intervals: usize,
    pub data: &'b mut Vec<u8>,
    pub ends: &'b mut Vec<u32>,
}

/// The bytes that one mask covers.
const CHUNK: usize = 64;

impl<'a> Unstuff<'a, '_> {
    /// Goes on from marker to marker, after `restarts` restart markers.
    fn finish(self, mut restarts: usize) -> Result<&'a [u8]> {
        let Self { mut rest, intervals, data, ends } = self;
        loop {
            let mut after = Segments::new(rest);
            let Some((plain, code)) = after.advance() else {
                data.extend_from_slice(std::mem::take(&mut rest));
                break;
            };
            data.extend_from_slice(&rest[..plain + usize::from(code == 0)]);
            match code {
                0 => {}
                RST0..=RST7 if restarts + 1 < intervals => {
                    if usize::from(code - RST0) != restarts % 8 {
                        return Err(Error::Corrupt("restart markers are out of order"));
                    }
                    restarts += 1;
                    ends.push(data.len() as u32);
                }
                _ => {
                    rest = &rest[plain..];
                    break;
                }
            }
            rest = after.rest();
        }
        ends.push(data.len() as u32);
        match (restarts + 1 == intervals, rest.is_empty()) {
            (true, _) => Ok(rest),
            (false, true) => Err(Error::Truncated),
            (false, false) => Err(Error::Corrupt("a scan lacks restart markers")),
        }
    }
}

impl<'a> Kernel for Unstuff<'a, '_> {
    type Output = Result<&'a [u8]>;

    fn plain(self) -> Self::Output {
        self.finish(0)
    }

    /// Takes stuffed bytes and the expected restart markers, and leaves all else to the plain code.
    ///
    /// It always copies a whole chunk and then cuts off what was too much, since a copy of any
    /// other length would mispredict a branch.
    #[inline(always)]
    fn vector<S: Simd>(self, s: S) -> Self::Output {
        let Self { mut rest, intervals, data, ends } = self;
        let Some(&first) = rest.first() else {
            return Self { rest, intervals, data, ends }.plain();
        };
        // `data` stays one byte ahead, so that a marker at a chunk's end needs no care.
        data.push(first);
        let (mut restarts, mut is_code) = (0, false);
        while let Some(bytes) = rest.first_chunk::<{ 2 * CHUNK + 2 }>() {
            data.extend_from_slice(&bytes[1..=CHUNK]);
            let mut markers = 0;
            for at in (0..CHUNK).step_by(S::BYTES) {
                markers |= s.equal_bytes(s.load(&bytes[at..]), s.splat8(0xFF)) << at;
            }
            is_code = markers >> (CHUNK - 1) == 1;
            while markers != 0 {
                let at = markers.trailing_zeros() as usize;
                markers &= markers - 1;
                let (code, end) = (bytes[at + 1], data.len() - (CHUNK + 1 - at));
                let is_restart = (code == RST0 + restarts as u8 % 8) & (restarts + 1 < intervals);
                if u8::from(code == 0) + u8::from(is_restart) == 0 {
                    data.truncate(end);
                    return Self { rest: &rest[at..], intervals, data, ends }.finish(restarts);
                }
                restarts += usize::from(is_restart);
                ends.push(end as u32);
                ends.truncate(ends.len() - usize::from(!is_restart));
                data.truncate(end + usize::from(!is_restart));
                data.extend_from_slice(&bytes[at + 2..][..CHUNK]);
                data.truncate(data.len() - (at + 1));
            }
            rest = &rest[CHUNK..];
        }
        if is_code {
            rest = &rest[1..];
        } else {
            data.pop();
        }
        Self { rest, intervals, data, ends }.finish(restarts)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::Isa;

    /// Data, stuffed bytes and restart markers in order, with now and then any other marker.
    fn scan(parts: &[(usize, u8)]) -> Vec<u8> {
        let (mut bytes, mut restarts) = (vec![], (RST0..=RST7).cycle());
        for &(plain, kind) in parts {
            bytes.extend((0..plain * plain / 2).map(|i| (i as u8).wrapping_mul(2) ^ kind & 0xFE));
            match kind {
                0 => bytes.extend([0xFF, 0xFF, 0]),
                1 => bytes.extend([0xFF, RST0 + plain as u8]),
                2..160 => bytes.extend([0xFF, 0]),
                _ => bytes.extend([0xFF, restarts.next().unwrap()]),
            }
        }
        bytes
    }

    proptest! {
        #![proptest_config(Config {
            cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default()
        })]

        #[test]
        fn every_instruction_set_gives_the_plain_result(
            parts in prop::collection::vec((0..16usize, any::<u8>()), 0..60),
            intervals in 1..25usize,
        ) {
            let bytes = scan(&parts);
            let run = |isa: Isa| {
                let (mut data, mut ends) = (vec![7], vec![0]);
                let rest = isa.run(Unstuff { rest: &bytes, intervals, data: &mut data, ends: &mut ends });
                (rest, data, ends)
            };
            for isa in Isa::available() {
                prop_assert_eq!(run(isa), run(Isa::Portable));
            }
        }
    }
}
