//! The `streaming` order in its plain form, which reads each record once.
//!
//! Records are shuffled, and each rank takes one unbroken *share* of that sequence.

use std::collections::HashMap;
use std::ops::Range;

use super::schedule::{Draw, Schedule};
use super::shuffle::Shuffle;
use super::stretch::{Chain, Slots, Stretch};
use super::windows::{Place, Split, Windows};
use crate::options::Tail;
use crate::random::{Purpose, Random};

/// One rank's plan from the last split on.
pub(super) struct RecordStream {
    schedule: Schedule,
    first_step: u64,
    weighting: Random,
    pub windows: Windows,
}

impl RecordStream {
    pub fn new(schedule: &Schedule, epoch: u64, splits: &[Split]) -> Self {
        let mut left = shuffled_records(schedule, epoch);
        for pair in splits.windows(2) {
            left = left_over(schedule, epoch, &left, pair[0], pair[1].first_step);
        }
        Self::of_rank(schedule, epoch, &left, splits[splits.len() - 1], schedule.rank)
    }

    fn of_rank(schedule: &Schedule, epoch: u64, left: &Chain, split: Split, rank: u64) -> Self {
        let schedule = schedule.as_rank(rank, split.world_size);
        let share = share(&schedule, split.first_step);
        // A rank that has only padding borrows a sample for it.
        let share = left.part(if share.is_empty() { 0..1 } else { share });
        let random = split.random(schedule.seed, epoch).with(rank);
        let windows = Windows::new(&schedule.records, &[share], split.window, random);
        Self {
            first_step: split.first_step,
            weighting: schedule.weighting(epoch),
            windows,
            schedule,
        }
    }

    pub fn runs(&self, window: usize) -> Vec<(usize, Vec<u64>)> {
        self.windows.runs(window, |slot| self.schedule.selection.sample(slot, self.weighting).0)
    }

    /// Where `step` starts in this rank's sequence.
    pub fn start_of(&self, step: u64) -> u64 {
        (step - self.first_step) * self.schedule.batch_size
    }

    pub fn slots(&self, step: u64) -> impl Iterator<Item = (Place, u64)> {
        let (start, positions) = (self.start_of(step), self.schedule.positions(step));
        self.windows.slots(start..start + (positions.end - positions.start))
    }

    pub fn step(&self, step: u64, level: u8) -> Vec<Draw> {
        let selection = &self.schedule.selection;
        let draw = |(position, (_, slot))| {
            let (id, occurrence) = selection.sample(slot, self.weighting);
            let padding = position >= selection.slots();
            Draw::new(id, if padding { position } else { occurrence }, level, padding)
        };
        self.schedule.positions(step).zip(self.slots(step)).map(draw).collect()
    }

    /// What this rank has not delivered before `step`.
    fn left_at(self, step: u64) -> Vec<Stretch> {
        let (start, share) = (self.start_of(step), share(&self.schedule, self.first_step));
        if start < share.end - share.start { self.windows.rest(start) } else { Vec::new() }
    }
}

fn shuffled_records(schedule: &Schedule, epoch: u64) -> Chain {
    let Schedule { records, selection, seed, .. } = schedule;
    let mut random = Random::new(Purpose::Records, *seed).with(epoch);
    let shuffle = Shuffle::new(records.len() as u64, random.with(0));
    let first_slot = |id| selection.first_slot_from(id, schedule.weighting(epoch));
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
    let of_rank = |rank| RecordStream::of_rank(schedule, epoch, left, split, rank).left_at(step);
    let mut unused: Vec<_> =
        (0..split.world_size).flat_map(of_rank).filter(|s| s.len() > 0).collect();
    let places: HashMap<_, _> =
        left.stretches.iter().map(|stretch| stretch.record).zip(0..).collect();
    unused.sort_by_key(|stretch| (places[&stretch.record], stretch.slot(0)));
    unused.dedup_by(|next, stretch| stretch.absorb(next));
    unused.into_iter().chain(left.part(left.len() - schedule.dropped()..left.len())).collect()
}
