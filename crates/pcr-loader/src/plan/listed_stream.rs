//! The `streaming` order with buckets or repeats, which works from a list of the epoch's draws.

use std::ops::Range;
use std::sync::Arc;

use super::listing::{Entry, Listing};
use super::rounds::Rounds;
use super::schedule::{Draw, Schedule};
use super::stretch::Extent;
use super::windows::{Place, Split, run_bytes};

/// A gap of this many samples ends a run that has as many. The fetcher reads a run with few gaps as
/// one range, and could not if far neighbours were part of it.
const LONG_GAP: u64 = 16;

/// One rank's plan from the last split on. A step's draws all lie in one window.
pub(super) struct ListedStream {
    records: Arc<[Extent]>,
    first_step: u64,
    /// The id and occurrence of each draw, in the order of delivery.
    draws: Vec<(u32, u32)>,
    steps: Vec<ListedStep>,
    windows: Vec<Window>,
}

struct ListedStep {
    draws: Range<usize>,
    /// How many of those, at the end, are padding.
    padding: usize,
    bucket: u16,
    window: usize,
}

struct Window {
    draws: Range<usize>,
    /// The lowest id of each run, rising.
    run_starts: Vec<u64>,
}

impl ListedStream {
    pub fn new(schedule: &Schedule, epoch: u64, splits: &[Split]) -> Self {
        let Listing { whole: mut left, tails } = Listing::new(schedule, epoch, splits[0].window);
        for pair in splits.windows(2) {
            left = left_over(schedule, (&left, tails.len()), epoch, pair[0], pair[1].first_step);
        }
        let (split, records) = (splits[splits.len() - 1], schedule.records.clone());
        let (draws, steps, windows) = Default::default();
        let mut stream = Self { records, first_step: split.first_step, draws, steps, windows };
        for round in Rounds::new(schedule, (&left, tails.len()), epoch, split) {
            let places = round.places(schedule.rank);
            for (&bucket, batch) in
                round.buckets.iter().zip(places.chunks(schedule.batch_size as usize))
            {
                let entries = batch.iter().map(|&place| left[place as usize]);
                stream.push_step(bucket, entries.map(|entry| (entry.id, entry.occurrence)), 0);
            }
            stream.end_window(split.window);
        }
        stream.push_tails(schedule, &tails, split.window);
        stream
    }

    /// Adds this rank's part of each bucket's last, incomplete batch, unless those are dropped.
    fn push_tails(&mut self, schedule: &Schedule, tails: &[Vec<Entry>], window: u64) {
        let (buckets, steps) = (schedule.by_bucket(), schedule.whole_steps()..schedule.steps());
        let first_step = self.first_step;
        for (_, (bucket, _)) in steps.zip(schedule.tails()).filter(|&(step, _)| step >= first_step)
        {
            let (plain, tail) = (&buckets[usize::from(bucket)], &tails[usize::from(bucket)]);
            let (positions, slots) =
                (plain.positions(plain.whole_steps()), plain.selection.slots());
            let draw = |position: u64| {
                let entry = tail[(position % plain.global_batch()) as usize % tail.len()];
                (entry.id, if position < slots { entry.occurrence } else { position as u32 })
            };
            let padding = positions.end.saturating_sub(slots.max(positions.start)) as usize;
            self.push_step(bucket, positions.map(draw), padding);
            self.end_window(window);
        }
    }

    fn push_step(&mut self, bucket: u16, draws: impl Iterator<Item = (u32, u32)>, padding: usize) {
        let (start, window) = (self.draws.len(), self.windows.len());
        self.draws.extend(draws);
        self.steps.push(ListedStep { draws: start..self.draws.len(), padding, bucket, window });
    }

    /// Makes a window of the steps that have none yet, and cuts its samples into runs.
    fn end_window(&mut self, window: u64) {
        let draws = self.windows.last().map_or(0, |last| last.draws.end)..self.draws.len();
        let (mut run_starts, mut record_end, mut room) = (Vec::new(), 0, 0);
        let (mut len, mut previous) = (0, 0);
        for id in self.ids(draws.clone()) {
            if id >= record_end || len >= room || len.min(id - previous) >= LONG_GAP {
                let record = &self.records[self.record_of(id)];
                (record_end, len) = (record.ids.end, 0);
                room = 2 * run_bytes(window) / record.bytes_per_sample();
                run_starts.push(id);
            }
            (len, previous) = (len + 1, id);
        }
        self.windows.push(Window { draws, run_starts });
    }

    /// The rising, distinct ids of some draws.
    fn ids(&self, draws: Range<usize>) -> Vec<u64> {
        let mut ids: Vec<_> = self.draws[draws].iter().map(|&(id, _)| u64::from(id)).collect();
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    fn record_of(&self, id: u64) -> usize {
        self.records.partition_point(|record| record.ids.end <= id)
    }

    pub fn windows(&self) -> usize {
        self.windows.len()
    }

    pub fn runs(&self, window: usize) -> Vec<(usize, Vec<u64>)> {
        let Window { draws, run_starts } = &self.windows[window];
        let ids = self.ids(draws.clone());
        let runs = ids.chunk_by(|_, next| run_starts.binary_search(next).is_err());
        runs.map(|run| (self.record_of(run[0]), run.into())).collect()
    }

    /// The window of `step`, or the last if the epoch has ended by then.
    pub fn window_of(&self, step: u64) -> usize {
        let step = self.steps.get((step - self.first_step) as usize).or(self.steps.last());
        step.map_or(0, |step| step.window)
    }

    pub fn places(&self, step: u64) -> Vec<Place> {
        let &ListedStep { ref draws, window, .. } = &self.steps[(step - self.first_step) as usize];
        let starts = &self.windows[window].run_starts;
        let run = |id: u32| starts.partition_point(|&start| start <= id.into()) - 1;
        self.draws[draws.clone()].iter().map(|&(id, _)| Place { window, run: run(id) }).collect()
    }

    pub fn step(&self, step: u64, level: u8) -> Vec<Draw> {
        let ListedStep { draws, padding, bucket, .. } =
            &self.steps[(step - self.first_step) as usize];
        let draw = |at: usize| {
            let ((id, occurrence), is_padding) = (self.draws[at], at >= draws.end - padding);
            Draw { bucket: *bucket, ..Draw::new(id.into(), occurrence.into(), level, is_padding) }
        };
        draws.clone().map(draw).collect()
    }
}

/// What no rank of `split` has delivered before `step`, in the order that it has in the list.
fn left_over(
    schedule: &Schedule,
    (list, buckets): (&[Entry], usize),
    epoch: u64,
    split: Split,
    step: u64,
) -> Vec<Entry> {
    let batch_size = (schedule.global_batch() / split.world_size) as usize;
    let (mut is_left, mut steps) = (vec![true; list.len()], (step - split.first_step) as usize);
    let mut rounds = Rounds::new(schedule, (list, buckets), epoch, split);
    while steps > 0
        && let Some(round) = rounds.next()
    {
        let delivered = |rank| round.places(rank).into_iter().take(steps * batch_size);
        (0..split.world_size).flat_map(delivered).for_each(|place| is_left[place as usize] = false);
        steps = steps.saturating_sub(round.buckets.len());
    }
    list.iter().zip(is_left).filter_map(|(&entry, is_left)| is_left.then_some(entry)).collect()
}
