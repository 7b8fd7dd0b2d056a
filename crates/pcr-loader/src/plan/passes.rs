//! One source of a blend in the `global` and `sequential` orders.
//!
//! An epoch makes some whole *passes* over the source, and then a partial one. Each epoch's partial
//! pass goes on through one fixed shuffle where the last stopped, so that at the end of any epoch no
//! sample has been drawn twice more than another.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::mix::Mix;
use super::schedule::{Draw, Schedule};
use super::seating::{Seat, Seating};
use super::selection::Selection;
use super::shuffle::Shuffle;
use crate::options::Order;
use crate::random::{Purpose, Random};

/// How an epoch's draws from one source divide into passes.
#[derive(Clone, Copy)]
pub(super) struct PassLayout {
    pub slots: u64,
    pub whole: u64,
    /// The length of the partial pass, and where in the fixed shuffle it starts.
    pub partial_len: u64,
    pub partial_start: u64,
    /// The stream of the fixed shuffle.
    pub fixed: Random,
    of_epoch: Random,
}

impl PassLayout {
    pub fn new(schedule: &Schedule, draws: u64, epoch: u64) -> Self {
        let (slots, random) =
            (schedule.selection.slots(), Random::new(Purpose::Pass, schedule.seed));
        let (whole, partial_len) = (draws / slots, draws % slots);
        let partial_start =
            (u128::from(epoch) * u128::from(partial_len) % u128::from(slots)) as u64;
        let (fixed, of_epoch) = (random.with(0), random.with(1).with(epoch));
        Self { slots, whole, partial_len, partial_start, fixed, of_epoch }
    }

    /// The stream that shuffles one pass of this epoch.
    pub fn random(&self, pass: u64) -> Random {
        self.of_epoch.with(pass)
    }
}

pub(crate) struct Passes {
    selection: Arc<Selection>,
    seating: Seating,
    source: usize,
    draws: u64,
    layout: PassLayout,
    /// None in the `sequential` order, which starts at the first sample in every epoch.
    fixed: Option<Shuffle>,
}

impl Passes {
    pub fn new(schedule: &Schedule, mix: Arc<Mix>, source: usize, epoch: u64) -> Self {
        let (draws, selection) = (mix.draws_of(source), schedule.selection.clone());
        let layout = PassLayout::new(schedule, draws, epoch);
        let fixed =
            (schedule.order == Order::Global).then(|| Shuffle::new(layout.slots, layout.fixed));
        Self { selection, seating: Seating::new(mix, schedule), source, draws, layout, fixed }
    }

    pub fn step(&self, step: u64, level: u8) -> Vec<Draw> {
        let PassLayout { slots, whole, partial_len, partial_start, .. } = self.layout;
        let mut shuffles = BTreeMap::new();
        let mut slot = |pass, index| {
            let Some(fixed) = &self.fixed else { return index };
            let len = if pass < whole { slots } else { partial_len };
            let shuffle = || Shuffle::new(len, self.layout.random(pass));
            let shuffled = shuffles.entry(pass).or_insert_with(shuffle).get(index);
            if pass < whole { shuffled } else { fixed.get((partial_start + shuffled) % slots) }
        };
        let draw = |Seat { position, .. }| {
            let (padding, repeated) = (position >= self.draws, position % self.draws);
            let id = self.selection.id(slot(repeated / slots, repeated % slots) as usize);
            Draw::new(id, if padding { position } else { position / slots }, level, padding)
        };
        self.seating.seats(step, self.source).into_iter().map(draw).collect()
    }
}
