//! The `global` and `sequential` orders with buckets: each bucket has its own sequence of batches.

use std::sync::Arc;

use super::buckets::Buckets;
use super::permuted::Permuted;
use super::schedule::{Draw, Schedule};
use super::shuffle::Shuffle;
use crate::options::Order;
use crate::random::{Purpose, Random};

pub(crate) struct BucketPlan {
    buckets: Arc<Buckets>,
    plans: Vec<Permuted>,
    /// Mixes the whole batches of all buckets. Without it, they come bucket by bucket.
    shuffle: Option<Shuffle>,
}

impl BucketPlan {
    pub fn new(schedule: &Schedule, buckets: Arc<Buckets>, epoch: u64) -> Self {
        let is_shuffled = schedule.order != Order::Sequential;
        let plan = if is_shuffled { Permuted::shuffled } else { Permuted::in_order };
        let plans = schedule.by_bucket().into_iter().map(|bucket| plan(bucket, epoch)).collect();
        let random = Random::new(Purpose::Shuffle, schedule.seed).with(epoch);
        let shuffle = is_shuffled.then(|| Shuffle::new(buckets.whole_steps(), random));
        Self { buckets, plans, shuffle }
    }

    pub fn step(&self, step: u64, level: u8) -> Vec<Draw> {
        let ends = &self.buckets.step_ends;
        // The number of the batch, if the whole batches are counted bucket by bucket.
        let (bucket, number) = match step.checked_sub(self.buckets.whole_steps()) {
            Some(tail) => {
                let bucket = usize::from(self.buckets.tails[tail as usize].0);
                (bucket, ends[bucket])
            }
            None => {
                let number = self.shuffle.as_ref().map_or(step, |shuffle| shuffle.get(step));
                (ends.partition_point(|&end| end <= number), number)
            }
        };
        let first = bucket.checked_sub(1).map_or(0, |previous| ends[previous]);
        let mut draws = self.plans[bucket].step(number - first, level);
        draws.iter_mut().for_each(|draw| draw.bucket = bucket as u16);
        draws
    }
}
