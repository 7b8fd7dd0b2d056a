//! What a loader shares with its epochs and their threads.

use std::sync::{Arc, Mutex};

use super::worker::Worker;
use crate::config::Config;
use crate::control::Control;
use crate::dataset::Dataset;
use crate::error::Result;
use crate::fetch::{Fetchers, Source};
use crate::fork::Process;
use crate::level::Place;
use crate::plan::{Schedule, Split};
use crate::stats::Counters;

pub(crate) struct Context {
    pub dataset: Dataset,
    pub schedule: Schedule,
    pub config: Arc<Config>,
    pub control: Arc<Control>,
    pub counters: Arc<Counters>,
    pub process: Process,
    pub(super) fetchers: Fetchers,
    pub(super) idle_workers: Mutex<Vec<Worker>>,
}

impl Context {
    pub fn new(
        dataset: Dataset,
        schedule: Schedule,
        control: Arc<Control>,
        counters: Arc<Counters>,
    ) -> Self {
        let config = control.recipe().config.clone();
        let fetchers = Fetchers::new(Source {
            dataset: dataset.clone(),
            schedule: schedule.clone(),
            config: config.clone(),
            control: control.clone(),
            counters: counters.clone(),
        });
        let (process, idle_workers) = (Process::current(), Mutex::default());
        Self { dataset, schedule, config, control, counters, process, fetchers, idle_workers }
    }

    /// The same loader on other samples.
    pub fn with_schedule(&self, schedule: Schedule) -> Self {
        Self::new(self.dataset.clone(), schedule, self.control.clone(), self.counters.clone())
    }

    /// The number of batches that this rank gets in an epoch.
    pub fn steps(&self) -> u64 {
        self.schedule.steps().min(self.config.options.steps_per_epoch)
    }

    /// The same for the ranks that get the most.
    pub fn global_steps(&self) -> u64 {
        self.schedule.global_steps().min(self.config.options.steps_per_epoch)
    }

    /// How an epoch is shared among ranks: as `restored`, or else as these ranks share a whole one.
    pub fn splits(&self, restored: &[Split]) -> Vec<Split> {
        if restored.is_empty() { self.schedule.splits(&[], 0) } else { restored.into() }
    }

    /// Lets the policy act before the batch at `place`.
    pub fn review(&self, place: Place) -> Result<()> {
        let reading = || self.counters.reading(self.dataset.reader().stats(), self.config.threads);
        self.control.review(place, self.dataset.manifest(), &self.schedule, reading)
    }
}
