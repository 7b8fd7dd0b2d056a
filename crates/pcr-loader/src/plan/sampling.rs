//! The options that decide which samples come when, and checking them against a dataset.

use std::sync::Arc;

use pcr_format::Manifest;

use super::schedule::Schedule;
use super::selection::Selection;
use super::streaming::default_window;
use super::stretch::Extent;
use crate::error::{Error, Result};
use crate::options::{Order, Tail, Task, within};

const MAX_BATCH_SIZE: usize = 1 << 20;
pub(crate) const MAX_RANKS: usize = 1 << 20;

#[derive(Clone, Debug)]
pub(crate) struct Sampling {
    pub task: Task,
    pub batch_size: usize,
    pub seed: u64,
    pub order: Option<Order>,
    pub tail: Option<Tail>,
    pub rank: (usize, usize),
    /// Shared with the selection, so that it is held once.
    pub subset: Option<Arc<Vec<u64>>>,
    pub weights: Option<Vec<f64>>,
    pub epoch_size: Option<u64>,
    pub window: Option<u64>,
    pub is_remote: bool,
    /// Whether ranks wait for each other whatever the task.
    pub has_peers: bool,
}

impl Default for Sampling {
    fn default() -> Self {
        Self {
            task: Task::Train,
            batch_size: 64,
            seed: 0,
            order: None,
            tail: None,
            rank: (0, 1),
            subset: None,
            weights: None,
            epoch_size: None,
            window: None,
            is_remote: false,
            has_peers: false,
        }
    }
}

impl Sampling {
    /// The same options for a dataset that ends after its first `samples`.
    pub fn first(&self, samples: u64) -> Self {
        let mut first = self.clone();
        first.subset.iter_mut().for_each(|ids| Arc::make_mut(ids).retain(|&id| id < samples));
        first.weights.iter_mut().for_each(|weights| weights.truncate(samples as usize));
        first
    }

    pub fn schedule(&mut self, manifest: &Manifest) -> Result<Schedule> {
        let batch_size = within("batch size", self.batch_size, MAX_BATCH_SIZE)?;
        let (rank, world_size) = self.rank;
        if rank >= within("world size", world_size, MAX_RANKS)? {
            return Err(Error::option(
                "rank",
                format!("{rank} is not below world size {world_size}"),
            ));
        }
        let (order, tail) = match self.task {
            Task::Train if self.is_remote => (Order::Streaming, Tail::Drop),
            Task::Train => (Order::Global, Tail::Drop),
            Task::Eval => (Order::Sequential, Tail::Keep),
        };
        let (order, tail) = (self.order.unwrap_or(order), self.tail.unwrap_or(tail));
        let (selection, records) =
            (self.selection(manifest.samples(), order)?, Extent::all(manifest));
        let window = match self.window {
            Some(0) => return Err(Error::option("window", "give a size above 0")),
            Some(bytes) => bytes,
            None => default_window(&records, selection.slots() / world_size as u64),
        };
        let schedule = Schedule {
            selection: Arc::new(selection),
            records: records.into(),
            window,
            order,
            tail,
            seed: self.seed,
            batch_size: batch_size as u64,
            rank: rank as u64,
            world_size: world_size as u64,
        };
        let (samples, global) = (schedule.selection.slots(), schedule.global_batch());
        if samples == 0 {
            return Err(Error::option("dataset or subset", "it has no samples"));
        }
        if schedule.global_steps() == 0 {
            let remedy = "lower it, or set the option `tail` to pad";
            let problem =
                format!("{samples} samples do not fill a global batch of {global}; {remedy}");
            return Err(Error::option("batch size", problem));
        }
        let in_step = self.task == Task::Train || self.has_peers;
        if in_step && schedule.common_steps() != schedule.global_steps() {
            let problem = "keeping it would give ranks unequal numbers of steps; drop or pad it";
            return Err(Error::option("tail", problem));
        }
        Ok(schedule)
    }

    fn selection(&mut self, samples: u64, order: Order) -> Result<Selection> {
        let selection = match &mut self.subset {
            None => Selection::all(samples),
            Some(ids) => {
                // Ranks then agree even if each made its list from an unordered set.
                if order != Order::Sequential {
                    Arc::make_mut(ids).sort_unstable();
                }
                Selection::subset(ids.clone(), samples)?
            }
        };
        match &self.weights {
            None if self.epoch_size.is_some() => {
                Err(Error::option("epoch size", "it needs weights, which may all be equal"))
            }
            None => Ok(selection),
            Some(weights) if weights.len() as u64 != samples => {
                let problem = format!(
                    "{} given for the dataset's {samples} samples; if some were appended, give those 0",
                    weights.len()
                );
                Err(Error::option("weights", problem))
            }
            Some(weights) => selection.weighted(weights, self.epoch_size),
        }
    }
}
