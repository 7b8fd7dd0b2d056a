//! Reads the windows of the `streaming` order, one ahead of the batches that need them.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use arc_swap::ArcSwap;
use crossbeam::channel::{Receiver, Sender, unbounded};
use pcr_store::Cancel;

use super::read_limiter::ReadLimiter;
use super::record_read::RecordRead;
use super::source::Source;
use crate::dataset::HeadLeases;
use crate::error::Result;
use crate::plan::{Schedule, Streaming};
use crate::recipe::Recipe;
use crate::sync::Threads;

const MAX_READS_AT_ONCE: usize = 16;

type Window = Vec<Arc<RecordRead>>;

pub(super) struct WindowPrefetcher {
    shared: Arc<Shared>,
    epoch: u64,
    /// The number of the first window in `held`.
    first: usize,
    held: VecDeque<Window>,
    /// Whether a step in the epoch's last window has been planned.
    is_ending: bool,
    /// The first window of the next epoch.
    next: Option<Window>,
    heads: HeadLeases,
    // The queue comes first, so that it closes before the threads are joined.
    queue: Sender<Weak<RecordRead>>,
    _threads: Threads,
}

/// What the prefetcher shares with its threads.
struct Shared {
    source: Arc<Source>,
    target: ArcSwap<Target>,
    limiter: ReadLimiter,
    stop: Cancel,
}

/// What is being read ahead.
struct Target {
    recipe: Arc<Recipe>,
    /// Ends the reads that began under this recipe, or under an earlier one that needed no more.
    cancel: Arc<Cancel>,
}

impl WindowPrefetcher {
    pub fn start(
        source: &Arc<Source>,
        plan: &Streaming,
        (epoch, step): (u64, u64),
    ) -> Result<Self> {
        let first = plan.first_window(step);
        let at_once = plan.runs(first).take(MAX_READS_AT_ONCE).count().max(2);
        let target = Target { recipe: source.control.recipe(), cancel: Arc::default() };
        let shared = Arc::new(Shared {
            source: source.clone(),
            target: ArcSwap::from_pointee(target),
            limiter: ReadLimiter::new(at_once, &**source.dataset.store()),
            stop: Cancel::default(),
        });
        let mut threads = Threads::default();
        let (queue, reads) = unbounded();
        for _ in 0..2 * at_once {
            let (shared, reads) = (shared.clone(), reads.clone());
            threads.spawn("pcr-stream", move || shared.read_ahead(&reads))?;
        }
        let (held, is_ending, next, heads) = Default::default();
        Ok(Self { shared, epoch, first, held, is_ending, next, heads, queue, _threads: threads })
    }

    /// Lets go of this epoch's windows. It lives on only if it has begun the next epoch.
    pub fn end_epoch(mut self) -> Option<Self> {
        self.held.clear();
        self.next.is_some().then_some(self)
    }

    /// Goes on into the next epoch, if that is the one that starts at this epoch and step.
    pub fn continue_at(mut self, (epoch, step): (u64, u64)) -> Option<Self> {
        if (self.epoch.wrapping_add(1), 0) != (epoch, step) {
            return None;
        }
        (self.epoch, self.first, self.is_ending) = (epoch, 0, false);
        self.held.extend(self.next.take());
        Some(self)
    }

    /// Switches to another recipe. What is held stays, and gets only the levels that it lacks.
    ///
    /// If the level falls, the reads under way are cancelled, since most of their bytes are unwanted.
    pub fn follow(&self, recipe: &Arc<Recipe>) {
        let old = self.shared.target.load_full();
        if Arc::ptr_eq(&old.recipe, recipe) {
            return;
        }
        let needs_less = recipe.level < old.recipe.level
            || recipe.mixture.is_some() && recipe.mixture != old.recipe.mixture;
        let cancel = if needs_less { Arc::default() } else { old.cancel.clone() };
        self.shared.target.store(Arc::new(Target { recipe: recipe.clone(), cancel }));
        if needs_less {
            old.cancel.set();
        }
        self.held.iter().chain(&self.next).flatten().for_each(|read| self.enqueue(read));
    }

    /// The read that brings each draw of `step`.
    pub fn reads_of(&mut self, plan: &Streaming, step: u64) -> Vec<Arc<RecordRead>> {
        let places = plan.places(step);
        let end = places.last().map_or(0, |place| place.window + 2);
        self.is_ending |= end > plan.windows();
        for window in self.first + self.held.len()..end.min(plan.windows()) {
            let reads = self.read_window(plan, self.epoch, window);
            self.held.push_back(reads);
        }
        places.iter().map(|place| self.held[place.window - self.first][place.run].clone()).collect()
    }

    /// The size of the first window that is held.
    pub fn first_bytes(&self, recipe: &Recipe) -> u64 {
        self.held.iter().take(1).flatten().map(|read| read.bytes(recipe)).sum()
    }

    pub fn could_read_next_epoch(&self) -> bool {
        self.is_ending && self.next.is_none()
    }

    pub fn read_next_epoch(&mut self, schedule: &Schedule) {
        let epoch = self.epoch.wrapping_add(1);
        let plan = Streaming::new(schedule, epoch, &schedule.splits(&[], 0));
        self.next = Some(self.read_window(&plan, epoch, 0));
    }

    /// Lets go of what only the steps before this one needed.
    pub fn release(&mut self, plan: &Streaming, step: u64) {
        while self.first < plan.first_window(step) && self.held.pop_front().is_some() {
            self.first += 1;
            self.heads.forget_ended();
        }
    }

    fn read_window(&mut self, plan: &Streaming, epoch: u64, window: usize) -> Window {
        let read = |(record, ids)| {
            let (source, head) = (self.shared.source.clone(), self.heads.lease(record));
            Arc::new(RecordRead::new(source, epoch, record, ids, head))
        };
        let reads: Window = plan.runs(window).map(read).collect();
        reads.iter().for_each(|read| self.enqueue(read));
        reads
    }

    fn enqueue(&self, read: &Arc<RecordRead>) {
        // The threads outlive the queue, so sending cannot fail.
        let _ = self.queue.send(Arc::downgrade(read));
    }
}

impl Drop for WindowPrefetcher {
    fn drop(&mut self) {
        self.shared.stop.set();
        self.shared.target.load().cancel.set();
    }
}

impl Shared {
    fn read_ahead(&self, queue: &Receiver<Weak<RecordRead>>) {
        let next = || {
            let read = queue.iter().find_map(|read| read.upgrade())?;
            let bytes = read.bytes(&self.target.load().recipe);
            Some((read, bytes))
        };
        let store = &**self.source.dataset.store();
        while let Some((read, _permit)) = self.limiter.admit(store, &self.stop, next) {
            let target = self.target.load_full();
            read.read_ahead(&target.recipe, &target.cancel);
        }
    }
}
