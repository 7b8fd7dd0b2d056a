//! What a loader shares with its epochs and their threads.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use pcr_jpeg::DecodeOptions;

use super::feed::Parking;
use super::share::Share;
use super::worker::Worker;
use crate::control::Control;
use crate::plan::Schedule;
use crate::policy::Reading;
use crate::process::Process;
use crate::stats::Counters;
use crate::{Dataset, Order};

/// Reads from a cache wait for a disk, and a miss waits for the storage.
const CACHE_READS_AHEAD: usize = 4;

pub(crate) struct Context {
    pub dataset: Dataset,
    pub schedule: Schedule,
    pub resources: Resources,
    pub control: Arc<Control>,
    pub counters: Arc<Counters>,
    /// Set in the `locality` order.
    pub share: Option<Share>,
    /// How many batches are read ahead of those being decoded. With 0, decoding threads read for themselves.
    pub reads_ahead: usize,
    /// The mean size of a sample at each level from 1.
    pub sample_bytes: Vec<f64>,
    /// Held by a decoding thread while it reads a record's head for the first time.
    pub head_turn: Mutex<()>,
    pub idle_workers: Mutex<Vec<Worker>>,
    pub(super) parking: Parking,
    pub process: Process,
}

/// How a plan is carried out.
#[derive(Clone, Copy)]
pub(crate) struct Resources {
    pub decode_options: DecodeOptions,
    pub threads: usize,
    /// How many batches are decoded ahead.
    pub prefetch: usize,
    pub peer_timeout: Option<Duration>,
    pub read_across_epochs: Option<bool>,
}

impl Context {
    pub fn new(
        dataset: Dataset,
        schedule: Schedule,
        resources: Resources,
        control: Arc<Control>,
        counters: Arc<Counters>,
    ) -> Self {
        let reads_ahead = match schedule.order {
            // Windows have readers of their own. This one takes each batch's bytes out of them.
            Order::Streaming => 1,
            _ if dataset.is_cached() => dataset.store().reads_ahead().max(CACHE_READS_AHEAD),
            Order::Locality => dataset.store().reads_ahead().max(1),
            _ => dataset.store().reads_ahead(),
        };
        let manifest = dataset.manifest();
        let mean = |level| manifest.level_bytes(level) as f64 / manifest.samples() as f64;
        Self {
            share: (schedule.order == Order::Locality).then(|| Share::new(resources.peer_timeout)),
            sample_bytes: (1..=manifest.levels()).map(mean).collect(),
            dataset,
            schedule,
            resources,
            control,
            counters,
            reads_ahead,
            head_turn: Mutex::default(),
            idle_workers: Mutex::default(),
            parking: Parking::default(),
            process: Process::current(),
        }
    }

    /// The same loader on other samples.
    pub fn with_schedule(&self, schedule: Schedule) -> Self {
        let (control, counters) = (self.control.clone(), self.counters.clone());
        Self::new(self.dataset.clone(), schedule, self.resources, control, counters)
    }

    pub fn reads_across_epochs(&self) -> bool {
        self.resources.read_across_epochs.unwrap_or_else(|| self.control.setting().follows_supply())
    }

    pub fn reading(&self) -> Reading {
        self.counters.reading(self.dataset.reader().stats(), self.resources.threads)
    }
}
