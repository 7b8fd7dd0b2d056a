//! The `global` and `sequential` orders: one sequence for all ranks, cut into batches.

use std::ops::Range;

use super::schedule::{Draw, Schedule};
use super::shuffle::Shuffle;
use crate::random::{Purpose, Random};

pub(crate) struct Permuted {
    schedule: Schedule,
    shuffle: Option<Shuffle>,
    weighting: Random,
}

impl Permuted {
    pub fn in_order(schedule: Schedule, epoch: u64) -> Self {
        Self { weighting: schedule.weighting(epoch), shuffle: None, schedule }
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
        let (id, occurrence) = selection.sample(self.slot(position), self.weighting);
        Draw::new(id, lap * selection.slots() + occurrence, level, lap > 0)
    }

    /// Which of the selection's members is drawn at each of these positions.
    pub fn members(&self, positions: Range<u64>) -> Vec<u64> {
        let selection = &self.schedule.selection;
        let mut members: Vec<_> = positions.map(|position| position % selection.slots()).collect();
        if let Some(shuffle) = &self.shuffle {
            shuffle.get_each(&mut members);
        }
        members
            .iter_mut()
            .for_each(|slot| *slot = selection.member(*slot, self.weighting).0 as u64);
        members
    }

    fn slot(&self, position: u64) -> u64 {
        self.shuffle.as_ref().map_or(position, |shuffle| shuffle.get(position))
    }

    pub fn step(&self, step: u64, level: u8) -> Vec<Draw> {
        self.schedule.positions(step).map(|position| self.draw(position, level)).collect()
    }
}
