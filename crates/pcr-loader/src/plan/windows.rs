//! Dealing stretches of records into the windows of the `streaming` order.
//!
//! A rank works through its share in *bands* of several records. A band is dealt out into *windows*,
//! each of which gets a *run* of neighbouring samples from every record, and is delivered in a
//! shuffled order.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::shuffle::Shuffle;
use super::stretch::{Chain, Extent, Slots, Stretch};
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

impl Split {
    /// The stream that deals and shuffles this split's windows.
    pub(super) fn random(&self, seed: u64, epoch: u64) -> Random {
        Random::new(Purpose::Window, seed).with(epoch).with(self.first_step)
    }
}

/// About how many bytes `slots` samples of these records are.
pub(super) fn share_bytes(records: &[Extent], slots: u64) -> u64 {
    let bytes: u64 = records.iter().map(|record| record.bytes).sum();
    slots.saturating_mul(bytes / Extent::samples(records).max(1))
}

/// The window for a rank that gets `share` bytes in an epoch.
pub(super) fn default_window(share: u64) -> u64 {
    (share / DEFAULT_WINDOWS_PER_EPOCH).clamp(MIN_RUNS * RUN_BYTES, MAX_DEFAULT_WINDOW)
}

/// Where a draw's bytes come from.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub window: usize,
    pub run: usize,
}

/// One rank's sequence of slots, window by window.
pub(super) struct Windows {
    chains: Vec<Chain>,
    /// Where each window ends in the sequence.
    ends: Vec<u64>,
    random: Random,
}

impl Windows {
    /// Deals each of `shares` in turn, so that no window mixes two. They hold at least one slot.
    pub fn new(records: &[Extent], shares: &[Vec<Stretch>], window: u64, random: Random) -> Self {
        let mut dealing = random.with(u64::MAX);
        let chains = shares.iter().flat_map(|share| dealt(records, share, window, &mut dealing));
        let (chains, mut end): (Vec<_>, _) = (chains.collect(), 0);
        let ends = chains.iter().map(|chain| {
            end += chain.len();
            end
        });
        Self { ends: ends.collect(), chains, random }
    }

    pub fn len(&self) -> usize {
        self.chains.len()
    }

    /// The record and the rising, distinct ids of each run of a window.
    pub fn runs(&self, window: usize, id: impl Fn(u64) -> u64) -> Vec<(usize, Vec<u64>)> {
        let run = |run: &Stretch| {
            let mut ids: Vec<_> = (0..run.len()).map(|index| id(run.slot(index))).collect();
            ids.dedup();
            (run.record, ids)
        };
        self.chains[window].stretches.iter().map(run).collect()
    }

    /// The window that holds `position`, or the last.
    pub fn window_at(&self, position: u64) -> usize {
        self.ends.partition_point(|&end| end <= position).min(self.len() - 1)
    }

    /// The place and the slot at each position. Past the end, it goes round the last window again.
    pub fn slots(&self, positions: Range<u64>) -> impl Iterator<Item = (Place, u64)> {
        let mut shuffle = None;
        positions.map(move |position| {
            let window = self.window_at(position);
            let len = self.chains[window].len();
            shuffle.take_if(|(of, _)| *of != window);
            let (_, shuffle) = shuffle.get_or_insert_with(|| (window, self.shuffle(window)));
            let index = shuffle.get((position - (self.ends[window] - len)) % len);
            let (run, slot) = self.chains[window].get(index);
            (Place { window, run }, slot)
        })
    }

    /// The slots from `start` on, which lies inside the sequence.
    pub fn rest(mut self, start: u64) -> Vec<Stretch> {
        let window = self.window_at(start);
        let runs = &self.chains[window].stretches;
        let mut lists = vec![Vec::new(); runs.len()];
        for (place, slot) in self.slots(start..self.ends[window]) {
            lists[place.run].push(slot);
        }
        let unused = |(run, mut list): (&Stretch, Vec<u64>)| {
            list.sort_unstable();
            Stretch { record: run.record, slots: Slots::Some(list) }
        };
        let mut rest: Vec<_> = runs.iter().zip(lists).map(unused).collect();
        rest.extend(self.chains.drain(window + 1..).flat_map(|chain| chain.stretches));
        rest
    }

    fn shuffle(&self, window: usize) -> Shuffle {
        Shuffle::new(self.chains[window].len(), self.random.with(window as u64))
    }
}

/// The windows of one share, each as a chain of runs.
pub(super) fn dealt(
    records: &[Extent],
    share: &[Stretch],
    window: u64,
    random: &mut Random,
) -> Vec<Chain> {
    let deal = |band| deal(records, band, window, random);
    bands(records, share, window).into_iter().flat_map(deal).filter(|w| w.len() > 0).collect()
}

/// The size that the runs of a window aim at.
pub(super) fn run_bytes(window: u64) -> u64 {
    (window / runs_per_window(window)).max(1)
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
    let run_bytes = run_bytes(window);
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
