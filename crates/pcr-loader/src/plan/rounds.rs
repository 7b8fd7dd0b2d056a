//! Sharing a list of draws among the ranks, one window of each rank at a time.
//!
//! Each rank has one unbroken part of the list. In a *round* it adds the next window of that part to
//! its queues, of which it has one for each bucket. The ranks then take as many global batches of
//! each bucket as their queues hold together. A rank that is short takes from those with a surplus,
//! and what fills no batch waits for the next round. So ranks agree on every step's bucket, and each
//! still reads mostly its own part.

use std::collections::{BinaryHeap, VecDeque};

use super::listing::{Entry, bucket_of};
use super::schedule::Schedule;
use super::shuffle::Shuffle;
use super::windows::Split;
use crate::random::Random;

pub(super) struct Rounds<'a> {
    schedule: &'a Schedule,
    list: &'a [Entry],
    window: u64,
    ranks: usize,
    /// How much of each rank's part has been queued.
    queued: usize,
    /// Places in the list, by bucket and rank.
    queues: Vec<Vec<VecDeque<u32>>>,
    random: Random,
}

/// Some steps of all ranks.
pub(super) struct Round<'a> {
    list: &'a [Entry],
    /// The bucket of each step.
    pub buckets: Vec<u16>,
    /// Places in the list, by bucket and rank.
    taken: Vec<Vec<Vec<u32>>>,
    batch_size: usize,
    random: Random,
}

impl<'a> Rounds<'a> {
    /// `list` has a whole number of global batches of each of the `buckets`.
    pub fn new(
        schedule: &'a Schedule,
        (list, buckets): (&'a [Entry], usize),
        epoch: u64,
        split: Split,
    ) -> Self {
        let (ranks, random) = (split.world_size as usize, split.random(schedule.seed, epoch));
        let queues = vec![vec![VecDeque::new(); ranks]; buckets];
        Self { schedule, list, window: split.window, ranks, queued: 0, queues, random }
    }

    /// Queues equally many draws for each rank, until one of them has a window's worth.
    fn queue_window(&mut self) {
        let (records, each) = (&self.schedule.records, self.list.len() / self.ranks);
        let (mut bytes, mut last_records) = (vec![0u64; self.ranks], vec![0; self.ranks]);
        let mut is_full = false;
        while !is_full && self.queued < each {
            for (rank, (bytes, record)) in bytes.iter_mut().zip(&mut last_records).enumerate() {
                let place = rank * each + self.queued;
                let (entry, id) = (self.list[place], u64::from(self.list[place].id));
                if !records[*record].ids.contains(&id) {
                    *record = records.partition_point(|record| record.ids.end <= id);
                }
                *bytes = bytes.saturating_add(records[*record].bytes_per_sample());
                is_full |= *bytes >= self.window;
                self.queues[bucket_of(self.schedule, entry)][rank].push_back(place as u32);
            }
            self.queued += 1;
        }
    }
}

impl<'a> Iterator for Rounds<'a> {
    type Item = Round<'a>;

    /// The next round that has any steps.
    fn next(&mut self) -> Option<Round<'a>> {
        let global_batch = self.schedule.global_batch() as usize;
        let batches = |queues: &Vec<VecDeque<u32>>| {
            queues.iter().map(VecDeque::len).sum::<usize>() / global_batch
        };
        while self.queues.iter().all(|queues| batches(queues) == 0) {
            if self.queued == self.list.len() / self.ranks {
                return None;
            }
            self.queue_window();
        }
        let (batch_size, mut steps, mut taken) = (global_batch / self.ranks, vec![], vec![]);
        for (bucket, queues) in (0..).zip(&mut self.queues) {
            let count = batches(queues);
            steps.extend(std::iter::repeat_n(bucket, count));
            taken.push(take(queues, count * batch_size));
        }
        let random = self.random.with(self.queued as u64);
        let buckets = shuffled(&steps, random.with(u64::MAX)).collect();
        Some(Round { list: self.list, buckets, taken, batch_size, random })
    }
}

impl Round<'_> {
    /// The places in the list of one rank's batches, step after step.
    pub fn places(&self, rank: u64) -> Vec<u32> {
        let of_bucket = |(bucket, taken): (u64, &Vec<Vec<u32>>)| {
            self.batches(&taken[rank as usize], self.random.with(rank).with(bucket)).into_iter()
        };
        let mut by_bucket: Vec<_> = (0..).zip(&self.taken).map(of_bucket).collect();
        let mut places = Vec::with_capacity(self.buckets.len() * self.batch_size);
        for &bucket in &self.buckets {
            places.extend(by_bucket[usize::from(bucket)].by_ref().take(self.batch_size));
        }
        places
    }

    /// Shuffles whole samples, and deals their draws to the batches in turn, the most repeated last.
    ///
    /// A sample's repeats then go to different batches, and each batch gets its share of such samples.
    fn batches(&self, places: &[u32], random: Random) -> Vec<u32> {
        let mut draws: Vec<_> = places.iter().map(|&at| (self.list[at as usize].id, at)).collect();
        draws.sort_unstable();
        let mut samples: Vec<_> = draws.chunk_by(|a, b| a.0 == b.0).collect();
        samples.sort_by_cached_key(|draws| (draws.len(), random.with(draws[0].0.into()).key()));
        let mut batches = vec![Vec::new(); places.len() / self.batch_size];
        for (&(_, place), batch) in samples.into_iter().flatten().zip((0..batches.len()).cycle()) {
            batches[batch].push(place);
        }
        let (batches, random) = (Vec::from_iter(&batches), random.with(u64::MAX));
        let in_order = shuffled(&batches, random.with(0)).zip(1..);
        in_order.flat_map(|(batch, number)| shuffled(batch, random.with(number))).collect()
    }
}

/// Takes `count` for each rank: from its own queue first, and then from what others have left.
fn take(queues: &mut [VecDeque<u32>], count: usize) -> Vec<Vec<u32>> {
    let own = |queue: &mut VecDeque<u32>| queue.drain(..count.min(queue.len())).collect();
    let mut taken: Vec<Vec<_>> = queues.iter_mut().map(own).collect();
    // Taking from the longest queue keeps each rank's queue, and so its next window, small.
    let mut longest: BinaryHeap<_> = queues.iter().map(VecDeque::len).zip(0..).collect();
    for list in &mut taken {
        while list.len() < count
            && let Some((len, rank)) = longest.pop()
        {
            let moved = len.min(count - list.len());
            list.extend(queues[rank].drain(..moved));
            longest.push((len - moved, rank));
        }
    }
    taken
}

fn shuffled<T: Copy>(items: &[T], random: Random) -> impl Iterator<Item = T> {
    let shuffle = Shuffle::new(items.len() as u64, random);
    (0..items.len() as u64).map(move |position| items[shuffle.get(position) as usize])
}
