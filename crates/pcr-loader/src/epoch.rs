//! The iterator over one epoch.

use std::fmt;
use std::iter::FusedIterator;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use crate::batch::Batch;
use crate::error::{Error, Result};
use crate::fetch::Exchange;
use crate::pipeline::{Context, Pipeline};
use crate::state::{Iteration, Origin, Position, Status, Tracker};

/// The batches of one epoch, in order. Dropping it stops its threads.
///
/// It does not borrow its [`Loader`](crate::Loader), and follows changes of level and size there.
/// After an error it ends, and the loader's state stays before the batch that failed. The loader's
/// next iteration starts at that batch.
pub struct Epoch {
    tracker: Arc<Tracker>,
    context: Arc<Context>,
    /// Until it has begun, only the position is set: that from which it prefetches.
    iteration: Iteration,
    has_begun: bool,
    /// The step after its last.
    end: u64,
    stage: Stage,
    /// When the caller got the batch that it is working on, and how large that is.
    delivered: Option<(Instant, usize)>,
}

enum Stage {
    Running(Box<Pipeline>),
    Failed(Error),
    /// Every batch has been given, and the caller has yet to ask for one more.
    Complete,
    Idle,
}

impl Epoch {
    /// An iterator that has not begun, and has no threads.
    fn idle(tracker: Arc<Tracker>) -> Self {
        let (context, mut iteration) = (tracker.context(), Iteration::default());
        iteration.position = tracker.cursor().upcoming().position;
        let (end, stage) = (context.steps(), Stage::Idle);
        Self { tracker, context, iteration, has_begun: false, end, stage, delivered: None }
    }

    /// An iterator that takes its epoch now.
    pub(crate) fn begun(tracker: Arc<Tracker>) -> Self {
        let mut epoch = Self::idle(tracker);
        epoch.begin_as(Status::Running);
        epoch
    }

    /// An iterator that takes its epoch when it is asked for a batch. It prefetches from the
    /// upcoming position meanwhile, unless that would wait for peers or be at the wrong level.
    pub(crate) fn lazy(tracker: Arc<Tracker>) -> Self {
        let mut epoch = Self::idle(tracker);
        let (setting, place) = (epoch.context.control.setting(), epoch.place());
        if epoch.context.config.options.peer_timeout.is_none()
            && setting.planned(place).is_none_or(|(level, _)| level == setting.recipe.level)
        {
            epoch.stage = epoch.start_pipeline().unwrap_or(Stage::Idle);
        }
        epoch
    }

    /// An iterator over the one batch at `position`, which moves no loader's cursor.
    pub(crate) fn single(context: Context, position: &Position) -> Self {
        let tracker = Tracker::new(context.into());
        tracker.update(|cursor| cursor.restore(position.clone()));
        let mut epoch = Self::idle(tracker);
        epoch.end = epoch.end.min(position.step + 1);
        epoch.begin_as(Status::Running);
        // No peer knows of this batch, so it must not wait for any.
        epoch.exchange().inspect(|exchange| exchange.deliver(position.step, []));
        epoch
    }

    /// Which epoch this is or, before it has begun, which it would be.
    pub fn number(&self) -> u64 {
        match self.has_begun {
            true => self.iteration.position.epoch,
            false => self.tracker.cursor().upcoming().position.epoch,
        }
    }

    /// The number of batches still to come, unless one fails.
    pub fn remaining(&self) -> u64 {
        match self.stage {
            _ if !self.has_begun => {
                let first = self.tracker.cursor().upcoming().position.step;
                self.tracker.context().steps().saturating_sub(first)
            }
            Stage::Running(_) => self.end - self.iteration.position.step,
            Stage::Failed(_) | Stage::Complete | Stage::Idle => 0,
        }
    }

    /// As [`next`](Iterator::next), but gives [`Poll::Pending`] if no batch is ready in time.
    ///
    /// Nothing is lost then, so the caller can look for signals and try again.
    pub fn next_timeout(&mut self, timeout: Duration) -> Poll<Option<Result<Batch>>> {
        let next = std::task::ready!(self.next_uncounted(timeout)).and_then(Result::transpose);
        match &next {
            Some(Ok(batch)) => self.count_delivery(batch.len()),
            Some(Err(_)) => self.count_failure(),
            None => {}
        }
        Poll::Ready(next)
    }

    fn place(&self) -> (u64, u64) {
        (self.iteration.position.epoch, self.iteration.position.step)
    }

    /// Takes the cursor's upcoming start, and keeps what was prefetched if it is from there.
    fn begin_as(&mut self, status: Status) {
        self.abandon_if_forked();
        let (iteration, mistake) = self.tracker.update(|cursor| cursor.begin(status));
        mistake.inspect(|mistake| log::warn!("{mistake}"));
        let mut is_prefetched = matches!(self.stage, Stage::Running(_))
            && iteration.position == self.iteration.position;
        (self.iteration, self.has_begun) = (iteration, true);
        let context = self.tracker.context();
        if !Arc::ptr_eq(&context, &self.context) {
            (self.end, self.context, is_prefetched) = (context.steps(), context, false);
        }
        if !is_prefetched {
            self.stage = Stage::Idle;
            self.stage = self.start_pipeline().unwrap_or_else(Stage::Failed);
        }
        if self.iteration.position.step >= self.end {
            self.report_position();
        }
    }

    fn start_pipeline(&self) -> Result<Stage> {
        self.context.process.check()?;
        let Position { epoch, step, splits, .. } = &self.iteration.position;
        if *step >= self.end {
            return Ok(Stage::Idle);
        }
        self.context.control.follow_plan(self.place())?;
        let (context, splits) = (self.context.clone(), self.context.splits(splits));
        Ok(Stage::Running(Pipeline::start(context, *epoch, *step..self.end, &splits)?.into()))
    }

    /// Notes how long the last batch kept the caller busy, and lets the policy act once for each step.
    fn review(&mut self) -> Result<()> {
        if let Some((time, images)) = self.delivered.take() {
            self.context.counters.trained(time.elapsed(), images);
        }
        if matches!(self.stage, Stage::Running(_)) && !self.iteration.position.is_reviewed {
            self.context.review(self.place())?;
            self.iteration.position.is_reviewed = true;
        }
        Ok(())
    }

    fn report_position(&mut self) {
        // A rank that a kept tail does not reach is done one step early, and its state must say so.
        if self.iteration.position.step == self.context.steps() {
            self.iteration.position.step = self.context.global_steps();
        }
        self.tracker.update(|cursor| cursor.follow(&self.iteration, Status::Running));
    }

    /// The threads exist only in the parent, so here the pipeline can be neither used nor dropped.
    fn abandon_if_forked(&mut self) {
        if matches!(self.stage, Stage::Running(_)) && self.context.process.has_forked() {
            std::mem::forget(std::mem::replace(&mut self.stage, Stage::Failed(Error::Forked)));
        }
    }
}

/// For bindings, which can still fail or be interrupted before their caller has a batch.
#[doc(hidden)]
impl Epoch {
    /// Begins, if it has not. Gives its epoch and step, and whether it retries a failed batch.
    pub fn begin(&mut self) -> (u64, u64, bool) {
        if !self.has_begun {
            self.begin_as(Status::Starting);
        }
        let (epoch, step) = self.place();
        (epoch, step, self.iteration.origin == Origin::Retry)
    }

    /// The next batch, or `Ok(None)` if that is the one that `look_ahead` gave. The caller must
    /// call `count_delivery` before it asks for another.
    pub fn next_uncounted(&mut self, timeout: Duration) -> Poll<Option<Result<Option<Batch>>>> {
        self.begin();
        self.abandon_if_forked();
        let Position { epoch, step, is_reviewed, .. } = self.iteration.position;
        if let (Stage::Running(pipeline), false) = (&mut self.stage, is_reviewed) {
            std::task::ready!(pipeline.judge_start((epoch, step), timeout));
        }
        if let Err(error) = self.review() {
            self.stage = Stage::Failed(error);
        }
        let Stage::Running(pipeline) = &mut self.stage else {
            match std::mem::replace(&mut self.stage, Stage::Idle) {
                Stage::Failed(error) => return Poll::Ready(Some(Err(error))),
                Stage::Complete => self.tracker.update(|cursor| cursor.end(&self.iteration)),
                _ => {}
            }
            return Poll::Ready(None);
        };
        let batch = std::task::ready!(pipeline.next(timeout));
        let following = self.iteration.position.step + 1;
        if batch.is_err() {
            self.stage = Stage::Idle;
        } else if following == self.end {
            if following == self.context.schedule.steps() {
                pipeline.hand_over();
            }
            self.stage = Stage::Complete;
        }
        Poll::Ready(Some(batch))
    }

    /// The batch that `next_uncounted` is due to give next, if it is ready. Nothing is counted,
    /// and a change of level or size before its turn replaces it.
    pub fn look_ahead(&mut self) -> Option<Batch> {
        match &mut self.stage {
            Stage::Running(pipeline) => pipeline.look_ahead(),
            _ => None,
        }
    }

    /// Moves the loader's state past the batch that `next_uncounted` gave.
    pub fn count_delivery(&mut self, images: usize) {
        self.delivered = Some((Instant::now(), images));
        self.context.counters.delivered(images);
        self.iteration.position.step += 1;
        self.iteration.position.is_reviewed = false;
        self.report_position();
    }

    /// Makes the loader's next iteration start at the batch that was not delivered.
    pub fn count_failure(&self) {
        if self.has_begun && self.iteration.position.step < self.end {
            self.tracker.update(|cursor| cursor.follow(&self.iteration, Status::Failed));
        }
    }

    /// What the caller needs to carry samples between ranks, if the loader was built for that.
    pub fn exchange(&self) -> Option<Exchange> {
        match &self.stage {
            Stage::Running(pipeline) => pipeline.exchange(),
            _ => None,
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
        if self.has_begun {
            self.tracker.update(|cursor| cursor.leave(&self.iteration));
        }
    }
}

impl fmt::Debug for Epoch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Epoch")
            .field("number", &self.number())
            .field("remaining", &self.remaining())
            .finish_non_exhaustive()
    }
}
