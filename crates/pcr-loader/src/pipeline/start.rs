//! Watches the first batch's bytes arrive, so that the first review of supply has something to go by.

use std::task::Poll;
use std::time::{Duration, Instant};

use super::Pipeline;
use crate::level::{Place, Start, Traffic};

const POLL_INTERVAL: Duration = Duration::from_millis(2);

/// When the caller began to wait, and the storage's totals then.
pub(super) type Watch = (Instant, Traffic);

impl Pipeline {
    /// If the loader's first batch follows a review of supply, waits until its bytes have arrived or
    /// the link has proved slow. That takes a second at most.
    pub fn judge_start(&mut self, place: Place, timeout: Duration) -> Poll<()> {
        let context = self.context.clone();
        let (control, counters, manifest) =
            (&context.control, &context.counters, context.dataset.manifest());
        if counters.has_delivered()
            || control
                .floor_at_review(place, &context.schedule)
                .is_none_or(|floor| floor >= control.recipe().level)
        {
            return Poll::Ready(());
        }
        self.top_up();
        let traffic = || counters.reading(context.dataset.reader().stats(), 1).storage;
        let (began, before) = *self.watch.get_or_insert_with(|| (Instant::now(), traffic()));
        let (first, called) = (&self.pending[0], Instant::now());
        let (recipe, samples) = (&first.job.step.recipe, first.job.step.draws.len() as f64);
        let batch = samples * recipe.config.parts(manifest, recipe.level).mean_bytes(manifest);
        let needed = batch.max(self.fetchers[0].first_bytes(recipe) as f64);
        let verdict = loop {
            if first.job.fetched_at.get().is_some() || !first.outcome.is_empty() {
                break Poll::Ready(());
            }
            match Start::judge(began.elapsed().as_secs_f64(), traffic().plus(before, -1.0), needed)
            {
                Start::Low(reason) => {
                    control.note_slow_start(reason);
                    break Poll::Ready(());
                }
                Start::High => break Poll::Ready(()),
                Start::Unknown if called.elapsed() >= timeout => break Poll::Pending,
                Start::Unknown => std::thread::sleep(POLL_INTERVAL.min(timeout)),
            }
        };
        self.count_wait(&first.job, called);
        verdict
    }
}
