//! One batch on its way through the threads.

use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use crossbeam::channel::{Receiver, Sender, bounded};

use crate::batch::Batch;
use crate::batch::buffer::Buffer;
use crate::batch::writer::BatchWriter;
use crate::error::{Error, Result};
use crate::fetch::Step;
use crate::recipe::Recipe;
use crate::sync::lock;

/// The filled buffers, or why there are none.
pub(super) type Outcome = Result<Vec<Buffer>>;

pub(super) struct Job {
    /// The whole batch.
    pub step: Arc<Step>,
    /// What each of the loader's datasets gives to it. With one dataset, that is the step itself.
    pub parts: Vec<Arc<Step>>,
    /// For each draw of a blend, its index in its part.
    indexes: Vec<usize>,
    /// How many parts have draws that cannot be taken yet.
    unfetched: AtomicUsize,
    /// When the last of them could.
    pub fetched_at: OnceLock<Instant>,
    /// Given only once the batch is near, so that reading far ahead takes no pixel memory.
    pub writer: OnceLock<BatchWriter>,
    /// How many of those two must still be set before decoding starts.
    missing: AtomicU8,
    /// What ends the epoch.
    pub failure: EarliestError,
    /// What was wrong with a sample that another stands in for.
    pub skipped: EarliestError,
    outcome: Sender<Outcome>,
}

/// Keeps the error of the earliest sample, which does not depend on the threads' timing.
#[derive(Default)]
pub(super) struct EarliestError(Mutex<Option<(usize, Error)>>);

impl Job {
    /// A blend has a recipe for each source in `recipes`.
    pub fn new(step: Step, recipes: Option<&[Arc<Recipe>]>) -> (Arc<Self>, Receiver<Outcome>) {
        let step = Arc::new(step);
        let (parts, indexes) =
            recipes.map_or_else(|| (vec![step.clone()], Vec::new()), |all| divide(&step, all));
        let unfetched = parts.iter().filter(|part| !part.draws.is_empty()).count().into();
        let (outcome, receiver) = bounded(1);
        let (fetched_at, writer, failure, skipped) = Default::default();
        let missing = AtomicU8::new(2);
        let job = Self {
            step,
            parts,
            indexes,
            unfetched,
            fetched_at,
            writer,
            missing,
            failure,
            skipped,
            outcome,
        };
        (Arc::new(job), receiver)
    }

    /// The source of the batch's draw at `index`, and the draw's index in that source's part.
    pub fn locate(&self, index: usize) -> (usize, usize) {
        (self.step.draws[index].source.into(), self.indexes.get(index).copied().unwrap_or(index))
    }

    /// Notes that one part's samples can be taken. True if it was the last.
    pub fn part_fetched(&self) -> bool {
        let is_last = self.unfetched.fetch_sub(1, Ordering::AcqRel) == 1;
        is_last && self.fetched_at.set(Instant::now()).is_ok()
    }

    pub fn cancel(&self) {
        self.parts.iter().chain([&self.step]).for_each(|step| step.cancel.set());
    }

    /// Notes that `fetched_at` or `writer` has been set. True if decoding can now start.
    pub fn supplied(&self) -> bool {
        self.missing.fetch_sub(1, Ordering::AcqRel) == 1
    }

    pub fn finish(&self, outcome: Outcome) {
        // Nobody listens to a job that was cancelled.
        let _ = self.outcome.try_send(self.failure.take().map_or(outcome, Err));
    }

    /// Puts together the batch of a job that finished without an error.
    pub fn batch(&self, buffers: Vec<Buffer>) -> Batch {
        let Step { epoch, number, recipe, .. } = &*self.step;
        recipe.batch((*epoch, *number), self.writer.get().expect("it gave the buffers"), buffers)
    }
}

/// A step for each source, and the index of each of the batch's draws in its step.
fn divide(step: &Step, recipes: &[Arc<Recipe>]) -> (Vec<Arc<Step>>, Vec<usize>) {
    let (mut parts, mut indexes) = (vec![Vec::new(); recipes.len()], Vec::new());
    for &draw in &step.draws {
        let part = &mut parts[usize::from(draw.source)];
        indexes.push(part.len());
        part.push(draw);
    }
    let part = |(draws, recipe): (_, &Arc<Recipe>)| {
        Arc::new(Step::new((step.epoch, step.number), draws, recipe.clone()))
    };
    (parts.into_iter().zip(recipes).map(part).collect(), indexes)
}

impl EarliestError {
    pub fn note(&self, index: usize, error: Error) {
        let mut kept = lock(&self.0);
        if kept.as_ref().is_none_or(|(earliest, _)| index < *earliest) {
            *kept = Some((index, error));
        }
    }

    pub fn take(&self) -> Option<Error> {
        lock(&self.0).take().map(|(_, error)| error)
    }
}
