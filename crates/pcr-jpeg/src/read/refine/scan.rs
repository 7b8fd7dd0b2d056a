//! One refining scan over a strip, with several restart intervals decoded in turn.
//!
//! Each code waits some twenty cycles for the one before it. Lanes that take turns fill that
//! time, and since a step has no branch that depends on the data, none of it is thrown away.

use std::hint::black_box;

use pcr_simd::{Kernel, Masks, Plain, Simd};

use super::blocks::{Blocks, STRIP_BLOCKS, Strip};
use super::codes::Codes;
use super::lane::{Lane, Source};
use super::position::DATA_BYTES;
use crate::huffman::Table;
use crate::read::Damaged;
use crate::read::interval::IntervalEnd;
use crate::syntax::ScanSpec;

const LANES: usize = 4;

/// The part of one restart interval that lies in the strip.
#[derive(Debug, Clone, Copy)]
pub(super) struct Job {
    pub lane: Lane,
    pub limit: IntervalEnd,
    /// How many bits later its data lies in the strip's copy than in the stream.
    moved: i64,
}

/// No block takes more of a refining scan: 63 codes of 16 bits with their signs.
const MAX_BLOCK_BYTES: usize = 136;
/// Data is copied in whole vectors.
const COPY_STEP: usize = 32;
const _: () = assert!(STRIP_BLOCKS * (MAX_BLOCK_BYTES + COPY_STEP) <= DATA_BYTES);

impl Job {
    pub fn new(lane: Lane, limit: IntervalEnd) -> Self {
        Self { lane, limit, moved: 0 }
    }

    /// Copies its data to byte `to` of the strip's, and gives the number of bytes.
    ///
    /// Damage can lead a lane past them, into stale bytes. It then ends past its limit too.
    #[inline(always)]
    fn copy(&mut self, data: &[u8], blocks: &mut Blocks, to: usize) -> usize {
        let first = self.lane.position.bit() / 8;
        let most = (self.lane.end - self.lane.block) * MAX_BLOCK_BYTES + 1;
        let len = most.min(self.limit.position as usize / 8 - first).next_multiple_of(COPY_STEP);
        for (to, from) in blocks.data[to..to + len].iter_mut().zip(&data[first..]) {
            *to = from.reverse_bits();
        }
        self.moved = 8 * (to as i64 - first as i64);
        len
    }
}

/// Takes each job's lane to its end, and records the scan's bits in the strip.
pub(super) struct DecodeScan<'a> {
    pub jobs: &'a mut [Job],
    pub data: &'a [u8],
    pub table: &'a Table,
    pub spec: &'a ScanSpec,
    pub strip: &'a mut Strip,
}

impl Kernel for DecodeScan<'_> {
    type Output = Result<(), Damaged>;

    #[inline(always)]
    fn plain(self) -> Self::Output {
        self.run::<Plain, false>(Plain)
    }

    #[inline(always)]
    fn vector<S: Simd>(self, simd: S) -> Self::Output {
        if simd.has_fast_deposit() { self.run::<S, true>(simd) } else { self.run::<S, false>(simd) }
    }
}

impl DecodeScan<'_> {
    #[inline(always)]
    fn run<M: Masks, const DEPOSITS: bool>(self, masks: M) -> Result<(), Damaged> {
        let Self { jobs, data, table, spec, strip } = self;
        let source = Source { codes: &Codes::new(table), band: spec.band() };
        // The first `busy` lanes are at work.
        let (mut lanes, mut busy) = ([Lane::default(); LANES], 0);
        let (mut waiting, mut filled) = (0..jobs.len(), 0);
        loop {
            let mut blocks = strip.blocks();
            for next in waiting.by_ref().take(LANES - busy) {
                filled += jobs[next].copy(data, &mut blocks, filled);
                lanes[busy] = Lane { job: next, ..jobs[next].lane };
                lanes[busy].position.0 += jobs[next].moved;
                busy += 1;
            }
            let stopped = match busy {
                0 => return Ok(()),
                1 => take_turns::<M, DEPOSITS, 1>(masks, source, &mut lanes, &mut blocks),
                2 => take_turns::<M, DEPOSITS, 2>(masks, source, &mut lanes, &mut blocks),
                3 => take_turns::<M, DEPOSITS, 3>(masks, source, &mut lanes, &mut blocks),
                _ => take_turns::<M, DEPOSITS, LANES>(masks, source, &mut lanes, &mut blocks),
            };
            let lane = &mut lanes[stopped];
            if lane.block < lane.end {
                lane.plain_step::<DEPOSITS>(source.band, table, strip.blocks())?;
                continue;
            }
            let job = &mut jobs[lane.job];
            strip.record::<DEPOSITS>(job.lane.block..lane.end, spec);
            lane.position.0 -= job.moved;
            job.lane = *lane;
            busy -= 1;
            lanes[stopped] = lanes[busy];
        }
    }
}

/// Steps the first `N` lanes in turn until one stops, and gives its index.
#[inline(always)]
fn take_turns<M: Masks, const DEPOSITS: bool, const N: usize>(
    masks: M,
    source: Source,
    lanes: &mut [Lane; LANES],
    blocks: &mut Blocks,
) -> usize {
    // Copies, and steps that are written out, so that the lanes stay in registers.
    // Without `black_box`, each index would be set before its test and take a register too.
    let [mut a, mut b, mut c, mut d] = lanes.map(Lane::bounded);
    let stopped = loop {
        if a.step::<M, DEPOSITS>(masks, source, blocks).is_none() {
            break black_box(0);
        } else if N > 1 && b.step::<M, DEPOSITS>(masks, source, blocks).is_none() {
            break black_box(1);
        } else if N > 2 && c.step::<M, DEPOSITS>(masks, source, blocks).is_none() {
            break black_box(2);
        } else if N > 3 && d.step::<M, DEPOSITS>(masks, source, blocks).is_none() {
            break black_box(3);
        }
    };
    *lanes = [a, b, c, d];
    stopped
}
