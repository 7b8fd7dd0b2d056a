//! How an epoch is cut into steps, and each step among the ranks.

use std::sync::Arc;

use super::selection::Selection;
use super::stretch::Extent;
use crate::options::{Order, Tail};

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
    /// The number of slots that an epoch leaves out.
    pub(super) fn dropped(&self) -> u64 {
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
    pub(super) fn positions(&self, step: u64) -> std::ops::Range<u64> {
        self.positions_of(self.rank, step)
    }

    pub(super) fn positions_of(&self, rank: u64, step: u64) -> std::ops::Range<u64> {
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
