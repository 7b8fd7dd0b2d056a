//! One source of a blend in the `streaming` order.
//!
//! Its passes are those of the other orders, with records shuffled in place of samples. Each pass is
//! shared among all ranks, and no window mixes two. Slots are numbered on from pass to pass.

use std::collections::HashMap;
use std::sync::Arc;

use super::apportion::apportion;
use super::mix::Mix;
use super::passes::PassLayout;
use super::schedule::{Draw, Schedule};
use super::seating::{Seat, Seating};
use super::selection::Selection;
use super::shuffle::Shuffle;
use super::stretch::{Chain, Slots, Stretch};
use super::windows::{Place, Split, Windows};
use crate::random::Random;

/// One rank's plan from the last split on.
pub(super) struct SourceStream {
    selection: Arc<Selection>,
    seating: Seating,
    source: usize,
    /// The number of the source's draws in an epoch, on all ranks.
    draws: u64,
    first_step: u64,
    /// Where each step starts in this rank's sequence, and then where the last ends.
    starts: Vec<u64>,
    pub windows: Windows,
}

/// The ranks of one split.
struct World<'a> {
    schedule: &'a Schedule,
    mix: &'a Arc<Mix>,
    source: usize,
    epoch: u64,
    split: Split,
}

impl SourceStream {
    pub fn new(
        schedule: &Schedule,
        (mix, source): (&Arc<Mix>, usize),
        epoch: u64,
        splits: &[Split],
    ) -> Self {
        let world = |split| World { schedule, mix, source, epoch, split };
        let mut left = passes(schedule, mix.draws_of(source), epoch);
        for pair in splits.windows(2) {
            left = world(pair[0]).left_over(&left, pair[1].first_step);
        }
        let world = world(splits[splits.len() - 1]);
        let share = world.shares(&left).swap_remove(schedule.rank as usize);
        world.stream(schedule.rank, share)
    }

    pub fn runs(&self, window: usize) -> Vec<(usize, Vec<u64>)> {
        self.windows.runs(window, |slot| self.id(slot))
    }

    pub fn start_of(&self, step: u64) -> u64 {
        self.starts[(step - self.first_step) as usize]
    }

    pub fn slots(&self, step: u64) -> impl Iterator<Item = (Place, u64)> {
        let padding = self.seating.padding(step, self.source);
        self.windows.slots(self.start_of(step)..self.start_of(step + 1) + padding)
    }

    pub fn step(&self, step: u64, level: u8) -> Vec<Draw> {
        let seats = self.seating.seats(step, self.source).into_iter();
        let draw = |(seat, (_, slot)): (Seat, _)| {
            let padding = seat.position >= self.draws;
            let occurrence = if padding { seat.position } else { slot / self.selection.slots() };
            Draw::new(self.id(slot), occurrence, level, padding)
        };
        seats.zip(self.slots(step)).map(draw).collect()
    }

    fn id(&self, slot: u64) -> u64 {
        self.selection.id((slot % self.selection.slots()) as usize)
    }
}

impl World<'_> {
    fn seating(&self, rank: u64) -> Seating {
        Seating::new(self.mix.clone(), &self.schedule.as_rank(rank, self.split.world_size))
    }

    /// How many of the source's draws a rank takes at each step.
    fn counts(&self, seating: &Seating) -> impl Iterator<Item = u64> {
        (self.split.first_step..self.mix.steps()).map(|step| seating.count(step, self.source))
    }

    /// Each rank's part of each pass, in proportion to what it still needs.
    fn shares(&self, passes: &[Chain]) -> Vec<Vec<Vec<Stretch>>> {
        let ranks = 0..self.split.world_size;
        let mut needs: Vec<u64> =
            ranks.map(|rank| self.counts(&self.seating(rank)).sum()).collect();
        let mut shares = vec![Vec::new(); needs.len()];
        for pass in passes {
            let mut start = 0;
            for (rank, len) in apportion(pass.len(), &needs).into_iter().enumerate() {
                shares[rank].extend((len > 0).then(|| pass.part(start..start + len)));
                (start, needs[rank]) = (start + len, needs[rank] - len);
            }
        }
        shares
    }

    fn stream(&self, rank: u64, mut share: Vec<Vec<Stretch>>) -> SourceStream {
        let &Self { schedule, mix, source, epoch, split } = self;
        if share.is_empty() {
            // A rank that gets none of this source borrows a sample, in case it has to pad.
            let id = schedule.selection.id(0);
            let record = schedule.records.partition_point(|record| record.ids.end <= id);
            share.push(vec![Stretch { record, slots: Slots::All(0..1) }]);
        }
        // A split's window is that of the whole blend, of which this source has its share.
        let part = u128::from(split.window) * u128::from(mix.draws_of(source));
        let window = ((part / u128::from(mix.draws())) as u64).max(1);
        let random = split.random(schedule.seed, epoch).with(rank);
        let (seating, mut end) = (self.seating(rank), 0);
        let ends = self.counts(&seating).map(|count| {
            end += count;
            end
        });
        SourceStream {
            selection: schedule.selection.clone(),
            starts: std::iter::once(0).chain(ends).collect(),
            seating,
            source,
            draws: mix.draws_of(source),
            first_step: split.first_step,
            windows: Windows::new(&schedule.records, &share, window, random),
        }
    }

    /// What no rank has delivered of each pass before `step`, with each record's slots together again.
    fn left_over(&self, passes: &[Chain], step: u64) -> Vec<Chain> {
        let of_rank = |(rank, share)| {
            let stream = self.stream(rank, share);
            let (start, end) = (stream.start_of(step), stream.start_of(self.mix.steps()));
            if start < end { stream.windows.rest(start) } else { Vec::new() }
        };
        let unused = (0..).zip(self.shares(passes)).flat_map(of_rank);
        let mut unused: Vec<_> = unused.filter(|stretch| stretch.len() > 0).collect();
        let pass = |stretch: &Stretch| stretch.slot(0) / self.schedule.selection.slots();
        let all = passes.iter().flat_map(|chain| &chain.stretches);
        let places: HashMap<_, _> = all.map(|s| (pass(s), s.record)).zip(0u64..).collect();
        unused.sort_by_key(|stretch| (places[&(pass(stretch), stretch.record)], stretch.slot(0)));
        let joined = |stretches: &[Stretch]| {
            let mut stretches = stretches.to_vec();
            stretches.dedup_by(|next, stretch| stretch.absorb(next));
            stretches.into_iter().collect()
        };
        unused.chunk_by(|a, b| pass(a) == pass(b)).map(joined).collect()
    }
}

/// The slots of each pass of an epoch that has `draws`.
fn passes(schedule: &Schedule, draws: u64, epoch: u64) -> Vec<Chain> {
    let layout = PassLayout::new(schedule, draws, epoch);
    let PassLayout { slots, whole, partial_len, partial_start, .. } = layout;
    let first_slot = |id| schedule.selection.first_slot_from(id, schedule.weighting(epoch));
    let records: Vec<_> =
        schedule.records.iter().map(|r| first_slot(r.ids.start)..first_slot(r.ids.end)).collect();
    let shuffled = |pass: u64, random: Random| -> Chain {
        let shuffle = Shuffle::new(records.len() as u64, random);
        let stretch = |position| {
            let (record, first) = (shuffle.get(position) as usize, pass * slots);
            let slots = Slots::All(first + records[record].start..first + records[record].end);
            Stretch { record, slots }
        };
        (0..records.len() as u64).map(stretch).collect()
    };
    let mut passes: Vec<_> = (0..whole).map(|pass| shuffled(pass, layout.random(pass))).collect();

    let (fixed, end) = (shuffled(whole, layout.fixed), partial_start + partial_len);
    let mut partial = fixed.part(partial_start..end.min(slots));
    partial.extend(fixed.part(0..end.saturating_sub(slots)));
    let shuffle = Shuffle::new(partial.len() as u64, layout.random(whole));
    passes.push(
        (0..partial.len() as u64).map(|at| partial[shuffle.get(at) as usize].clone()).collect(),
    );
    passes
}
