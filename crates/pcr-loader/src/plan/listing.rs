//! All draws of an epoch as one list, in an order that reads neighbours together and repeats apart.
//!
//! *Sweep* k goes once through the dataset, and has the samples that are drawn more than k times.
//! All sweeps take the whole epoch, and each starts at another point of the dataset. So any part of
//! the list has its share of every sweep, and a sample's repeats lie far from each other.

use super::schedule::{Kind, Schedule};
use super::shuffle::Shuffle;
use super::stretch::{Extent, Slots, Stretch};
use super::windows::dealt;
use crate::random::{GOLDEN_GAMMA, Purpose, Random};

/// Ids and places in the list have 32 bits, since the list is held in memory.
pub(super) const MAX_LISTED: u64 = u32::MAX as u64;

/// One draw.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry {
    /// When it is read, as a fraction of the epoch.
    time: u32,
    pub id: u32,
    pub occurrence: u32,
}

pub(super) struct Listing {
    /// Each bucket has a whole number of global batches here.
    pub whole: Vec<Entry>,
    /// What is left over of each bucket.
    pub tails: Vec<Vec<Entry>>,
}

impl Listing {
    /// `window` is the size at which records are mixed.
    pub fn new(schedule: &Schedule, epoch: u64, window: u64) -> Self {
        let mut random = Random::new(Purpose::Listing, schedule.seed).with(epoch);
        let buckets = schedule.by_bucket();
        let mut counts = vec![0u32; Extent::samples(&schedule.records) as usize];
        for bucket in &buckets {
            bucket.selection.ids(bucket.weighting(epoch)).for_each(|id| counts[id as usize] += 1);
        }
        let mut whole = sweeps(&counts, reading_order(&schedule.records, window, random.with(0)));

        // A tail is a random stretch of its bucket's draws, which leaves the other reads unbroken.
        let mut counters: Vec<_> =
            buckets.iter().map(|bucket| random.below(bucket.selection.slots())).collect();
        let mut tails = vec![Vec::new(); buckets.len()];
        whole.retain(|&entry| {
            let bucket = bucket_of(schedule, entry);
            let slots = buckets[bucket].selection.slots();
            counters[bucket] = (counters[bucket] + 1) % slots;
            let is_in_tail = counters[bucket] < slots % schedule.global_batch();
            tails[bucket].extend(is_in_tail.then_some(entry));
            !is_in_tail
        });
        Self { whole, tails }
    }
}

pub(super) fn bucket_of(schedule: &Schedule, entry: Entry) -> usize {
    match &schedule.kind {
        Kind::Buckets(buckets) => buckets.assignment.of_id[entry.id as usize].into(),
        _ => 0,
    }
}

/// Every id of the dataset, in runs that take turns among several shuffled records.
fn reading_order(records: &[Extent], window: u64, random: Random) -> impl Iterator<Item = u64> {
    let shuffle = Shuffle::new(records.len() as u64, random.with(0));
    let stretch = |position| {
        let record = shuffle.get(position) as usize;
        Stretch { record, slots: Slots::All(records[record].ids.clone()) }
    };
    let all: Vec<_> = (0..records.len() as u64).map(stretch).collect();
    let runs = dealt(records, &all, window, &mut random.with(1)).into_iter();
    runs.flat_map(|chain| chain.stretches).flat_map(|run| run.slot(0)..run.slot(0) + run.len())
}

/// The draws of all sweeps by time, where the sample `id` is drawn `counts[id]` times.
fn sweeps(counts: &[u32], order: impl Iterator<Item = u64>) -> Vec<Entry> {
    let mut lengths = vec![0u64; counts.iter().copied().max().unwrap_or(0) as usize];
    for &count in counts {
        lengths[..count as usize].iter_mut().for_each(|length| *length += 1);
    }
    let mut entries = Vec::with_capacity(lengths.iter().sum::<u64>() as usize);
    let mut listed = vec![0u64; lengths.len()];
    for id in order {
        for occurrence in 0..counts[id as usize] {
            let sweep = occurrence as usize;
            let start = (u64::from(occurrence).wrapping_mul(GOLDEN_GAMMA) >> 32) as u32;
            let time = start.wrapping_add(((listed[sweep] << 32) / lengths[sweep]) as u32);
            entries.push(Entry { time, id: id as u32, occurrence });
            listed[sweep] += 1;
        }
    }
    entries.sort_unstable();
    entries
}
