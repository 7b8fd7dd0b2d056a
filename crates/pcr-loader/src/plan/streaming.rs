//! The `streaming` order.
//!
//! Records are shuffled, and each rank takes one unbroken *share* of that sequence. It works through
//! the share in *bands* of several records. A band is dealt out into *windows*, each of which gets a
//! *run* of neighbouring samples from every record, and is delivered in a shuffled order.

use std::collections::HashMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::schedule::{Draw, Schedule};
use super::shuffle::Shuffle;
use super::stretch::{Chain, Extent, Slots, Stretch};
use crate::options::Tail;
use crate::random::{Purpose, Random};

/// A window is made of runs of this size or more, so that requests are large, ...
const RUN_BYTES: u64 = 4 << 20;
/// ... unless that would make them too few to mix.
const MIN_RUNS: u64 = 4;
const MAX_RUNS: u64 = 16;
const MAX_DEFAULT_WINDOW: u64 = 256 << 20;
/// Nothing trains while an epoch's first window arrives, so that must be a small part of it.
const DEFAULT_WINDOWS_PER_EPOCH: u64 = 8;

/// How an epoch was shared out from one step on. A resume on other ranks adds another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Split {
    pub first_step: u64,
    pub world_size: u64,
    pub window: u64,
}

/// The window, in bytes, for a rank that gets `slots` samples of these records in an epoch.
pub(crate) fn default_window(records: &[Extent], slots: u64) -> u64 {
    let bytes: u64 = records.iter().map(|record| record.bytes).sum();
    let share = slots.saturating_mul(bytes / records.last().map_or(1, |record| record.ids.end));
    (share / DEFAULT_WINDOWS_PER_EPOCH).clamp(MIN_RUNS * RUN_BYTES, MAX_DEFAULT_WINDOW)
}

/// One rank's plan from the last split on.
pub(crate) struct Streaming {
    schedule: Schedule,
    first_step: u64,
    random: Random,
    weighting: Random,
    windows: Vec<Chain>,
    /// Where each window ends in the rank's sequence.
    ends: Vec<u64>,
}

/// Where a draw's bytes come from.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub window: usize,
    pub run: usize,
    slot: u64,
}

impl Streaming {
    /// The last of `splits` describes `schedule`, and the first starts at step 0.
    pub fn new(schedule: &Schedule, epoch: u64, splits: &[Split]) -> Self {
        let mut left = shuffled_records(schedule, epoch);
        for pair in splits.windows(2) {
            left = left_over(schedule, epoch, &left, pair[0], pair[1].first_step);
        }
        Self::of_rank(schedule, epoch, &left, splits[splits.len() - 1], schedule.rank)
    }

    fn of_rank(schedule: &Schedule, epoch: u64, left: &Chain, split: Split, rank: u64) -> Self {
        let Split { first_step, world_size, window } = split;
        let batch_size = schedule.global_batch() / world_size;
        let schedule = Schedule { rank, world_size, batch_size, ..schedule.clone() };
        let random =
            Random::new(Purpose::Window, schedule.seed).with(epoch).with(first_step).with(rank);
        let share = share(&schedule, first_step);
        // A rank that has only padding borrows a sample for it.
        let share = left.part(if share.is_empty() { 0..1 } else { share });

        let mut dealing = random.with(u64::MAX);
        let bands = bands(&schedule.records, &share, window);
        let deal = |band| deal(&schedule.records, band, window, &mut dealing);
        let windows: Vec<_> = bands.into_iter().flat_map(deal).filter(|w| w.len() > 0).collect();
        let mut end = 0;
        let ends = windows.iter().map(|window| {
            end += window.len();
            end
        });
        let (ends, weighting) = (ends.collect(), weighting(&schedule, epoch));
        Self { schedule, first_step, random, weighting, windows, ends }
    }

    pub fn windows(&self) -> usize {
        self.windows.len()
    }

    /// The record and the rising, distinct ids of each run of a window.
    pub fn runs(&self, window: usize) -> impl Iterator<Item = (usize, Vec<u64>)> {
        self.windows[window].stretches.iter().map(|run| {
            let id = |index| self.schedule.selection.sample(run.slot(index), self.weighting).0;
            let mut ids: Vec<_> = (0..run.len()).map(id).collect();
            ids.dedup();
            (run.record, ids)
        })
    }

    /// The first window that `step` or any later step needs.
    pub fn first_window(&self, step: u64) -> usize {
        self.window_at(self.start_of(step)).min(self.windows.len() - 1)
    }

    /// One for each draw of `step`. Padding goes round the last window again.
    pub fn places(&self, step: u64) -> Vec<Place> {
        let (start, positions) = (self.start_of(step), self.schedule.positions(step));
        let mut shuffle = None;
        let place = |position| {
            let window = self.window_at(position).min(self.windows.len() - 1);
            let len = self.windows[window].len();
            shuffle.take_if(|(of, _)| *of != window);
            let (_, shuffle) = shuffle.get_or_insert_with(|| (window, self.shuffle(window)));
            let index = shuffle.get((position - (self.ends[window] - len)) % len);
            let (run, slot) = self.windows[window].get(index);
            Place { window, run, slot }
        };
        (start..start + (positions.end - positions.start)).map(place).collect()
    }

    fn start_of(&self, step: u64) -> u64 {
        (step - self.first_step) * self.schedule.batch_size
    }

    fn window_at(&self, position: u64) -> usize {
        self.ends.partition_point(|&end| end <= position)
    }

    fn shuffle(&self, window: usize) -> Shuffle {
        Shuffle::new(self.windows[window].len(), self.random.with(window as u64))
    }

    /// What this rank has not delivered before `step`.
    fn left_at(mut self, step: u64) -> Vec<Stretch> {
        let (start, window) = (self.start_of(step), self.window_at(self.start_of(step)));
        if start >= {
            let share = share(&self.schedule, self.first_step);
            share.end - share.start
        } {
            return Vec::new();
        }
        let (chain, shuffle) = (&self.windows[window], self.shuffle(window));
        let mut lists = vec![Vec::new(); chain.stretches.len()];
        for position in chain.len() - (self.ends[window] - start)..chain.len() {
            let (run, slot) = chain.get(shuffle.get(position));
            lists[run].push(slot);
        }
        let unused = |(run, mut list): (&Stretch, Vec<u64>)| {
            list.sort_unstable();
            Stretch { record: run.record, slots: Slots::Some(list) }
        };
        let mut left: Vec<_> = chain.stretches.iter().zip(lists).map(unused).collect();
        left.extend(self.windows.drain(window + 1..).flat_map(|window| window.stretches));
        left
    }

    pub fn step(&self, step: u64, level: u8) -> Vec<Draw> {
        let selection = &self.schedule.selection;
        let draw = |(position, Place { slot, .. })| {
            let (id, occurrence) = selection.sample(slot, self.weighting);
            let padding = position >= selection.slots();
            Draw { id, occurrence: if padding { position } else { occurrence }, level, padding }
        };
        self.schedule.positions(step).zip(self.places(step)).map(draw).collect()
    }
}

fn weighting(schedule: &Schedule, epoch: u64) -> Random {
    Random::new(Purpose::Weights, schedule.seed).with(epoch)
}

fn shuffled_records(schedule: &Schedule, epoch: u64) -> Chain {
    let Schedule { records, selection, seed, .. } = schedule;
    let mut random = Random::new(Purpose::Records, *seed).with(epoch);
    let shuffle = Shuffle::new(records.len() as u64, random.with(0));
    let first_slot = |id| selection.first_slot_from(id, weighting(schedule, epoch));
    let stretch = |position| {
        let record = shuffle.get(position) as usize;
        let Range { start, end } = records[record].ids;
        Stretch { record, slots: Slots::All(first_slot(start)..first_slot(end)) }
    };
    let mut all = (0..records.len() as u64).map(stretch).collect::<Chain>().stretches;
    // A dropped tail is the end of the sequence, which must not always be the end of a record.
    if let Some(last) = all.pop_if(|_| schedule.dropped() > 0) {
        let cut = random.below(last.len());
        all.extend([last.part(cut..last.len()), last.part(0..cut)]);
    }
    all.into_iter().collect()
}

/// This rank's part of what was left at `first_step`.
fn share(schedule: &Schedule, first_step: u64) -> Range<u64> {
    let (global, slots) = (schedule.global_batch(), schedule.selection.slots());
    let (whole_steps, tail_start) = (slots / global, slots - slots % global);
    let tail = match schedule.tail {
        Tail::Drop => tail_start..tail_start,
        Tail::Pad | Tail::Keep => schedule.positions(whole_steps),
    };
    let each = (whole_steps - first_step) * schedule.batch_size;
    let boundary = |rank: u64, position: u64| rank * each + position.min(slots) - tail_start;
    boundary(schedule.rank, tail.start)..boundary(schedule.rank + 1, tail.end)
}

/// What no rank of `split` has delivered before `step`, with each record's slots together again.
fn left_over(schedule: &Schedule, epoch: u64, left: &Chain, split: Split, step: u64) -> Chain {
    let of_rank = |rank| Streaming::of_rank(schedule, epoch, left, split, rank).left_at(step);
    let mut unused: Vec<_> =
        (0..split.world_size).flat_map(of_rank).filter(|s| s.len() > 0).collect();
    let places: HashMap<_, _> =
        left.stretches.iter().map(|stretch| stretch.record).zip(0..).collect();
    unused.sort_by_key(|stretch| (places[&stretch.record], stretch.slot(0)));
    unused.dedup_by(|next, stretch| stretch.absorb(next));
    unused.into_iter().chain(left.part(left.len() - schedule.dropped()..left.len())).collect()
}

fn runs_per_window(window: u64) -> u64 {
    (window / RUN_BYTES).clamp(MIN_RUNS, MAX_RUNS)
}

fn bytes(records: &[Extent], stretch: &Stretch) -> u64 {
    stretch.len().saturating_mul(records[stretch.record].bytes_per_sample())
}

/// Each has a record for every run of a window, and fills at least one, if the share allows.
fn bands<'a>(records: &[Extent], mut share: &'a [Stretch], window: u64) -> Vec<&'a [Stretch]> {
    let (least, mut bands) = (runs_per_window(window) as usize, Vec::new());
    while !share.is_empty() {
        let mut total = 0u64;
        let fits = |stretch: &&Stretch| {
            total = total.saturating_add(bytes(records, stretch));
            total <= window
        };
        let count = share.iter().take_while(fits).count().max(least);
        let (band, rest) =
            share.split_at(if count + least > share.len() { share.len() } else { count });
        bands.push(band);
        share = rest;
    }
    bands
}

fn deal(records: &[Extent], band: &[Stretch], window: u64, random: &mut Random) -> Vec<Chain> {
    let total = band.iter().map(|stretch| bytes(records, stretch)).fold(0, u64::saturating_add);
    let count = total.div_ceil(window).min(band.iter().map(Stretch::len).sum());
    let run_bytes = (window / runs_per_window(window)).max(1);
    let mut windows = vec![Vec::new(); count as usize];
    for stretch in band {
        // Where records are few, a window gets several runs of each.
        let turns = (bytes(records, stretch) / count + run_bytes / 2) / run_bytes;
        let runs = count * turns.clamp(1, MAX_RUNS);
        let (shuffle, len) = (Shuffle::new(runs, random.with(0)), u128::from(stretch.len()));
        random.next_u64();
        let boundary = |run: u64| (len * u128::from(run) / u128::from(runs)) as u64;
        for turn in 0..runs {
            let run = shuffle.get(turn);
            windows[(turn % count) as usize].push(stretch.part(boundary(run)..boundary(run + 1)));
        }
    }
    windows.into_iter().map(Chain::from_iter).collect()
}
