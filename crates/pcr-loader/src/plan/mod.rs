//! What to read at each step, as a pure function of the seed, epoch, step, rank and world size.

mod balance;
mod locality;
#[cfg(test)]
mod locality_tests;
mod permuted;
pub(crate) mod random;
mod selection;
mod shuffle;
mod streaming;
#[cfg(test)]
mod streaming_tests;
mod stretch;

use std::sync::Arc;

use crate::{Order, Tail};
pub(crate) use locality::Locality;
pub use locality::LocalitySimulation;
use permuted::Permuted;
pub(crate) use selection::Selection;
pub(crate) use streaming::{Split, Streaming, default_window};
pub(crate) use stretch::Extent;

/// One sample's place in a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Draw {
    pub id: u64,
    /// Tells apart the draws of one sample within an epoch, so that each gets its own crops.
    pub occurrence: u64,
    pub level: u8,
    /// A repeat that only fills the last batch.
    pub padding: bool,
}

/// One epoch of one order, for one rank.
pub(crate) trait EpochPlan: Send + Sync {
    /// This rank's draws at `step`, for a loader that is set to `level`.
    fn step(&self, step: u64, level: u8) -> Vec<Draw>;

    /// The plan's windows, if it is read in windows and not step by step.
    fn streaming(&self) -> Option<&Streaming> {
        None
    }
}

/// Everything that decides which samples a rank gets.
#[derive(Clone)]
pub(crate) struct Schedule {
    pub selection: Arc<Selection>,
    pub order: Order,
    pub tail: Tail,
    pub seed: u64,
    pub batch_size: u64,
    pub rank: u64,
    pub world_size: u64,
    pub records: Arc<[Extent]>,
    /// The bytes that the `streaming` order mixes.
    pub window: u64,
}

impl Schedule {
    pub fn epoch(&self, epoch: u64, splits: &[Split]) -> Box<dyn EpochPlan> {
        match self.order {
            Order::Global => Box::new(Permuted::shuffled(self.clone(), epoch)),
            Order::Locality => Box::new(Locality::new(self.clone(), epoch)),
            Order::Sequential => Box::new(Permuted::in_order(self.clone(), epoch)),
            Order::Streaming => Box::new(Streaming::new(self, epoch, splits)),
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

    /// The number of slots that an epoch leaves out.
    fn dropped(&self) -> u64 {
        self.selection.slots().saturating_sub(self.global_steps() * self.global_batch())
    }

    pub fn global_batch(&self) -> u64 {
        self.batch_size * self.world_size
    }

    /// The number of global batches in an epoch.
    pub fn global_steps(&self) -> u64 {
        match self.tail {
            Tail::Drop => self.selection.slots() / self.global_batch(),
            Tail::Pad | Tail::Keep => self.selection.slots().div_ceil(self.global_batch()),
        }
    }

    /// The number of batches that this rank gets. A kept tail may be too short to reach it.
    pub fn steps(&self) -> u64 {
        let steps = self.global_steps();
        steps - u64::from(steps > 0 && self.positions(steps - 1).is_empty())
    }

    /// The number of batches that every rank gets.
    pub fn common_steps(&self) -> u64 {
        Self { rank: self.world_size - 1, ..self.clone() }.steps()
    }

    /// This rank's part of the epoch's sequence at `step`. Padding lies past the last slot.
    fn positions(&self, step: u64) -> std::ops::Range<u64> {
        self.positions_of(self.rank, step)
    }

    fn positions_of(&self, rank: u64, step: u64) -> std::ops::Range<u64> {
        let start = step * self.global_batch();
        let len = match self.tail {
            Tail::Keep => self.global_batch().min(self.selection.slots() - start),
            Tail::Drop | Tail::Pad => self.global_batch(),
        };
        let (each, extra) = (len / self.world_size, len % self.world_size);
        let boundary = |rank: u64| start + rank * each + rank.min(extra);
        boundary(rank)..boundary(rank + 1)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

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
