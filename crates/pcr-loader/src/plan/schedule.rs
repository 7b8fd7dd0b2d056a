//! How an epoch is cut into steps, and each step among the ranks.

use std::sync::Arc;

use super::buckets::Buckets;
use super::mix::Mix;
use super::selection::Selection;
use super::stretch::Extent;
use crate::options::{Order, Tail};
use crate::random::{Purpose, Random};

/// One sample's place in a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Draw {
    pub id: u64,
    /// Tells apart the draws of one sample within an epoch, so that each gets its own crops.
    pub occurrence: u64,
    pub level: u8,
    /// A repeat that only fills the last batch.
    pub padding: bool,
    /// The bucket whose shape its batch has.
    pub bucket: u16,
    /// Its dataset's place in a blend.
    pub source: u16,
}

impl Draw {
    pub(super) fn new(id: u64, occurrence: u64, level: u8, padding: bool) -> Self {
        Self { id, occurrence, level, padding, bucket: 0, source: 0 }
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
    pub kind: Kind,
}

/// What shapes an epoch, besides its order.
#[derive(Clone)]
pub(crate) enum Kind {
    Plain,
    /// The `streaming` order, with each sample's repeats spread over the epoch.
    Spread,
    /// Each global batch is of one bucket.
    Buckets(Arc<Buckets>),
    /// Each batch mixes these sources. The selection only counts the epoch's draws, and the order
    /// is `streaming` if that of any source is.
    Blend(Arc<Mix>, Arc<[Schedule]>),
    /// The source at this place in a blend. Its steps are those of the mix.
    Source(Arc<Mix>, usize),
}

impl Schedule {
    /// The schedule of each source of a blend, or else this one alone.
    pub fn sources(&self) -> &[Self] {
        match &self.kind {
            Kind::Blend(_, sources) => sources,
            _ => std::slice::from_ref(self),
        }
    }

    /// The samples of one bucket, or all if there are no buckets.
    pub fn selection_of(&self, bucket: u16) -> &Selection {
        match &self.kind {
            Kind::Buckets(buckets) => &buckets.selections[usize::from(bucket)],
            _ => &self.selection,
        }
    }

    /// A plain schedule for each bucket, or this one alone if there are no buckets.
    pub(super) fn by_bucket(&self) -> Vec<Self> {
        let Kind::Buckets(buckets) = &self.kind else { return vec![self.clone()] };
        let plain = |(bucket, selection): (u64, &Arc<Selection>)| Self {
            selection: selection.clone(),
            seed: Random::new(Purpose::Bucket, self.seed).with(bucket).key(),
            kind: Kind::Plain,
            ..self.clone()
        };
        (0..).zip(&buckets.selections).map(plain).collect()
    }

    /// A probe's schedule, whose samples are sorted into the buckets of the run that it was made from.
    ///
    /// Few samples may fill few batches, so the buckets' tails are kept if they are most of them.
    pub fn sorted_again(self) -> Self {
        let Kind::Buckets(of_run) = &self.kind else { return Self { kind: Kind::Plain, ..self } };
        let buckets = Buckets::new(of_run.assignment.clone(), &self.selection, self.global_batch());
        let is_enough = 2 * buckets.whole_steps() * self.global_batch() >= self.selection.slots();
        let tail = if is_enough { self.tail } else { Tail::Keep };
        Self { kind: Kind::Buckets(buckets.into()), tail, ..self }
    }

    /// The same global batches, as another rank of another world sees them.
    pub(super) fn as_rank(&self, rank: u64, world_size: u64) -> Self {
        Self { rank, world_size, batch_size: self.global_batch() / world_size, ..self.clone() }
    }

    /// The stream that turns weights into an epoch's draws.
    pub(super) fn weighting(&self, epoch: u64) -> Random {
        Random::new(Purpose::Weights, self.seed).with(epoch)
    }

    /// The number of slots that an epoch leaves out.
    pub(super) fn dropped(&self) -> u64 {
        self.selection.slots().saturating_sub(self.global_steps() * self.global_batch())
    }

    pub fn global_batch(&self) -> u64 {
        self.batch_size * self.world_size
    }

    /// The number of global batches in an epoch.
    pub fn global_steps(&self) -> u64 {
        self.whole_steps() + self.tails().count() as u64
    }

    /// The number of batches that this rank gets. A kept tail may be too short to reach it.
    pub fn steps(&self) -> u64 {
        let reaches = |&(_, len): &(u16, u64)| self.tail == Tail::Pad || len > self.rank;
        self.whole_steps() + self.tails().filter(reaches).count() as u64
    }

    /// The number of global batches that need no padding. They come first.
    pub(super) fn whole_steps(&self) -> u64 {
        match &self.kind {
            Kind::Buckets(buckets) => buckets.whole_steps(),
            Kind::Source(mix, _) => mix.draws() / self.global_batch(),
            _ => self.selection.slots() / self.global_batch(),
        }
    }

    /// The bucket and the length of each global batch that follows the whole ones.
    pub(super) fn tails(&self) -> impl Iterator<Item = (u16, u64)> {
        let (of_buckets, slots) = match &self.kind {
            Kind::Buckets(buckets) => (&buckets.tails[..], 0),
            Kind::Source(mix, _) => (&[][..], mix.draws()),
            _ => (&[][..], self.selection.slots()),
        };
        let all = of_buckets.iter().copied().chain([(0, slots % self.global_batch())]);
        all.filter(|&(_, len)| len > 0 && self.tail != Tail::Drop)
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
