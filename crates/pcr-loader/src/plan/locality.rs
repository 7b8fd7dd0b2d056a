//! The `locality` order: the global batches of `global`, with each sample at the rank that owns it.
//!
//! A rank caches its share from the start, and gives away the samples that lie last in it. So the
//! uncached ones are the first to go to ranks that are short, whatever the caches' size and the
//! level, and the plan needs to know neither.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::balance::{Transfer, balance};
use super::permuted::Permuted;
use super::schedule::{Draw, Kind, Schedule};
use super::selection::Selection;
use crate::options::{Order, Tail};

/// Cuts the selection's members, which are sorted by id, into one unbroken share for each rank.
#[derive(Clone, Copy)]
struct Shares {
    members: u64,
    ranks: u64,
}

impl Shares {
    fn of(schedule: &Schedule) -> Self {
        Self { members: schedule.selection.members(), ranks: schedule.world_size }
    }

    fn owner(self, member: u64) -> usize {
        (member * self.ranks / self.members) as usize
    }

    fn share(self, rank: u64) -> Range<u64> {
        let start = |rank: u64| (rank * self.members).div_ceil(self.ranks);
        start(rank)..start(rank + 1)
    }
}

impl Schedule {
    /// The samples that this rank caches, in rising order.
    pub fn owned_ids(&self) -> impl Iterator<Item = u64> {
        let members = Shares::of(self).share(self.rank).map(|member| member as usize);
        members.filter(|&member| self.selection.has_weight(member)).map(|at| self.selection.id(at))
    }

    /// The ids from this rank's first sample to its last.
    pub fn owned_span(&self) -> Range<u64> {
        let Range { start, end } = Shares::of(self).share(self.rank);
        let id = |member| self.selection.id(member as usize);
        if start < end { id(start)..id(end - 1) + 1 } else { 0..0 }
    }
}

pub(crate) struct Locality {
    schedule: Schedule,
    global: Permuted,
}

/// One rank's dealings with the others at one step.
pub(crate) struct Trades {
    pub sources: Vec<usize>,
    /// The ids that go to each other rank.
    pub gifts: Vec<(usize, Vec<u64>)>,
}

/// One global batch, sorted by owner and evened out.
struct Division {
    first_position: u64,
    members: Vec<u64>,
    owners: Vec<u32>,
    transfers: Vec<Transfer>,
}

impl Locality {
    pub fn new(schedule: Schedule, epoch: u64) -> Self {
        Self { global: Permuted::shuffled(schedule.clone(), epoch), schedule }
    }

    pub fn trades(&self, step: u64) -> Trades {
        let (division, rank) = (self.divide(step), self.schedule.rank as usize);
        let own = &division.holdings([rank])[&rank];
        let id = |&(member, _): &(u64, u64)| self.schedule.selection.id(member as usize);
        let gift = |t: &Transfer| (t.to, own[t.samples.clone()].iter().map(id).collect());
        let transfers = || division.transfers.iter();
        Trades {
            sources: transfers().filter(|t| t.to == rank).map(|t| t.from).collect(),
            gifts: transfers().filter(|t| t.from == rank).map(gift).collect(),
        }
    }

    fn divide(&self, step: u64) -> Division {
        let (schedule, shares) = (&self.schedule, Shares::of(&self.schedule));
        let positions = |rank| schedule.positions_of(rank, step);
        let all = positions(0).start..positions(shares.ranks - 1).end;
        let members = self.global.members(all.clone());
        let owners: Vec<_> = members.iter().map(|&member| shares.owner(member) as u32).collect();
        let mut owned = vec![0; shares.ranks as usize];
        owners.iter().for_each(|&owner| owned[owner as usize] += 1);
        let transfers = balance(&owned, |rank| length(positions(rank as u64)));
        Division { first_position: all.start, members, owners, transfers }
    }
}

impl Division {
    /// What each of `ranks` owns, as members with their positions, from the start of its share.
    fn holdings(&self, ranks: impl IntoIterator<Item = usize>) -> BTreeMap<usize, Vec<(u64, u64)>> {
        let holding = |rank| {
            let places = self.owners.iter().enumerate().filter(|&(_, &o)| o as usize == rank);
            let mut held: Vec<_> =
                places.map(|(at, _)| (self.members[at], self.first_position + at as u64)).collect();
            held.sort_unstable();
            (rank, held)
        };
        ranks.into_iter().map(holding).collect()
    }
}

impl Locality {
    pub fn step(&self, step: u64, level: u8) -> Vec<Draw> {
        let (division, rank) = (self.divide(step), self.schedule.rank as usize);
        let received = || division.transfers.iter().filter(|transfer| transfer.to == rank);
        let holdings = division.holdings(received().map(|transfer| transfer.from).chain([rank]));
        let kept = holdings[&rank].iter().take(length(self.schedule.positions(step)));
        let moved = received().flat_map(|t| &holdings[&t.from][t.samples.clone()]);
        let mut positions: Vec<_> = kept.chain(moved).map(|&(_, position)| position).collect();
        positions.sort_unstable();
        positions.into_iter().map(|position| self.global.draw(position, level)).collect()
    }
}

fn length(range: Range<u64>) -> usize {
    (range.end - range.start) as usize
}

/// The planner of one rank and epoch, without a dataset, for benchmarks.
#[doc(hidden)]
pub struct LocalitySimulation(Locality);

impl LocalitySimulation {
    pub fn new(samples: u64, batch_size: u64, (rank, world_size): (u64, u64), epoch: u64) -> Self {
        let schedule = Schedule {
            selection: Arc::new(Selection::all(samples)),
            order: Order::Locality,
            tail: Tail::Drop,
            seed: 0,
            batch_size,
            rank,
            world_size,
            records: [].into(),
            window: 0,
            kind: Kind::Plain,
        };
        Self(Locality::new(schedule, epoch))
    }

    pub fn steps(&self) -> u64 {
        self.0.schedule.steps()
    }

    /// All that a loader plans for a step. It returns the size of the batch.
    pub fn plan(&self, step: u64) -> usize {
        self.0.step(step, 1).len()
    }

    /// The samples that move at `step` between all ranks, and the number of transfers.
    pub fn moves(&self, step: u64) -> (usize, usize) {
        let transfers = self.0.divide(step).transfers;
        (transfers.iter().map(|transfer| transfer.samples.len()).sum(), transfers.len())
    }
}
