//! What a loader shares with its epochs and their threads.

use std::sync::{Arc, Mutex};

use super::input::{Blended, Input};
use super::worker::Worker;
use crate::config::Config;
use crate::control::Control;
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::fork::Process;
use crate::level::Place;
use crate::options::Order;
use crate::plan::{Schedule, Split};
use crate::recipe::Recipe;
use crate::stats::{Counters, Stats};

pub(crate) struct Context {
    /// Of a blend, the source whose levels give the loader's level its number.
    pub dataset: Dataset,
    pub schedule: Schedule,
    pub config: Arc<Config>,
    pub control: Arc<Control>,
    pub counters: Arc<Counters>,
    pub process: Process,
    /// One for the dataset, or for each source of a blend.
    pub inputs: Vec<Input>,
    pub(super) idle_workers: Mutex<Vec<Worker>>,
}

impl Context {
    pub fn new(
        dataset: Dataset,
        schedule: Schedule,
        control: Arc<Control>,
        counters: Arc<Counters>,
    ) -> Self {
        let input =
            Input::new(dataset.clone(), schedule.clone(), control.clone(), counters.clone());
        Self::of_inputs(dataset, schedule, control, counters, vec![input])
    }

    /// The context of a blend, with the dataset and the options of each source.
    pub fn of_blend(
        dataset: Dataset,
        schedule: Schedule,
        (control, counters): (Arc<Control>, Arc<Counters>),
        sources: impl IntoIterator<Item = (Dataset, Arc<Blended>, Arc<Counters>)>,
    ) -> Self {
        let input = |((dataset, blended, counters), schedule): (_, &Schedule)| {
            Input::of_blend(dataset, schedule.clone(), &control.recipe(), counters, blended)
        };
        let inputs = sources.into_iter().zip(schedule.sources()).map(input).collect();
        Self::of_inputs(dataset, schedule, control, counters, inputs)
    }

    fn of_inputs(
        dataset: Dataset,
        schedule: Schedule,
        control: Arc<Control>,
        counters: Arc<Counters>,
        inputs: Vec<Input>,
    ) -> Self {
        let config = control.recipe().config.clone();
        let (process, idle_workers) = (Process::current(), Mutex::default());
        Self { dataset, schedule, config, control, counters, process, inputs, idle_workers }
    }

    /// The same loader on other samples.
    pub fn with_schedule(&self, schedule: Schedule) -> Self {
        self.derived(schedule, self.control.clone(), Arc::clone)
    }

    /// The same samples under another control, and counted apart.
    pub fn apart(&self, control: Arc<Control>) -> Self {
        self.derived(self.schedule.clone(), control, |_| Arc::default())
    }

    fn derived(
        &self,
        schedule: Schedule,
        control: Arc<Control>,
        counters: impl Fn(&Arc<Counters>) -> Arc<Counters>,
    ) -> Self {
        let (dataset, of_all) = (self.dataset.clone(), counters(&self.counters));
        if !self.is_blend() {
            return Self::new(dataset, schedule, control, of_all);
        }
        let source = |input: &Input| {
            Some((input.dataset.clone(), input.blended.clone()?, counters(&input.counters)))
        };
        Self::of_blend(dataset, schedule, (control, of_all), self.inputs.iter().filter_map(source))
    }

    pub fn is_blend(&self) -> bool {
        self.inputs[0].blended.is_some()
    }

    /// What the loader's `recipe` comes to for each input.
    pub(super) fn recipes(&self, recipe: &Arc<Recipe>) -> Vec<Arc<Recipe>> {
        self.inputs.iter().map(|input| input.follow(recipe)).collect()
    }

    /// Refuses a change of level that no source of a blend would follow.
    pub fn check_level_can_change(&self) -> Result<()> {
        if self.inputs.iter().any(|input| input.own_level().is_none()) {
            return Ok(());
        }
        let problem = "it cannot change in this blend, whose sources all have levels of their own or \
                       were packed with different ladders; build a loader with the new levels, and \
                       give it this one's state";
        Err(Error::option("level", problem))
    }

    pub fn warn_of_small_reads(&self) {
        for Input { dataset, schedule: Schedule { order, .. }, .. } in &self.inputs {
            let is_scattered = matches!(order, Order::Global | Order::Locality);
            if is_scattered && dataset.store().is_remote() && !dataset.is_cached() {
                log::warn!(
                    "without a cache, the {order} order makes several small reads of {} for each \
                     sample; use the streaming order, or a cache",
                    dataset.store().location()
                );
            }
        }
    }

    pub fn stats(&self) -> Stats {
        if !self.is_blend() {
            return self.counters.stats(self.dataset.reader().stats());
        }
        let mut stats = self.counters.stats(pcr_store::Stats::default());
        for (place, input) in self.inputs.iter().enumerate() {
            let own = input.stats();
            // One dataset may be several sources, each of which counts all its reads.
            let shares_reads =
                |other: &Input| Arc::ptr_eq(other.dataset.store(), input.dataset.store());
            if !self.inputs[..place].iter().any(shares_reads) {
                stats.bytes_read += own.bytes_read;
                stats.bytes_from_cache += own.bytes_from_cache;
                stats.requests += own.requests;
                stats.retries += own.retries;
                stats.storage_busy_seconds += own.storage_busy_seconds;
            }
            stats.sources.push(own);
        }
        stats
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
