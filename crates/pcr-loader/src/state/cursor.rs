//! A loader's position in its epochs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::saved::State;
use crate::plan::{Schedule, Split};

pub(crate) struct Cursor {
    pub epoch: u64,
    pub progress: Arc<Progress>,
    pub splits: Vec<Split>,
    pub phase: Phase,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Phase {
    /// The next iteration starts here.
    Chosen,
    /// The next iteration starts here, unless the epoch has no steps left.
    Restored,
    /// An iteration started here, so the next one is a new epoch, unless it failed.
    Begun,
}

impl Cursor {
    pub fn new(schedule: &Schedule, epoch: u64, phase: Phase) -> Self {
        Self { epoch, progress: Progress::at(0), splits: schedule.splits(&[], 0), phase }
    }

    pub fn restored(schedule: &Schedule, State { epoch, step, splits, .. }: &State) -> Self {
        let (splits, progress) = (schedule.splits(splits, *step), Progress::at(*step));
        Self { epoch: *epoch, progress, splits, phase: Phase::Restored }
    }

    pub fn step(&self) -> u64 {
        self.progress.step.load(Relaxed)
    }
}

/// What an epoch tells its loader.
#[derive(Debug)]
pub(crate) struct Progress {
    /// The next step to deliver.
    pub step: AtomicU64,
    /// Whether the caller got an error in place of that step's batch.
    pub failed: AtomicBool,
    /// Whether the policy has had its say before that step, which it must have once on every rank.
    pub reviewed: AtomicBool,
}

impl Progress {
    pub fn at(step: u64) -> Arc<Self> {
        Arc::new(Self { step: step.into(), failed: false.into(), reviewed: false.into() })
    }

    /// For a new iteration from the same step, which the old one can no longer move.
    pub fn again(&self) -> Arc<Self> {
        let again = Self::at(self.step.load(Relaxed));
        again.reviewed.store(self.reviewed.load(Relaxed), Relaxed);
        again
    }
}
