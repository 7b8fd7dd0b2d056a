//! First passes decoded in scalar code, with a few restart intervals taking turns.
//!
//! One lookup gives all that a code and its extra bits do, so that no branch depends on the data.
//! What limits a stream is then the wait from one lookup to the next, which the others fill.

use std::cell::Cell;
use std::hint::select_unpredictable;

use super::Damaged;
use super::band::BandJob;
use super::bits::Bits;
use super::effects::{Effects, INDEX_BITS};

/// Two are slower, and four no faster, on x86-64.
const STREAMS: usize = 3;
/// A load is sure to give 56 bits.
const CODES_PER_LOAD: u32 = 56 / INDEX_BITS;
/// A scan with fewer bits than this to decode does not repay building its table.
const MIN_BITS: u32 = 600;

/// Decodes `jobs`, in which those of one scan are neighbours.
#[inline(always)]
pub(super) fn decode(
    jobs: &[BandJob],
    tables: &mut Vec<Effects>,
    data: &[u8],
    entries: &[i32],
    values: &[Cell<i16>],
) -> Result<(), Damaged> {
    tables.resize_with(STREAMS, Effects::default);
    let Some(&any) = jobs.first() else { return Ok(()) };
    // Each job that is under way, and the index of its table.
    let (mut active, mut count) = ([(any, 0); STREAMS], 0);
    for scan in jobs.chunk_by(|a, b| a.lookup.short == b.lookup.short) {
        if scan.iter().map(BandJob::bits_left).sum::<u32>() < MIN_BITS {
            for job in scan {
                job.finish(data, entries, values)?;
            }
            continue;
        }
        let is_free = |table: &usize| active[..count].iter().all(|(_, used)| used != table);
        let table = (0..STREAMS).find(is_free).expect("a stream is always free here");
        tables[table].build(&scan[0], entries);
        for &job in scan {
            active[count] = (job, table);
            count += 1;
            if count == STREAMS {
                let finished = finish_one::<STREAMS>(&mut active, tables, data, entries, values)?;
                count -= 1;
                active[finished] = active[count];
            }
        }
    }
    for last in (0..count).rev() {
        finish_one::<1>(&mut active[last..], tables, data, entries, values)?;
    }
    Ok(())
}

/// The next bits from the top down, then a one whose place tells how many have been taken.
#[inline(always)]
fn load(data: &[u8], position: usize) -> u64 {
    // The data ends in zeros, which stand for all that is past it.
    let word = data[(position / 8).min(data.len() - 8)..].first_chunk().unwrap_or(&[0; 8]);
    (u64::from_be_bytes(*word) | 1) << (position % 8)
}

/// Where a window has got to, if it was loaded at `position`.
#[inline(always)]
fn reached(position: usize, window: u64) -> usize {
    (position & !7) + window.trailing_zeros() as usize
}

struct Stream<'a> {
    effects: &'a Effects,
    /// Indexed by the cursor, and ends where the interval does.
    values: &'a [Cell<i16>],
    within: usize,
    position: usize,
    window: u64,
    cursor: usize,
}

impl Stream<'_> {
    /// Decodes one code, unless it is long or invalid, or the interval is finished.
    #[inline(always)]
    fn step(&mut self) -> bool {
        let effect = self.effects.find(self.window);
        let (at, last) = (self.cursor + usize::from(effect.run), self.cursor | self.within);
        if at > last {
            return false;
        }
        let Some(value) = self.values.get(at) else { return false };
        value.set(effect.value);
        self.window <<= effect.bits & 63;
        let next = at + usize::from(effect.advance);
        self.cursor = select_unpredictable(next > last, last + usize::from(effect.jump), next);
        true
    }
}

/// Unrolls a loop over the first `$count` streams, so that their fields can stay in registers.
macro_rules! each_stream {
    ($i:ident in $count:ident $body:block) => {
        each_stream!($i in $count $body, 0 1 2)
    };
    ($i:ident in $count:ident $body:block, $($index:literal)*) => {
        const { assert!($count <= [$($index),*].len()) };
        $(
            let $i = $index;
            if $i < $count $body
        )*
    };
}

/// Takes the first `N` jobs forwards until one is finished, and gives its index.
#[inline(always)]
fn finish_one<const N: usize>(
    active: &mut [(BandJob, usize)],
    tables: &[Effects],
    data: &[u8],
    entries: &[i32],
    values: &[Cell<i16>],
) -> Result<usize, Damaged> {
    // Cursors count from the end of the discard block, which leaves room to take off the bias.
    const ORIGIN: usize = 64;
    assert!(data.len() >= 8);
    let active = &mut active[..N];
    let mut streams: [Stream; N] = std::array::from_fn(|i| {
        let (job, table) = &active[i];
        Stream {
            effects: &tables[*table],
            values: &values[ORIGIN - job.bias as usize..(job.end - job.bias) as usize],
            within: (1 << job.stride_log2) - 1,
            position: job.position as usize,
            window: 1 << (job.position % 8),
            cursor: job.cursor as usize - ORIGIN,
        }
    });
    let finished = 'decode: loop {
        each_stream!(i in N {
            let stream = &mut streams[i];
            stream.position = reached(stream.position, stream.window);
            stream.window = load(data, stream.position);
        });
        for _ in 0..CODES_PER_LOAD {
            each_stream!(i in N {
                let stream = &mut streams[i];
                if !stream.step() {
                    cold();
                    if stream.cursor >= stream.values.len() {
                        break 'decode i;
                    }
                    let mut bits = Bits::at(data, reached(stream.position, stream.window));
                    let cursor = (stream.cursor + ORIGIN) as i32;
                    let cursor = active[i].0.step(&mut bits, cursor, entries, values)?;
                    stream.cursor = cursor as usize - ORIGIN;
                    stream.position = bits.position();
                    stream.window = load(data, stream.position);
                }
            });
        }
    };
    each_stream!(i in N {
        active[i].0.position = reached(streams[i].position, streams[i].window) as u32;
        active[i].0.cursor = (streams[i].cursor + ORIGIN) as i32;
    });
    let job = &active[finished].0;
    job.limit.check(data, job.position as usize).map(|()| finished)
}

/// Tells the compiler that a branch is rarely taken.
#[cold]
#[inline(always)]
fn cold() {}
