//! The `global` and `sequential` orders: one sequence for all ranks, cut into batches.

use super::random::{Purpose, Random};
use super::shuffle::Shuffle;
use super::{Draw, EpochPlan, Schedule};

pub(super) struct Permuted {
    schedule: Schedule,
    shuffle: Option<Shuffle>,
    weighting: Random,
}

impl Permuted {
    pub fn in_order(schedule: Schedule, epoch: u64) -> Self {
        let weighting = Random::new(Purpose::Weights, schedule.seed).with(epoch);
        Self { schedule, shuffle: None, weighting }
    }

    pub fn shuffled(schedule: Schedule, epoch: u64) -> Self {
        let random = Random::new(Purpose::Shuffle, schedule.seed).with(epoch);
        let shuffle = Some(Shuffle::new(schedule.selection.slots(), random));
        Self { shuffle, ..Self::in_order(schedule, epoch) }
    }

    /// The draw at any position of the epoch. Past its end, the sequence repeats as padding.
    pub fn draw(&self, position: u64, level: u8) -> Draw {
        let selection = &self.schedule.selection;
        let (lap, position) = (position / selection.slots(), position % selection.slots());
        let slot = self.shuffle.as_ref().map_or(position, |shuffle| shuffle.get(position));
        let (id, occurrence) = selection.sample(slot, self.weighting);
        Draw { id, occurrence: lap * selection.slots() + occurrence, level, padding: lap > 0 }
    }
}

impl EpochPlan for Permuted {
    fn step(&self, step: u64, level: u8) -> Vec<Draw> {
        self.schedule.positions(step).map(|position| self.draw(position, level)).collect()
    }
}
