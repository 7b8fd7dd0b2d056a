//! One batch on its way through the threads.

use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use crossbeam::channel::{Receiver, Sender, bounded};

use crate::batch::Batch;
use crate::batch::buffer::Buffer;
use crate::batch::writer::BatchWriter;
use crate::error::{Error, Result};
use crate::fetch::Step;
use crate::sync::lock;

/// The filled buffers, or why there are none.
pub(super) type Outcome = Result<Vec<Buffer>>;

pub(super) struct Job {
    pub step: Arc<Step>,
    /// When the fetcher said that the step's samples can be taken.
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
    pub fn new(step: Step) -> (Arc<Self>, Receiver<Outcome>) {
        let (outcome, receiver) = bounded(1);
        let (fetched_at, writer, failure, skipped) = Default::default();
        let (step, missing) = (Arc::new(step), AtomicU8::new(2));
        (Arc::new(Self { step, fetched_at, writer, missing, failure, skipped, outcome }), receiver)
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
