//! Fetching in the `streaming` order: each step's bytes come out of windows that were read ahead.

use std::sync::{Arc, Mutex};

use super::fetcher::{Fetcher, OnReady};
use super::read_pool::ReadPool;
use super::record_read::RecordRead;
use super::source::Source;
use super::step::Step;
use super::windows::WindowPrefetcher;
use crate::error::Result;
use crate::fork::Process;
use crate::plan::Streaming;
use crate::recipe::Recipe;
use crate::sync::lock;

pub(super) struct StreamingFetcher {
    source: Arc<Source>,
    plan: Arc<Streaming>,
    parking: Arc<Parking>,
    /// Gone once it is handed over. It comes before the pool, whose thread may be waiting for it.
    windows: Option<WindowPrefetcher>,
    /// One thread, which takes each step's bytes out of the windows.
    pool: ReadPool,
}

impl StreamingFetcher {
    pub fn start(
        source: Arc<Source>,
        parking: Arc<Parking>,
        plan: Arc<Streaming>,
        (epoch, step): (u64, u64),
    ) -> Result<Self> {
        let parked = lock(&parking.windows).take();
        let windows = match parked.and_then(|windows| windows.continue_at((epoch, step))) {
            Some(windows) => windows,
            None => WindowPrefetcher::start(&source, &plan, (epoch, step))?,
        };
        Ok(Self { pool: ReadPool::start(1)?, windows: Some(windows), source, plan, parking })
    }

    /// Starts on the next epoch's first window once this epoch's last has been asked for.
    fn read_across_epochs(&mut self) {
        let Source { schedule, config, control, .. } = &*self.source;
        if let Some(windows) =
            self.windows.as_mut().filter(|windows| windows.could_read_next_epoch())
            && config
                .options
                .read_across_epochs
                .unwrap_or_else(|| control.setting().follows_supply())
        {
            windows.read_next_epoch(schedule);
        }
    }
}

impl Fetcher for StreamingFetcher {
    fn depth(&self, decoded_ahead: usize) -> usize {
        decoded_ahead + 1
    }

    fn prefetch(&mut self, step: &Arc<Step>, on_ready: OnReady) {
        let windows = self.windows.as_mut().expect("no step follows the epoch's last");
        let reads = windows.reads_of(&self.plan, step.number);
        self.pool.read(step, on_ready, move |step| RecordRead::gather(step, &reads));
        self.read_across_epochs();
    }

    fn first_bytes(&self, recipe: &Recipe) -> u64 {
        self.windows.as_ref().map_or(0, |windows| windows.first_bytes(recipe))
    }

    fn release(&mut self, next_step: u64, recipe: &Arc<Recipe>) {
        if let Some(windows) = &mut self.windows {
            windows.release(&self.plan, next_step);
            windows.follow(recipe);
        }
        self.read_across_epochs();
    }

    fn hand_over(&mut self) {
        *lock(&self.parking.windows) = self.windows.take().and_then(WindowPrefetcher::end_epoch);
    }
}

/// Where a prefetcher that has begun the next epoch waits for it.
pub(super) struct Parking {
    windows: Mutex<Option<WindowPrefetcher>>,
    process: Process,
}

impl Default for Parking {
    fn default() -> Self {
        Self { windows: Mutex::default(), process: Process::current() }
    }
}

impl Drop for Parking {
    /// After a fork, the prefetcher's threads cannot be waited for.
    fn drop(&mut self) {
        if self.process.has_forked() {
            std::mem::forget(std::mem::take(&mut self.windows));
        }
    }
}
