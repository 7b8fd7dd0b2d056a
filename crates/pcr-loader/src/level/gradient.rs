//! The paper's tuner: the lowest level whose gradient still points the way that of `full` does.

use crate::error::{Error, Result};
use crate::options::{Order, Tail};
use crate::plan::{Schedule, Selection};
use crate::random::{Purpose, Random};

/// Packing shuffles, so neighbours are a fair sample, and take few reads. Several stretches of them
/// also reach what was appended.
const STRETCHES: u64 = 8;

/// When to compare gradients, and how alike they must be. See [`Loader::probe`](crate::Loader::probe).
#[derive(Clone, Debug)]
#[must_use]
pub struct ByGradient {
    pub(crate) threshold: f64,
    warm_up: u64,
    every: u64,
    samples: Option<u64>,
    split: bool,
}

impl Default for ByGradient {
    fn default() -> Self {
        Self { threshold: 0.9, warm_up: 1, every: 5, samples: None, split: false }
    }
}

impl ByGradient {
    /// The least cosine that a level must reach. The default is 0.9.
    pub fn threshold(self, threshold: f64) -> Self {
        Self { threshold, ..self }
    }

    /// The epochs before the first probe, in which the loader keeps its level. The default is 1.
    pub fn warm_up(self, epochs: u64) -> Self {
        Self { warm_up: epochs, ..self }
    }

    /// The epochs from one probe to the next. The default is 5.
    pub fn every(self, epochs: u64) -> Self {
        Self { every: epochs, ..self }
    }

    /// The size of the probe, which is rounded up to whole batches.
    ///
    /// The default is a sixteenth of an epoch, from 64 to 1,280.
    pub fn samples(self, samples: u64) -> Self {
        Self { samples: Some(samples), ..self }
    }

    /// Gives each rank only its share of the probe. The caller must then add up the ranks' gradients.
    pub fn split(self, split: bool) -> Self {
        Self { split, ..self }
    }

    /// Lets bindings refuse unusable values before the first probe.
    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        if !(-1.0..=1.0).contains(&self.threshold) {
            return Err(Error::option("threshold", "give a cosine from -1 to 1"));
        }
        if self.every == 0 || self.samples == Some(0) {
            return Err(Error::option("tuner", "`every` and `samples` must be 1 or more"));
        }
        Ok(())
    }

    pub(crate) fn is_due(&self, epoch: u64, last: Option<u64>) -> bool {
        epoch >= last.map_or(self.warm_up, |last| last.saturating_add(self.every))
    }

    /// The probe's own order, which depends on the run's samples and seed and not on its epoch.
    pub(crate) fn schedule(&self, run: &Schedule) -> Result<Schedule> {
        let (rank, world_size) = if self.split { (run.rank, run.world_size) } else { (0, 1) };
        let (slots, batch) = (run.selection.slots(), run.batch_size * world_size);
        let wanted = self.samples.unwrap_or((slots / 16).clamp(64, 1280));
        let count = wanted.min(slots).next_multiple_of(batch).min(slots);
        let mut random = Random::new(Purpose::Probe, run.seed);
        let (first, gap) = (random.below(slots), (slots - count) / STRETCHES);
        let slot = |index| (first + index + index * STRETCHES / count * gap) % slots;
        let mut ids: Vec<_> = (0..count).map(|i| run.selection.sample(slot(i), random).0).collect();
        ids.sort_unstable();
        ids.dedup();
        // Batch norm makes little sense of a last batch of a few samples.
        let tail = if ids.len() as u64 >= batch { Tail::Drop } else { Tail::Keep };
        let samples = run.records.last().map_or(0, |record| record.ids.end);
        let selection = Selection::subset(ids, samples)?.into();
        Ok(Schedule { selection, order: Order::Sequential, tail, rank, world_size, ..run.clone() })
    }
}

/// The cosine of the angle between two gradients. It is NaN if either is zero, which passes no threshold.
pub fn cosine(a: &[f32], b: &[f32]) -> f64 {
    let dot = |a: &[f32], b: &[f32]| -> f64 {
        a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
    };
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()
}
