//! One epoch of one order, for one rank.

use std::sync::Arc;

use super::bucket_plan::BucketPlan;
use super::locality::Locality;
use super::passes::Passes;
use super::permuted::Permuted;
use super::schedule::{Draw, Kind, Schedule};
use super::seating::Seating;
use super::streaming::Streaming;
use super::windows::Split;
use crate::options::Order;

/// An epoch of one dataset.
pub(crate) enum EpochPlan {
    Permuted(Permuted),
    Buckets(BucketPlan),
    Passes(Passes),
    Locality(Locality),
    /// Shared with the fetcher, which reads it in windows and not step by step.
    Streaming(Arc<Streaming>),
}

impl EpochPlan {
    /// This rank's draws at `step`, for a loader that is set to `level`.
    pub fn step(&self, step: u64, level: u8) -> Vec<Draw> {
        match self {
            Self::Permuted(plan) => plan.step(step, level),
            Self::Buckets(plan) => plan.step(step, level),
            Self::Passes(plan) => plan.step(step, level),
            Self::Locality(plan) => plan.step(step, level),
            Self::Streaming(plan) => plan.step(step, level),
        }
    }
}

/// An epoch of a whole loader: a plan for each of its datasets, and how their draws are mixed.
pub(crate) struct Plan {
    pub sources: Vec<EpochPlan>,
    seating: Option<Seating>,
}

impl Plan {
    pub fn new(schedule: &Schedule, epoch: u64, splits: &[Split]) -> Self {
        let sources = schedule.sources().iter().map(|source| source.epoch(epoch, splits)).collect();
        let seating = match &schedule.kind {
            Kind::Blend(mix, _) => Some(Seating::new(mix.clone(), schedule)),
            _ => None,
        };
        Self { sources, seating }
    }

    /// This rank's batch at `step`. Each source's draws keep the order of its own plan.
    pub fn step(&self, step: u64, level_of_source: impl Fn(usize) -> u8) -> Vec<Draw> {
        let Some(seating) = &self.seating else {
            return self.sources[0].step(step, level_of_source(0));
        };
        let mut seated = Vec::new();
        for (source, plan) in self.sources.iter().enumerate() {
            let draws = plan.step(step, level_of_source(source)).into_iter();
            let draws = draws.map(|draw| Draw { source: source as u16, ..draw });
            seated.extend(seating.seats(step, source).into_iter().zip(draws));
        }
        seated.sort_unstable_by_key(|(seat, _)| seat.order);
        seated.into_iter().map(|(_, draw)| draw).collect()
    }
}

impl Schedule {
    /// The epoch of a schedule that is no blend.
    pub(super) fn epoch(&self, epoch: u64, splits: &[Split]) -> EpochPlan {
        match (self.order, &self.kind) {
            (Order::Streaming, _) => {
                EpochPlan::Streaming(Streaming::new(self, epoch, splits).into())
            }
            (_, Kind::Buckets(buckets)) => {
                EpochPlan::Buckets(BucketPlan::new(self, buckets.clone(), epoch))
            }
            (_, Kind::Source(mix, source)) => {
                EpochPlan::Passes(Passes::new(self, mix.clone(), *source, epoch))
            }
            (Order::Global, _) => EpochPlan::Permuted(Permuted::shuffled(self.clone(), epoch)),
            (Order::Sequential, _) => EpochPlan::Permuted(Permuted::in_order(self.clone(), epoch)),
            (Order::Locality, _) => EpochPlan::Locality(Locality::new(self.clone(), epoch)),
        }
    }

    /// How an epoch is shared out when these ranks go on at `step` after the `earlier` splits.
    ///
    /// Only `streaming` has splits. The other orders have the same global batches on any ranks.
    pub fn splits(&self, earlier: &[Split], step: u64) -> Vec<Split> {
        if self.order != Order::Streaming {
            return Vec::new();
        }
        let own = Split { first_step: step, world_size: self.world_size, window: self.window };
        let mut splits: Vec<_> = earlier.iter().copied().filter(|s| s.first_step < step).collect();
        if splits.last().is_none_or(|&last| Split { first_step: step, ..last } != own) {
            splits.push(own);
        }
        splits
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::options::Tail;
    use crate::plan::selection::Selection;

    fn schedule(samples: usize, tail: Tail, batch_size: u64, world_size: u64) -> Schedule {
        let selection = Arc::new(Selection::all(samples as u64));
        Schedule {
            selection,
            order: Order::Global,
            tail,
            seed: 5,
            batch_size,
            rank: 0,
            world_size,
            records: [].into(),
            window: 0,
            kind: Kind::Plain,
        }
    }

    /// Every rank's batches, joined step by step.
    fn global_batches(schedule: &Schedule, epoch: u64) -> Vec<Vec<Draw>> {
        let mut batches = vec![Vec::new(); schedule.global_steps() as usize];
        for rank in 0..schedule.world_size {
            let schedule = Schedule { rank, ..schedule.clone() };
            let plan = schedule.epoch(epoch, &[]);
            if schedule.tail != Tail::Keep {
                assert_eq!(schedule.steps(), schedule.global_steps());
            }
            for step in 0..schedule.steps() {
                let draws = plan.step(step, 1);
                let least = if schedule.tail == Tail::Keep { 1 } else { schedule.batch_size };
                assert!((least..=schedule.batch_size).contains(&(draws.len() as u64)));
                batches[step as usize].extend(draws);
            }
        }
        batches
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn ranks_share_out_the_global_batches_of_one_process(
            samples in 1..200usize,
            batch in 1..9u64,
            world in 1..9u64,
            tail in prop::sample::select(&[Tail::Drop, Tail::Pad, Tail::Keep]),
        ) {
            let batches = global_batches(&schedule(samples, tail, batch, world), 3);
            prop_assert_eq!(&batches, &global_batches(&schedule(samples, tail, batch * world, 1), 3));

            let draws = batches.concat();
            let distinct: HashSet<_> = draws.iter().map(|draw| (draw.id, draw.occurrence)).collect();
            prop_assert_eq!(distinct.len(), draws.len());
            let real: Vec<_> = draws.iter().filter(|draw| !draw.padding).map(|draw| draw.id).collect();
            let dropped = if tail == Tail::Drop { samples % (batch * world) as usize } else { 0 };
            prop_assert_eq!(real.len(), samples - dropped);
            prop_assert_eq!(real.iter().collect::<HashSet<_>>().len(), real.len());
        }
    }

    #[test]
    fn each_epoch_drops_another_tail() {
        let schedule = schedule(100, Tail::Drop, 8, 4);
        let ids = |epoch| global_batches(&schedule, epoch).concat().into_iter().map(|draw| draw.id);
        assert_eq!((0..4).flat_map(ids).collect::<HashSet<_>>().len(), 100);
    }
}
