//! Carries out a plan: reads ahead, decodes on many threads, and delivers batches in order.
//!
//! The caller's thread plans each step and hands it over. After that, the only thing that threads
//! share for each sample is a counter from which they claim it.

mod context;
mod crew;
mod feed;
mod job;
mod pace;
mod run;
mod share;
mod worker;

use std::collections::VecDeque;
use std::io::Write;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use crossbeam::channel::Receiver;

use crate::exchange::Inbox;
use crate::plan::{Draw, EpochPlan, Split};
use crate::recipe::Recipe;
use crate::{Batch, Error, Exchange, Result};
pub(crate) use context::{Context, Resources};
use crew::Crew;
use feed::Feed;
use job::{Job, Outcome};
pub(crate) use share::Share;

pub(crate) struct Pipeline {
    // These two come before the crew, so that they are cancelled before it is waited for.
    pending: VecDeque<Pending>,
    feed: Option<Feed>,
    crew: Crew,
    inbox: Option<Arc<Inbox>>,
    context: Arc<Context>,
    epoch: u64,
    plan: Box<dyn EpochPlan>,
    /// The steps that have no job yet.
    unplanned: Range<u64>,
}

struct Pending {
    job: Arc<Job>,
    outcome: Receiver<Outcome>,
}

impl Drop for Pending {
    fn drop(&mut self) {
        self.job.cancel.set();
    }
}

impl Pipeline {
    pub fn start(
        context: Arc<Context>,
        epoch: u64,
        steps: Range<u64>,
        splits: &[Split],
    ) -> Result<Self> {
        let peer_timeout = context.share.as_ref().and_then(|share| share.peer_timeout);
        let inbox = peer_timeout.map(|timeout| Arc::new(Inbox::new(timeout)));
        let (crew, plan) = (Crew::start(&context, &inbox)?, context.schedule.epoch(epoch, splits));
        let feed = plan.streaming().map(|plan| Feed::start(&context, plan, (epoch, steps.start)));
        let (feed, pending) = (feed.transpose()?, VecDeque::new());
        let mut pipeline =
            Self { pending, feed, crew, inbox, context, epoch, plan, unplanned: steps };
        pipeline.top_up();
        Ok(pipeline)
    }

    pub fn exchange(&self) -> Option<Exchange> {
        Some(Exchange::new(&self.context, self.epoch, self.inbox.clone()?))
    }

    /// The batch of the next step, of which there must be one.
    pub fn next(&mut self, timeout: Duration) -> Poll<Result<Batch>> {
        self.top_up();
        let Pending { job, outcome } = &self.pending[0];
        let start = Instant::now();
        let outcome = outcome.recv_timeout(timeout);
        self.count_wait(job, start);
        let Ok(outcome) = outcome else { return Poll::Pending };
        let batch = outcome.map(|buffers| {
            let (batch, damage) = job.batch(buffers);
            if let (true, Some(error)) =
                (self.context.counters.skipped(batch.skipped.len()), damage)
            {
                warn_of_skipping(&error);
            }
            batch
        });
        if batch.is_ok() {
            self.pending.pop_front();
            self.top_up();
        }
        Poll::Ready(batch)
    }

    /// Leaves what has been read of the next epoch for its pipeline.
    pub fn hand_over(&mut self) {
        self.context.parking.leave(self.feed.take());
    }

    /// Brings the jobs under way up to their limits, after dropping any that are out of date.
    fn top_up(&mut self) {
        let (prefetch, reads_ahead) = (self.context.resources.prefetch, self.context.reads_ahead);
        let recipe = self.context.control.recipe();
        if let Some(Pending { job, .. }) = self.pending.front()
            && !Arc::ptr_eq(&job.recipe, &recipe)
        {
            self.unplanned.start = job.step;
            self.pending.clear();
        }
        let next = self.pending.front().map_or(self.unplanned.start, |pending| pending.job.step);
        let mut most_jobs = prefetch + reads_ahead;
        if let Some(inbox) = &self.inbox {
            inbox.release(next);
            most_jobs = most_jobs.min(Exchange::STEPS_AHEAD);
        }
        let mut stream = self.feed.as_mut().zip(self.plan.streaming());
        if let Some((feed, plan)) = &mut stream {
            feed.release(plan, next);
            feed.follow(&recipe);
        }
        while self.pending.len() < most_jobs
            && let Some(step) = self.unplanned.next()
        {
            let draws = draws(&self.context, &*self.plan, &recipe, (self.epoch, step));
            let (job, outcome) =
                Job::new((self.epoch, step), draws, recipe.clone(), reads_ahead > 0);
            if reads_ahead > 0 {
                self.crew.read(&job, stream.as_mut().map(|(feed, plan)| feed.runs(plan, step)));
            }
            self.pending.push_back(Pending { job, outcome });
        }
        if let Some(feed) = self.feed.as_mut().filter(|feed| feed.could_read_next_epoch())
            && self.context.reads_across_epochs()
        {
            let schedule = &self.context.schedule;
            let next = schedule.epoch(self.epoch.wrapping_add(1), &schedule.splits(&[], 0));
            next.streaming().inspect(|plan| feed.read_next_epoch(plan));
        }
        let near = self.pending.iter().take(prefetch).map(|pending| &pending.job);
        for job in near.filter(|job| job.canvas.get().is_none()) {
            match recipe.canvas(job.draws.len()) {
                Ok(canvas) => {
                    job.canvas.get_or_init(|| canvas);
                    self.crew.decode_when_read(job);
                }
                Err(error) => job.finish(Err(error)),
            }
        }
    }

    fn count_wait(&self, job: &Job, start: Instant) {
        let waited = start.elapsed();
        let for_storage = match job.fetched.get() {
            Some((_, arrival)) => arrival.saturating_duration_since(start).min(waited),
            None if self.context.reads_ahead > 0 => waited,
            None => Duration::ZERO,
        };
        self.context.counters.waited(for_storage, waited - for_storage);
    }
}

fn draws(
    context: &Context,
    plan: &dyn EpochPlan,
    recipe: &Recipe,
    (epoch, step): (u64, u64),
) -> Vec<Draw> {
    let mut draws = plan.step(step, recipe.level);
    for draw in draws.iter_mut().filter(|_| recipe.mixture.is_some()) {
        let record = context.dataset.manifest().locate(draw.id).map_or(0, |(record, _)| record);
        draw.level = recipe.level_of((context.schedule.seed, epoch), record, draw.id);
    }
    draws
}

fn warn_of_skipping(error: &Error) {
    let _ = writeln!(
        std::io::stderr(),
        "pcr: warning: skipping damaged samples, which the loader's stats count. The first is {error}"
    );
}

/// A panic must end as an error, or the caller would wait for its batch for ever.
fn contain_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied());
        Err(Error::Panic(text.unwrap_or("no message").into()))
    })
}
