//! Carries out a plan: reads ahead, decodes on many threads, and delivers batches in order.
//!
//! The caller's thread plans each step and hands it over. After that, the only thing that threads
//! share for each sample is a counter from which they claim it.

mod context;
mod job;
mod sample_decoder;
mod start;
mod worker;
mod workers;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use crossbeam::channel::Receiver;
use pcr_store::ReadSession;

use crate::batch::Batch;
use crate::error::Result;
use crate::fetch::{Exchange, Fetcher, Step};
use crate::plan::{EpochPlan, Split};
use crate::recipe::Recipe;
pub(crate) use context::Context;
use job::{Job, Outcome};
use workers::Workers;

pub(crate) struct Pipeline {
    // These three are dropped in order: jobs are cancelled, then the reading threads end, and with
    // them go the last handles on the decoding threads' queue.
    pending: VecDeque<Pending>,
    fetcher: Box<dyn Fetcher>,
    workers: Workers,
    context: Arc<Context>,
    epoch: u64,
    plan: EpochPlan,
    /// The steps that have no job yet.
    unplanned: Range<u64>,
    watch: Option<start::Watch>,
}

struct Pending {
    job: Arc<Job>,
    outcome: Receiver<Outcome>,
    /// Set once `look_ahead` has taken the outcome: how many samples were skipped, or the error.
    seen: Option<Result<usize>>,
}

impl Drop for Pending {
    fn drop(&mut self) {
        self.job.step.cancel.set();
    }
}

impl Pipeline {
    pub fn start(
        context: Arc<Context>,
        epoch: u64,
        steps: Range<u64>,
        splits: &[Split],
    ) -> Result<Self> {
        let session = Arc::new(ReadSession::default());
        let (workers, plan) =
            (Workers::start(&context, &session)?, context.schedule.epoch(epoch, splits));
        let fetcher = context.fetchers.start(&plan, (epoch, steps.start), session)?;
        let pending = VecDeque::new();
        let mut pipeline =
            Self { pending, fetcher, workers, context, epoch, plan, unplanned: steps, watch: None };
        pipeline.top_up();
        Ok(pipeline)
    }

    pub fn exchange(&self) -> Option<Exchange> {
        self.fetcher.exchange()
    }

    /// The batch of the next step, of which there must be one, or none if `look_ahead` gave it.
    pub fn next(&mut self, timeout: Duration) -> Poll<Result<Option<Batch>>> {
        self.top_up();
        let seen = self.pending[0].seen.take();
        let Pending { job, outcome, .. } = &self.pending[0];
        let (skipped, batch) = match seen {
            Some(skipped) => (skipped?, None),
            None => {
                let start = Instant::now();
                let outcome = outcome.recv_timeout(timeout);
                self.count_wait(job, start);
                let Ok(outcome) = outcome else { return Poll::Pending };
                let batch = job.batch(outcome?);
                (batch.skipped().len(), Some(batch))
            }
        };
        if self.context.counters.skipped(skipped)
            && let Some(error) = job.skipped.take()
        {
            log::warn!(
                "skipping damaged samples, which the loader's stats count. The first is {error}"
            );
        }
        self.pending.pop_front();
        self.top_up();
        Poll::Ready(Ok(batch))
    }

    /// The batch of the next step, if it is ready. The step stays pending, so that a change of
    /// level or size still replaces it, and its error or skipped samples come in their turn.
    pub fn look_ahead(&mut self) -> Option<Batch> {
        let pending = self.pending.front_mut().filter(|pending| pending.seen.is_none())?;
        let (seen, batch) = match pending.outcome.try_recv().ok()? {
            Ok(outcome) => {
                let batch = pending.job.batch(outcome);
                (Ok(batch.skipped().len()), Some(batch))
            }
            Err(error) => (Err(error), None),
        };
        pending.seen = Some(seen);
        batch
    }

    /// Leaves what has been read of the next epoch for its pipeline.
    pub fn hand_over(&mut self) {
        self.fetcher.hand_over();
    }

    /// Brings the jobs under way up to their limits, after dropping any that are out of date.
    fn top_up(&mut self) {
        let recipe = self.context.control.recipe();
        if let Some(Pending { job, .. }) = self.pending.front()
            && !Arc::ptr_eq(&job.step.recipe, &recipe)
        {
            self.unplanned.start = job.step.number;
            self.pending.clear();
        }
        let next = self.pending.front().map_or(self.unplanned.start, |next| next.job.step.number);
        self.fetcher.release(next, &recipe);
        while self.pending.len() < self.fetcher.depth(recipe.prefetch)
            && let Some(number) = self.unplanned.next()
        {
            self.start_job(self.plan_step(number, &recipe));
        }
        let near = self.pending.iter().take(recipe.prefetch).map(|pending| &pending.job);
        for job in near.filter(|job| job.writer.get().is_none()) {
            match recipe.writer(job.step.draws.len(), 0) {
                Ok(writer) => {
                    job.writer.get_or_init(|| writer);
                    self.workers.queue.push_if_ready(job);
                }
                Err(error) => job.finish(Err(error)),
            }
        }
    }

    fn plan_step(&self, number: u64, recipe: &Arc<Recipe>) -> Step {
        let Context { dataset, schedule, .. } = &*self.context;
        let mut draws = self.plan.step(number, recipe.level);
        for draw in draws.iter_mut().filter(|_| recipe.mixture.is_some()) {
            let record = dataset.manifest().locate(draw.id).map_or(0, |(record, _)| record);
            draw.level = recipe.level_of((schedule.seed, self.epoch), record, draw.id);
        }
        Step::new((self.epoch, number), draws, recipe.clone())
    }

    fn start_job(&mut self, step: Step) {
        let (job, outcome) = Job::new(step);
        let (fetched, queue) = (job.clone(), self.workers.queue.clone());
        let on_ready = move |read| match read {
            Ok(()) => {
                fetched.fetched_at.get_or_init(Instant::now);
                queue.push_if_ready(&fetched);
            }
            Err(error) => fetched.finish(Err(error)),
        };
        self.fetcher.prefetch(&job.step, Box::new(on_ready));
        self.pending.push_back(Pending { job, outcome, seen: None });
    }

    fn count_wait(&self, job: &Job, start: Instant) {
        let waited = start.elapsed();
        let until = |arrival: &Instant| arrival.saturating_duration_since(start).min(waited);
        let for_storage = job.fetched_at.get().map_or(waited, until);
        self.context.counters.waited(for_storage, waited - for_storage);
    }
}
