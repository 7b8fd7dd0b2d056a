//! The iterator over one epoch.

use std::fmt;
use std::iter::FusedIterator;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;
use std::time::{Duration, Instant};

use crate::batch::Batch;
use crate::error::{Error, Result};
use crate::fetch::Exchange;
use crate::pipeline::{Context, Pipeline};
use crate::plan::Split;
use crate::state::cursor::Progress;

/// The batches of one epoch, in order. Dropping it stops its threads.
///
/// It does not borrow its [`Loader`](crate::Loader), and follows changes of level and size there.
/// After an error it ends, and the loader's state stays before the batch that failed. The loader's
/// next iteration starts at that batch.
pub struct Epoch {
    context: Arc<Context>,
    number: u64,
    progress: Arc<Progress>,
    stage: Stage,
    /// When the caller got the batch that it is working on, and how large that is.
    delivered: Option<(Instant, usize)>,
}

enum Stage {
    Running(Box<Pipeline>),
    Failed(Error),
    Ended,
}

impl Epoch {
    pub(crate) fn start(
        context: Arc<Context>,
        number: u64,
        progress: Arc<Progress>,
        splits: &[Split],
    ) -> Self {
        let steps = progress.step.load(Relaxed)..context.schedule.steps();
        let stage = match context.process.check() {
            Err(error) => Stage::Failed(error),
            Ok(()) if steps.is_empty() => Stage::Ended,
            Ok(()) => (context.control.follow_plan((number, steps.start)))
                .and_then(|()| Pipeline::start(context.clone(), number, steps, splits))
                .map_or_else(Stage::Failed, |pipeline| Stage::Running(pipeline.into())),
        };
        let epoch = Self { context, number, progress, stage, delivered: None };
        epoch.finish_with_other_ranks();
        epoch
    }

    /// Which epoch this is.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// The number of batches still to come, unless one fails.
    pub fn remaining(&self) -> u64 {
        match self.stage {
            Stage::Running(_) => self.context.schedule.steps() - self.progress.step.load(Relaxed),
            Stage::Failed(_) | Stage::Ended => 0,
        }
    }

    /// What the caller needs to carry samples between ranks, if the loader was built for that.
    #[doc(hidden)]
    pub fn exchange(&self) -> Option<Exchange> {
        match &self.stage {
            Stage::Running(pipeline) => pipeline.exchange(),
            Stage::Failed(_) | Stage::Ended => None,
        }
    }

    /// As [`next`](Iterator::next), but gives [`Poll::Pending`] if no batch is ready in time.
    ///
    /// Nothing is lost then, so the caller can look for signals and try again.
    pub fn next_timeout(&mut self, timeout: Duration) -> Poll<Option<Result<Batch>>> {
        let next = std::task::ready!(self.next_uncounted(timeout));
        match &next {
            Some(Ok(batch)) => self.count_delivery(batch.len()),
            Some(Err(_)) => self.count_failure(),
            None => {}
        }
        Poll::Ready(next)
    }

    /// For bindings, which can still fail or be interrupted before their caller has the batch.
    /// They must call `count_delivery` before they ask for another.
    #[doc(hidden)]
    pub fn next_uncounted(&mut self, timeout: Duration) -> Poll<Option<Result<Batch>>> {
        self.abandon_if_forked();
        if let Err(error) = self.review() {
            self.stage = Stage::Failed(error);
        }
        let Stage::Running(pipeline) = &mut self.stage else {
            return Poll::Ready(match std::mem::replace(&mut self.stage, Stage::Ended) {
                Stage::Failed(error) => Some(Err(error)),
                _ => None,
            });
        };
        let batch = std::task::ready!(pipeline.next(timeout));
        if batch.is_ok() && self.progress.step.load(Relaxed) + 1 == self.context.schedule.steps() {
            pipeline.hand_over();
        }
        if batch.is_err() || self.remaining() == 1 {
            self.stage = Stage::Ended;
        }
        Poll::Ready(Some(batch))
    }

    /// Moves the loader's state past the batch that `next_uncounted` gave.
    #[doc(hidden)]
    pub fn count_delivery(&mut self, images: usize) {
        self.delivered = Some((Instant::now(), images));
        self.context.counters.delivered(images);
        self.progress.step.fetch_add(1, Relaxed);
        self.progress.failed.store(false, Relaxed);
        self.progress.reviewed.store(false, Relaxed);
        self.finish_with_other_ranks();
    }

    /// Makes the loader's next iteration start at the batch that was not delivered.
    #[doc(hidden)]
    pub fn count_failure(&self) {
        self.progress.failed.store(true, Relaxed);
    }

    /// Notes how long the last batch kept the caller busy, and lets the policy act once for each step.
    fn review(&mut self) -> Result<()> {
        if let Some((time, images)) = self.delivered.take() {
            self.context.counters.trained(time.elapsed(), images);
        }
        let Progress { step, reviewed, .. } = &*self.progress;
        if matches!(self.stage, Stage::Running(_)) && !reviewed.load(Relaxed) {
            self.context.review((self.number, step.load(Relaxed)))?;
            reviewed.store(true, Relaxed);
        }
        Ok(())
    }

    /// A rank that a kept tail does not reach is done one step early, and its state must say so.
    fn finish_with_other_ranks(&self) {
        if self.progress.step.load(Relaxed) == self.context.schedule.steps() {
            self.progress.step.store(self.context.schedule.global_steps(), Relaxed);
        }
    }

    /// The threads exist only in the parent, so here the pipeline can be neither used nor dropped.
    fn abandon_if_forked(&mut self) {
        if matches!(self.stage, Stage::Running(_)) && self.context.process.has_forked() {
            std::mem::forget(std::mem::replace(&mut self.stage, Stage::Failed(Error::Forked)));
        }
    }
}

impl Iterator for Epoch {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        loop {
            if let Poll::Ready(item) = self.next_timeout(Duration::MAX) {
                return item;
            }
        }
    }
}

impl FusedIterator for Epoch {}

impl Drop for Epoch {
    fn drop(&mut self) {
        self.abandon_if_forked();
    }
}

impl fmt::Debug for Epoch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Epoch")
            .field("number", &self.number)
            .field("progress", &self.progress)
            .finish()
    }
}
