//! Reads the windows of the `streaming` order, one ahead of the batches that need them.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, Weak};

use arc_swap::ArcSwap;
use crossbeam::channel::{Receiver, Sender, unbounded};
use pcr_store::{Bytes, Cancel};

use super::Context;
use super::crew::Threads;
use super::pace::Pace;
use super::run::Run;
use crate::plan::Streaming;
use crate::process::Process;
use crate::recipe::Recipe;
use crate::{Dataset, Result, lock};

const MOST_RUNS_AT_ONCE: usize = 16;

pub(super) type Head = Mutex<Option<Bytes>>;

pub(super) struct Feed {
    shared: Arc<Shared>,
    epoch: u64,
    /// The number of the first window in `held`.
    first: usize,
    held: VecDeque<Vec<Arc<Run>>>,
    /// Whether a step in the epoch's last window has been planned.
    is_ending: bool,
    /// The first window of the next epoch.
    next: Option<Vec<Arc<Run>>>,
    /// A record's head lives for as long as any of its runs, and so is read once for a band.
    heads: HashMap<usize, Weak<Head>>,
    // The queue comes first, so that it closes before the threads are joined.
    queue: Sender<Weak<Run>>,
    _threads: Threads,
}

pub(super) struct Shared {
    pub dataset: Dataset,
    pub seed: u64,
    pub cancel: Cancel,
    /// What is read ahead.
    recipe: ArcSwap<Recipe>,
    pace: Pace,
}

impl Feed {
    pub fn start(context: &Context, plan: &Streaming, (epoch, step): (u64, u64)) -> Result<Self> {
        let parked = lock(&context.parking.feed).take();
        if let Some(mut feed) =
            parked.filter(|feed| (feed.epoch.wrapping_add(1), 0) == (epoch, step))
        {
            (feed.epoch, feed.first, feed.is_ending) = (epoch, 0, false);
            feed.held.extend(feed.next.take());
            return Ok(feed);
        }
        let first = plan.first_window(step);
        let at_once = plan.runs(first).take(MOST_RUNS_AT_ONCE).count().max(2);
        let shared = Arc::new(Shared {
            dataset: context.dataset.clone(),
            seed: context.schedule.seed,
            cancel: Cancel::default(),
            recipe: context.control.recipe().into(),
            pace: Pace::new(at_once, &**context.dataset.store()),
        });
        let mut threads = Threads::default();
        let (queue, runs) = unbounded();
        for _ in 0..2 * at_once {
            let (shared, runs) = (shared.clone(), runs.clone());
            threads.spawn("pcr-stream", move || shared.read_ahead(&runs))?;
        }
        let (held, is_ending, next, heads) = Default::default();
        Ok(Self { shared, epoch, first, held, is_ending, next, heads, queue, _threads: threads })
    }

    /// What is held stays, and gets only the levels that it lacks.
    pub fn follow(&self, recipe: &Arc<Recipe>) {
        if !Arc::ptr_eq(&self.shared.recipe.load(), recipe) {
            self.shared.recipe.store(recipe.clone());
            self.held.iter().chain(&self.next).flatten().for_each(|run| self.enqueue(run));
        }
    }

    /// The run of each draw of `step`.
    pub fn runs(&mut self, plan: &Streaming, step: u64) -> Vec<Arc<Run>> {
        let places = plan.places(step);
        let end = places.last().map_or(0, |place| place.window + 2);
        self.is_ending |= end > plan.windows();
        for window in self.first + self.held.len()..end.min(plan.windows()) {
            let runs = self.read_window(plan, self.epoch, window);
            self.held.push_back(runs);
        }
        places.iter().map(|place| self.held[place.window - self.first][place.run].clone()).collect()
    }

    pub fn could_read_next_epoch(&self) -> bool {
        self.is_ending && self.next.is_none()
    }

    pub fn read_next_epoch(&mut self, plan: &Streaming) {
        self.next = Some(self.read_window(plan, self.epoch.wrapping_add(1), 0));
    }

    /// Lets go of what only the steps before this one needed.
    pub fn release(&mut self, plan: &Streaming, step: u64) {
        while self.first < plan.first_window(step) && self.held.pop_front().is_some() {
            self.first += 1;
            self.heads.retain(|_, head| head.strong_count() > 0);
        }
    }

    fn read_window(&mut self, plan: &Streaming, epoch: u64, window: usize) -> Vec<Arc<Run>> {
        let runs: Vec<_> =
            plan.runs(window).map(|(record, ids)| self.run(epoch, record, ids)).collect();
        runs.iter().for_each(|run| self.enqueue(run));
        runs
    }

    fn run(&mut self, epoch: u64, record: usize, mut ids: Vec<u64>) -> Arc<Run> {
        let head = self.heads.get(&record).and_then(Weak::upgrade).unwrap_or_default();
        self.heads.insert(record, Arc::downgrade(&head));
        // A few samples too many cost less than a request for each gap in a subset.
        let span = ids[0]..ids[ids.len() - 1] + 1;
        if 4 * ids.len() as u64 >= 3 * (span.end - span.start) && !self.shared.dataset.is_cached() {
            ids = span.collect();
        }
        Arc::new(Run::new(self.shared.clone(), epoch, record, ids, head))
    }

    fn enqueue(&self, run: &Arc<Run>) {
        // The threads outlive the queue.
        let _ = self.queue.send(Arc::downgrade(run));
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.shared.cancel.set();
    }
}

impl Shared {
    fn read_ahead(&self, queue: &Receiver<Weak<Run>>) {
        let next = || {
            let run = queue.iter().find_map(|run| run.upgrade())?;
            let bytes = run.bytes(&self.recipe.load());
            Some((run, bytes))
        };
        while let Some((run, _turn)) = self.pace.admit(&**self.dataset.store(), &self.cancel, next)
        {
            run.read_ahead(&self.recipe.load_full());
        }
    }
}

/// Where a feed that has begun the next epoch waits for it.
pub(super) struct Parking {
    feed: Mutex<Option<Feed>>,
    process: Process,
}

impl Default for Parking {
    fn default() -> Self {
        Self { feed: Mutex::default(), process: Process::current() }
    }
}

impl Parking {
    pub fn leave(&self, feed: Option<Feed>) {
        if let Some(mut feed) = feed.filter(|feed| feed.next.is_some()) {
            feed.held.clear();
            *lock(&self.feed) = Some(feed);
        }
    }
}

impl Drop for Parking {
    /// After a fork, the feed's threads cannot be waited for.
    fn drop(&mut self) {
        if self.process.has_forked() {
            std::mem::forget(std::mem::take(&mut self.feed));
        }
    }
}
