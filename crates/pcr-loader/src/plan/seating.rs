//! Sharing the global batches of a blend among the ranks.
//!
//! A rank takes every `world_size`-th sample of the row, and so has each source's share to rounding.
//! The row turns by one place at each step, so that no rank always gets the samples left by rounding.
//! Batches and ranks are sorted by reversed bits. That mixes the sources evenly in each batch, and
//! makes the batches of 2, 4, 8 or more ranks the slices of one process's batch.

use std::ops::Range;
use std::sync::Arc;

use super::mix::Mix;
use super::schedule::Schedule;
use crate::options::Tail;

/// One rank's part of a mix.
pub(super) struct Seating {
    mix: Arc<Mix>,
    rank: u64,
    world_size: u64,
    global_batch: u64,
    /// This rank's first place in a whole row that has not been turned.
    offset: u64,
    /// The source that fills up the last batch, if that is padded.
    pads: Option<usize>,
}

/// One sample's place in a batch.
pub(super) struct Seat {
    /// What the batch is sorted by.
    pub order: u64,
    /// Its place among the source's draws in this epoch. Padding lies past the last.
    pub position: u64,
}

impl Seating {
    pub fn new(mix: Arc<Mix>, schedule: &Schedule) -> Self {
        let &Schedule { rank, world_size, tail, .. } = schedule;
        let mut offsets: Vec<_> = (0..world_size).collect();
        let offset = *offsets.select_nth_unstable_by_key(rank as usize, |o| o.reverse_bits()).1;
        let pads = (tail == Tail::Pad).then(|| mix.largest());
        Self { mix, rank, world_size, global_batch: schedule.global_batch(), offset, pads }
    }

    /// The seats of `source` in this rank's batch, in their order.
    pub fn seats(&self, step: u64, source: usize) -> Vec<Seat> {
        let (row, len) = (self.mix.row(step, source..source + 1), self.row_len(step));
        let (before, global) = (self.mix.draws_before(step, source), self.global_batch);
        let order = |place: u64| match len == global {
            true => ((place + global - step % global) % global).reverse_bits(),
            false => place,
        };
        let seat = |place| Seat { order: order(place), position: before + (place - row.start) };
        let mut seats: Vec<_> = self.own(step, row.clone()).map(seat).collect();
        seats.sort_unstable_by_key(|seat| seat.order);
        if self.pads == Some(source) {
            let all = self.mix.draws_of(source);
            let padding = |place| Seat { order: place, position: all + (place - len) };
            seats.extend(self.own(step, len..global).map(padding));
        }
        seats
    }

    /// How many of those seats there are, without padding.
    pub fn count(&self, step: u64, source: usize) -> u64 {
        self.own(step, self.mix.row(step, source..source + 1)).size_hint().0 as u64
    }

    /// How many of them are padding.
    pub fn padding(&self, step: u64, source: usize) -> u64 {
        let places = self.own(step, self.row_len(step)..self.global_batch);
        if self.pads == Some(source) { places.count() as u64 } else { 0 }
    }

    fn row_len(&self, step: u64) -> u64 {
        self.mix.row(step, 0..self.mix.weights.len()).end
    }

    /// This rank's among some places of a step's row. A short row reaches the lowest ranks first.
    fn own(&self, step: u64, places: Range<u64>) -> impl Iterator<Item = u64> + use<> {
        let world = self.world_size;
        let is_whole = self.row_len(step) == self.global_batch;
        let first = if is_whole { (self.offset + step) % world } else { self.rank };
        let taken_before = |place: u64| (place + world - 1 - first) / world;
        (taken_before(places.start)..taken_before(places.end)).map(move |nth| first + nth * world)
    }
}
