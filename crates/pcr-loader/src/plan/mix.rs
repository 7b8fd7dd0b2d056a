//! How many samples each source of a blend gives to each global batch.

use std::ops::Range;

use super::apportion::apportion;
use crate::random::{GOLDEN_GAMMA, scale_to};

/// The same in every epoch, and on any number of ranks.
///
/// A global batch is a *row* that has the first source's samples, then the second's, and so on.
pub(crate) struct Mix {
    /// In billionths.
    pub weights: Vec<u64>,
    /// For each step and for the epoch's end: how many draws before then are of the first 0, 1, 2
    /// and so on sources.
    totals: Vec<u64>,
}

impl Mix {
    /// An epoch of `draws`, of which the last may not fill a global batch.
    pub(super) fn new(weights: Vec<u64>, draws: u64, global_batch: u64) -> Self {
        let (steps, tail) = (draws / global_batch, draws % global_batch);
        let in_whole = apportion(draws - tail, &weights);
        let mut mix = Self { totals: vec![0; weights.len() + 1], weights };

        // What does not divide evenly among the steps is dealt round `steps` columns, one source after
        // another, so no column gets two of one source. Golden strides through the columns then
        // spread each source's extra samples evenly over the epoch.
        let stride = golden_stride(steps);
        let mut column = 0;
        for _ in 0..steps {
            let mut first = 0;
            mix.push_step(in_whole.iter().map(|&count| {
                let has_extra = (column + steps - first) % steps < count % steps;
                first = (first + count) % steps;
                count / steps + u64::from(has_extra)
            }));
            column = (column + stride) % steps;
        }
        if tail > 0 {
            let wanted = apportion(draws, &mix.weights).into_iter().zip(in_whole);
            let lacking: Vec<_> = wanted.map(|(all, so_far)| all.saturating_sub(so_far)).collect();
            mix.push_step(apportion(tail, &lacking).into_iter());
        }
        mix
    }

    fn push_step(&mut self, counts: impl Iterator<Item = u64>) {
        let (previous, mut in_row) = (self.totals.len() - self.weights.len(), 0);
        self.totals.push(0);
        for (source, count) in counts.enumerate() {
            in_row += count;
            self.totals.push(self.totals[previous + source] + in_row);
        }
    }

    fn total(&self, step: u64, sources: usize) -> u64 {
        self.totals[step as usize * (self.weights.len() + 1) + sources]
    }

    pub(super) fn steps(&self) -> u64 {
        (self.totals.len() / (self.weights.len() + 1) - 1) as u64
    }

    /// The number of draws in an epoch.
    pub(super) fn draws(&self) -> u64 {
        self.total(self.steps(), self.weights.len())
    }

    /// The number of those that are of `source`.
    pub fn draws_of(&self, source: usize) -> u64 {
        self.draws_before(self.steps(), source)
    }

    pub(super) fn draws_before(&self, step: u64, source: usize) -> u64 {
        self.total(step, source + 1) - self.total(step, source)
    }

    /// The part of a step's row that these sources have.
    pub(super) fn row(&self, step: u64, sources: Range<usize>) -> Range<u64> {
        let boundary = |sources| self.total(step + 1, sources) - self.total(step, sources);
        boundary(sources.start)..boundary(sources.end)
    }

    /// The source that gives the most samples, or the last of those that do.
    pub(super) fn largest(&self) -> usize {
        (0..self.weights.len()).max_by_key(|&source| self.draws_of(source)).unwrap_or(0)
    }
}

/// A stride that visits all of `len` places round a circle, and is near their golden section.
fn golden_stride(len: u64) -> u64 {
    let is_coprime = |&stride: &u64| {
        let (mut a, mut b) = (stride, len);
        while b > 0 {
            (a, b) = (b, a % b);
        }
        a == 1
    };
    (scale_to(GOLDEN_GAMMA, len)..len).find(is_coprime).unwrap_or(1)
}
