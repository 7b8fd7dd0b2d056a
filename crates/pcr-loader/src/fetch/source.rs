//! What every fetcher works from.

use std::sync::Arc;

use crate::config::Config;
use crate::control::Control;
use crate::dataset::Dataset;
use crate::plan::Schedule;
use crate::stats::Counters;

/// Reads from a cache wait for a disk, and a miss waits for the storage.
const CACHE_READS_AHEAD: usize = 4;

/// A loader's dataset, plan and settings.
pub(crate) struct Source {
    pub dataset: Dataset,
    pub schedule: Schedule,
    pub config: Arc<Config>,
    pub control: Arc<Control>,
    pub counters: Arc<Counters>,
}

impl Source {
    /// How many steps are read at once by the fetchers that read whole steps.
    pub(super) fn reading_threads(&self) -> usize {
        let least = if self.dataset.is_cached() { CACHE_READS_AHEAD } else { 1 };
        self.dataset.store().reads_ahead().max(least)
    }
}
