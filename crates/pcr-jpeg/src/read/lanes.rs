//! First passes decoded side by side: one restart interval in each vector lane.
//!
//! Lanes carry their own table and band, so intervals of every scan and component share the
//! vectors. A lane that finishes takes the next interval, longest first.
//!
//! A round first looks up several codes in every lane, and then works out what they mean. Only
//! the first part has to wait for gathers.

use std::cell::Cell;
use std::ops::Range;

use pcr_simd::Simd;

use super::Damaged;
use super::band::BandJob;
use crate::coefficients::Coefficients;
use crate::huffman::SHORT_BITS;

const LANES: usize = 32;
/// Codes tried per load of bits. A lane that runs out of bits waits for the next round.
const STEPS: usize = 8;
/// What a 64-bit load at a byte boundary is sure to hold.
const ROUND_BITS: i32 = 57;
/// With fewer busy lanes than this, plain code is faster.
const MIN_BUSY: u32 = 8;

type Row = [i32; LANES];

/// The fields of [`BandJob`], a lane each.
#[derive(Default)]
#[repr(align(64))]
struct Lanes {
    position: Row,
    cursor: Row,
    end: Row,
    bias: Row,
    first: Row,
    stride_log2: Row,
    within: Row,
    al: Row,
    short: Row,
    long: Row,
    job: [usize; LANES],
}

/// A round's coefficients. Plain stores place them faster than a scatter instruction does.
#[derive(Default)]
#[repr(align(64))]
struct Found {
    places: [Row; STEPS],
    values: [Row; STEPS],
}

impl Found {
    #[inline(always)]
    fn place(&self, step: usize, lanes: Range<usize>, values: &[Cell<i16>]) {
        for lane in lanes {
            values[self.places[step][lane] as u32 as usize].set(self.values[step][lane] as i16);
        }
    }
}

impl Lanes {
    #[inline(always)]
    fn start(&mut self, lane: usize, index: usize, job: &BandJob) {
        self.job[lane] = index;
        self.position[lane] = job.position as i32;
        self.cursor[lane] = job.cursor;
        self.end[lane] = job.end;
        self.bias[lane] = job.bias;
        self.first[lane] = job.first;
        self.stride_log2[lane] = job.stride_log2;
        self.within[lane] = (1 << job.stride_log2) - 1;
        self.al[lane] = job.al;
        self.short[lane] = job.lookup.short;
        self.long[lane] = job.lookup.long;
    }
}

/// Needs vectors of at least 32 bytes.
#[inline(always)]
pub(super) fn decode<S: Simd>(
    s: S,
    jobs: &[BandJob],
    order: &mut Vec<u64>,
    data: &[u8],
    entries: &[i32],
    values: &[Cell<i16>],
) -> Result<(), Damaged> {
    order.clear();
    order.extend(
        (0..)
            .zip(jobs)
            .map(|(index, job)| u64::from(job.limit.position - job.position) << 32 | index),
    );
    order.sort_unstable();

    let (mut lanes, mut found) = (Lanes::default(), Found::default());
    let (mut codes, mut busy) = (Codes::default(), 0u32);
    loop {
        while busy != u32::MAX {
            let Some(next) = order.pop() else { break };
            let (lane, index) = (busy.trailing_ones() as usize, next as u32 as usize);
            lanes.start(lane, index, &jobs[index]);
            busy |= 1 << lane;
        }
        if busy.count_ones() < MIN_BUSY {
            break;
        }
        read_codes(s, &lanes, data, entries, &mut codes);
        let unfinished = apply_codes(s, &mut lanes, &codes, &mut found, values)?;
        while busy != unfinished {
            let lane = (busy ^ unfinished).trailing_zeros() as usize;
            jobs[lanes.job[lane]].limit.check(data, lanes.position[lane] as u32 as usize)?;
            busy ^= 1 << lane;
        }
    }
    for step in 0..STEPS {
        found.place(step, 0..LANES, values);
    }
    for lane in 0..LANES {
        if busy >> lane & 1 == 1 {
            let (position, cursor) = (lanes.position[lane] as u32, lanes.cursor[lane]);
            BandJob { position, cursor, ..jobs[lanes.job[lane]] }.finish(data, entries, values)?;
        }
    }
    Ok(())
}

/// A round's codes. Those past a lane's bits or past the end of its interval are nonsense.
#[derive(Default)]
#[repr(align(64))]
struct Codes {
    entries: [Row; STEPS],
    /// The 32 bits from the start of each.
    bits: [Row; STEPS],
}

/// Looks up the next [`STEPS`] codes of every lane.
#[inline(always)]
fn read_codes<S: Simd>(s: S, lanes: &Lanes, data: &[u8], entries: &[i32], codes: &mut Codes) {
    let width = S::BYTES / 4;
    let mut windows = [[s.splat32(0); 2]; 4];
    for v in 0..LANES / width {
        let position = s.load(&lanes.position[v * width..]);
        let words = s.gather_words(data, s.shr32(position, 3));
        windows[v] = skip(s, words, s.and(position, s.splat32(7)));
    }
    for step in 0..STEPS {
        // The vectors take turns, so that their gathers overlap.
        for v in 0..LANES / width {
            let (at, bits) = (v * width, windows[v][0]);
            let short = s.add32(s.shr32(bits, 32 - SHORT_BITS as i32), s.load(&lanes.short[at..]));
            let long = s.add32(s.shr32(bits, 16), s.load(&lanes.long[at..]));
            let entry = s.gather32(entries, s.max32(short, long));
            s.store(&mut codes.entries[step][at..], entry);
            s.store(&mut codes.bits[step][at..], bits);
            windows[v] = skip(s, windows[v], s.and(entry, s.splat32(0xFF)));
        }
    }
}

/// Drops up to 32 bits from the top of 64.
#[inline(always)]
fn skip<S: Simd>(s: S, [high, low]: [S::V; 2], bits: S::V) -> [S::V; 2] {
    let carried = s.shr32_each(low, s.sub32(s.splat32(32), bits));
    [s.or(s.shl32_each(high, bits), carried), s.shl32_each(low, bits)]
}

/// Moves every lane past those of its codes that count, and gives a bit for each lane with more
/// to do. Their coefficients replace the last round's in `found`, which go to `values`.
#[inline(always)]
fn apply_codes<S: Simd>(
    s: S,
    lanes: &mut Lanes,
    codes: &Codes,
    found: &mut Found,
    values: &[Cell<i16>],
) -> Result<u32, Damaged> {
    let (zero, ones, byte) = (s.splat32(0), s.splat32(-1), s.splat32(0xFF));
    let (mut unfinished, mut strayed) = (0, zero);
    for v in 0..LANES / (S::BYTES / 4) {
        let at = v * (S::BYTES / 4);
        let (within, end) = (s.load(&lanes.within[at..]), s.load(&lanes.end[at..]));
        let (mut cursor, mut used, mut moved) = (s.load(&lanes.cursor[at..]), zero, zero);
        // Those two run on through the nonsense, and these stop before it.
        let (mut last_cursor, mut last_used) = (cursor, used);
        for step in 0..STEPS {
            // Scalar units are idle here.
            found.place(step, at..at + S::BYTES / 4, values);

            let entry = s.load(&codes.entries[step][at..]);
            used = s.add32(used, s.and(entry, byte));
            let live =
                s.both(s.greater32(end, cursor), s.greater32(s.splat32(ROUND_BITS + 1), used));

            let after_code =
                s.shl32_each(s.load(&codes.bits[step][at..]), s.and(s.shr32(entry, 8), byte));
            let dropped = s.sub32(s.splat32(32), s.and(s.shr32(entry, 16), byte));
            let (extra, largest) = (s.shr32_each(after_code, dropped), s.shr32_each(ones, dropped));
            let value = s.sub32(extra, s.and_not(s.sar32(after_code, 31), largest));
            s.store(&mut found.values[step][at..], s.shl32_each(value, s.load(&lanes.al[at..])));

            let is_value = s.greater32(entry, ones);
            let (writes, place) = (s.both(live, is_value), s.add32(cursor, s.shr32(entry, 24)));
            moved = s.or(moved, s.select32(writes, s.xor(place, cursor), zero));
            let unbiased = s.sub32(place, s.load(&lanes.bias[at..]));
            let discard = s.splat32(Coefficients::DISCARD as i32);
            s.store(&mut found.places[step][at..], s.select32(writes, unbiased, discard));

            let ended = s.shl32_each(s.add32(extra, largest), s.load(&lanes.stride_log2[at..]));
            let next =
                s.sub32(s.select32(is_value, place, s.add32(s.or(cursor, within), ended)), ones);
            cursor = s.max32(next, s.or(s.and_not(within, next), s.load(&lanes.first[at..])));
            (last_cursor, last_used) =
                (s.select32(live, cursor, last_cursor), s.select32(live, used, last_used));
        }
        let position = s.add32(s.load(&lanes.position[at..]), last_used);
        s.store(&mut lanes.position[at..], position);
        s.store(&mut lanes.cursor[at..], last_cursor);
        unfinished |= s.flag_bits(s.greater32(end, last_cursor)) << at;
        strayed = s.or(strayed, s.and_not(within, moved));
    }
    if s.is_zero(strayed) { Ok(unfinished) } else { Err(Damaged) }
}
