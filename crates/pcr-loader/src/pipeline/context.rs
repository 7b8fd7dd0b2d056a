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
use crate::plan::Schedule;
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

    /// Lets the policy act before the batch at `place`.
    pub fn review(&self, place: Place) -> Result<()> {
        let reading = || self.counters.reading(self.dataset.reader().stats(), self.config.threads);
        self.control.review(place, self.dataset.manifest(), &self.schedule, reading)
    }
}
