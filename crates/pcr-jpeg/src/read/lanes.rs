//! First passes decoded side by side: one restart interval in each vector lane.
//!
//! Lanes carry their own table and band, so intervals of every scan and component share the
//! vectors. A lane that finishes takes the next interval, longest first.

use std::cell::Cell;
use std::ops::Range;

use pcr_simd::Simd;

use super::Damaged;
use super::band::BandJob;
use crate::coefficients::Coefficients;
use crate::huffman::SHORT_BITS;

const LANES: usize = 32;
/// Codes tried per load of bits. A lane that runs out of bits waits for the next round.
const STEPS: usize = 6;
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
    let mut busy = 0u32;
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
        let unfinished = round(s, &mut lanes, &mut found, data, entries, values)?;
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

/// What changes from code to code in one vector of lanes.
#[derive(Clone, Copy)]
struct State<V> {
    /// The next 64 bits.
    high: V,
    low: V,
    used: V,
    cursor: V,
}

/// Decodes up to [`STEPS`] codes in every lane, and gives a bit for each lane with more to do.
/// What it finds replaces what `found` held, which goes to `values`.
#[inline(always)]
fn round<S: Simd>(
    s: S,
    lanes: &mut Lanes,
    found: &mut Found,
    data: &[u8],
    entries: &[i32],
    values: &[Cell<i16>],
) -> Result<u32, Damaged> {
    let width = S::BYTES / 4;
    let vectors = LANES / width;
    let (zero, one, word) = (s.splat32(0), s.splat32(1), s.splat32(32));
    let byte = s.splat32(0xFF);

    let mut states = [State { high: zero, low: zero, used: zero, cursor: zero }; 4];
    for v in 0..vectors {
        let position = s.load(&lanes.position[v * width..]);
        let [high, low] = s.gather_words(data, s.shr32(position, 3));
        let skip = s.and(position, s.splat32(7));
        states[v] = State {
            high: s.or(s.shl32_each(high, skip), s.shr32_each(low, s.sub32(word, skip))),
            low: s.shl32_each(low, skip),
            used: zero,
            cursor: s.load(&lanes.cursor[v * width..]),
        };
    }

    let mut strayed = zero;
    for step in 0..STEPS {
        // The vectors take turns, so that one's gather overlaps another's arithmetic.
        for v in 0..vectors {
            let (at, State { high, low, used, cursor }) = (v * width, states[v]);
            let short = s.shr32(high, 32 - SHORT_BITS as i32);
            let short = s.add32(short, s.load(&lanes.short[at..]));
            let long = s.add32(s.shr32(high, 16), s.load(&lanes.long[at..]));
            let entry = s.gather32(entries, s.max32(short, long));

            // The last round's coefficients are placed here, where scalar units are idle.
            found.place(step, at..at + width, values);

            let total = s.and(entry, byte);
            let live = s.both(
                s.greater32(s.load(&lanes.end[at..]), cursor),
                s.greater32(s.splat32(ROUND_BITS + 1), s.add32(used, total)),
            );
            let taken = s.select32(live, total, zero);

            let after_code = s.shl32_each(high, s.and(s.shr32(entry, 8), byte));
            let size = s.and(s.shr32(entry, 16), byte);
            let extra = s.shr32_each(after_code, s.sub32(word, size));
            let power = s.shl32_each(one, size);
            let offset = s.and_not(s.sar32(after_code, 31), s.sub32(power, one));
            let value = s.shl32_each(s.sub32(extra, offset), s.load(&lanes.al[at..]));

            let (within, first) = (s.load(&lanes.within[at..]), s.load(&lanes.first[at..]));
            let is_value = s.greater32(entry, s.splat32(-1));
            let writes = s.both(live, is_value);
            let place = s.add32(cursor, s.shr32(entry, 24));
            let left_block = s.and_not(within, s.xor(place, cursor));
            strayed = s.or(strayed, s.select32(writes, left_block, zero));
            let unbiased = s.sub32(place, s.load(&lanes.bias[at..]));
            let discard = s.splat32(Coefficients::DISCARD as i32);
            s.store(&mut found.places[step][at..], s.select32(writes, unbiased, discard));
            s.store(&mut found.values[step][at..], value);

            let ended = s.shl32_each(s.add32(power, extra), s.load(&lanes.stride_log2[at..]));
            let after_band = s.add32(s.and_not(within, cursor), ended);
            let next = s.select32(is_value, s.add32(place, one), after_band);
            let next = s.max32(next, s.or(s.and_not(within, next), first));
            states[v] = State {
                high: s.or(s.shl32_each(high, taken), s.shr32_each(low, s.sub32(word, taken))),
                low: s.shl32_each(low, taken),
                used: s.add32(used, taken),
                cursor: s.select32(live, next, cursor),
            };
        }
    }

    let mut unfinished = 0;
    for v in 0..vectors {
        let (at, State { used, cursor, .. }) = (v * width, states[v]);
        let position = s.add32(s.load(&lanes.position[at..]), used);
        s.store(&mut lanes.position[at..], position);
        s.store(&mut lanes.cursor[at..], cursor);
        unfinished |= s.flag_bits(s.greater32(s.load(&lanes.end[at..]), cursor)) << at;
    }
    if s.flag_bits(s.greater32(strayed, zero)) == 0 { Ok(unfinished) } else { Err(Damaged) }
}
