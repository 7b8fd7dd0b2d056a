//! Carries out a plan: reads ahead, decodes on many threads, and delivers batches in order.
//!
//! The caller's thread plans each step and hands it over. After that, the only thing that threads
//! share for each sample is a counter from which they claim it.

mod context;
mod input;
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
use crate::plan::{Draw, Plan, Split};
use crate::recipe::Recipe;
pub(crate) use context::Context;
pub(crate) use input::{Blended, Input, unnamed_class};
use job::{Job, Outcome};
use workers::Workers;

pub(crate) struct Pipeline {
    // These three are dropped in order: jobs are cancelled, then the reading threads end, and with
    // them go the last handles on the decoding threads' queue.
    pending: VecDeque<Pending>,
    /// One for each of the context's inputs.
    fetchers: Vec<Box<dyn Fetcher>>,
    workers: Workers,
    context: Arc<Context>,
    epoch: u64,
    plan: Plan,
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
        self.job.cancel();
    }
}

impl Pipeline {
    pub fn start(
        context: Arc<Context>,
        epoch: u64,
        steps: Range<u64>,
        splits: &[Split],
    ) -> Result<Self> {
        // A session knows its open files by their records' positions, so each dataset needs its own.
        let session = |_| Arc::new(ReadSession::one_of(context.inputs.len()));
        let sessions: Arc<[_]> = context.inputs.iter().map(session).collect();
        let workers = Workers::start(&context, &sessions)?;
        let plan = Plan::new(&context.schedule, epoch, splits);
        // A source's fetcher starts from that source's recipe, which this brings up to date.
        context.recipes(&context.control.recipe());
        let start = |((input, plan), session): ((&Input, _), &Arc<ReadSession>)| {
            input.fetchers.start(plan, (epoch, steps.start), session.clone())
        };
        let inputs = context.inputs.iter().zip(&plan.sources).zip(&*sessions);
        let fetchers = inputs.map(start).collect::<Result<_>>()?;
        let pending = VecDeque::new();
        let mut pipeline = Self {
            pending,
            fetchers,
            workers,
            context,
            epoch,
            plan,
            unplanned: steps,
            watch: None,
        };
        pipeline.top_up();
        Ok(pipeline)
    }

    pub fn exchange(&self) -> Option<Exchange> {
        self.fetchers[0].exchange()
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
        for (input, part) in self.context.inputs.iter().zip(&job.parts) {
            input.count_delivery(part.draws.len());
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
        self.fetchers.iter_mut().for_each(|fetcher| fetcher.hand_over());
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
        let recipes = self.context.recipes(&recipe);
        self.fetchers
            .iter_mut()
            .zip(&recipes)
            .for_each(|(fetcher, own)| fetcher.release(next, own));
        let depth = self.fetchers.iter().map(|fetcher| fetcher.depth(recipe.prefetch)).max();
        while Some(self.pending.len()) < depth
            && let Some(number) = self.unplanned.next()
        {
            let step =
                Step::new((self.epoch, number), self.draws(number, &recipes), recipe.clone());
            self.start_job(step, &recipes);
        }
        let near = self.pending.iter().take(recipe.prefetch).map(|pending| &pending.job);
        for job in near.filter(|job| job.writer.get().is_none()) {
            match recipe.writer(job.step.draws.len(), job.step.draws[0].bucket.into()) {
                Ok(writer) => {
                    job.writer.get_or_init(|| writer);
                    self.workers.queue.push_if_ready(job);
                }
                Err(error) => job.finish(Err(error)),
            }
        }
    }

    /// This rank's draws at a step, each at the level that its source's recipe gives it.
    fn draws(&self, number: u64, recipes: &[Arc<Recipe>]) -> Vec<Draw> {
        let mut draws = self.plan.step(number, |source| recipes[source].level);
        for draw in &mut draws {
            let (recipe, source) = (&recipes[usize::from(draw.source)], usize::from(draw.source));
            if recipe.mixture.is_some() {
                let Input { dataset, schedule, .. } = &self.context.inputs[source];
                let record = dataset.manifest().locate(draw.id).map_or(0, |(record, _)| record);
                draw.level = recipe.level_of((schedule.seed, self.epoch), record, draw.id);
            }
        }
        draws
    }

    fn start_job(&mut self, step: Step, recipes: &[Arc<Recipe>]) {
        let (job, outcome) = Job::new(step, self.context.is_blend().then_some(recipes));
        let parts = self.fetchers.iter_mut().zip(&job.parts);
        for (fetcher, part) in parts.filter(|(_, part)| !part.draws.is_empty()) {
            let (fetched, queue) = (job.clone(), self.workers.queue.clone());
            let on_ready = move |read| match read {
                Ok(()) if fetched.part_fetched() => queue.push_if_ready(&fetched),
                Ok(()) => {}
                Err(error) => fetched.finish(Err(error)),
            };
            fetcher.prefetch(part, Box::new(on_ready));
        }
        self.pending.push_back(Pending { job, outcome, seen: None });
    }

    fn count_wait(&self, job: &Job, start: Instant) {
        let waited = start.elapsed();
        let until = |arrival: &Instant| arrival.saturating_duration_since(start).min(waited);
        let for_storage = job.fetched_at.get().map_or(waited, until);
        self.context.counters.waited(for_storage, waited - for_storage);
    }
}
