//! The options that decide which samples come when, and checking them against a dataset.

use std::sync::Arc;

use super::buckets::{Assignment, Buckets};
use super::listing::MAX_LISTED;
use super::schedule::{Kind, Schedule};
use super::selection::Selection;
use super::stretch::Extent;
use super::windows::{default_window, share_bytes};
use crate::error::{Error, Result};
use crate::options::{Order, Tail, Task, within};

const MAX_BATCH_SIZE: usize = 1 << 20;
pub(crate) const MAX_RANKS: usize = 1 << 20;
/// Spreading repeats takes 12 bytes on every rank for each draw of an epoch.
const MAX_SPREAD_DRAWS: u64 = 1 << 27;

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
    pub buckets: Option<Arc<Assignment>>,
    /// False only for a state from before the `streaming` order spread repeats.
    pub spreads_repeats: bool,
    /// One for each source of a blend, and none for a single dataset.
    pub sources: Vec<SourceSampling>,
}

/// The options of one source of a blend.
#[derive(Clone, Debug)]
pub(crate) struct SourceSampling {
    /// The default is its number of samples.
    pub weight: Option<f64>,
    pub subset: Option<Arc<Vec<u64>>>,
    /// The order that it has in a saved state.
    pub order: Option<Order>,
    pub is_remote: bool,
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
            buckets: None,
            spreads_repeats: true,
            sources: Vec::new(),
        }
    }
}

impl Sampling {
    /// Leaves out all but the first `samples` of the dataset, or of one source of a blend.
    pub fn truncate(&mut self, source: usize, samples: u64) {
        let subset = self.sources.get_mut(source).map_or(&mut self.subset, |own| &mut own.subset);
        if let Some(ids) = subset.as_mut().filter(|ids| ids.iter().any(|&id| id >= samples)) {
            Arc::make_mut(ids).retain(|&id| id < samples);
        }
        self.weights.iter_mut().for_each(|weights| weights.truncate(samples as usize));
    }

    /// Takes the order that the dataset, or one source, has in a saved state, unless one was given.
    pub fn adopt_order(&mut self, source: usize, order: Order) {
        let own = self.sources.get_mut(source).map_or(&mut self.order, |own| &mut own.order);
        own.get_or_insert(order);
    }

    /// Checks the options against the records of the dataset, or of each source of a blend.
    pub fn schedule(&mut self, mut records: Vec<Vec<Extent>>) -> Result<Schedule> {
        within("batch size", self.batch_size, MAX_BATCH_SIZE)?;
        let (rank, world_size) = self.rank;
        if rank >= within("world size", world_size, MAX_RANKS)? {
            return Err(Error::option(
                "rank",
                format!("{rank} is not below world size {world_size}"),
            ));
        }
        if self.window == Some(0) {
            return Err(Error::option("window", "give a size above 0"));
        }
        match self.sources.is_empty() {
            true => self.single_schedule(records.remove(0)),
            false => self.blend_schedule(records),
        }
    }

    fn single_schedule(&mut self, records: Vec<Extent>) -> Result<Schedule> {
        let (samples, order) = (Extent::samples(&records), self.order_for(self.is_remote));
        let selection = self.selection(samples, order)?;
        let mut schedule = self.plain_schedule(selection, order, records);
        let (selection, is_streamed) = (&*schedule.selection, order == Order::Streaming);
        if let Some(assignment) = self.buckets.clone() {
            if order == Order::Locality {
                let problem =
                    "the locality order cannot be used with buckets; use global or streaming";
                return Err(Error::option("order", problem));
            }
            if is_streamed && samples > MAX_LISTED {
                let problem = format!("the streaming order sorts at most {MAX_LISTED} samples");
                return Err(Error::option("buckets", problem));
            }
            let buckets = Buckets::new(assignment, selection, schedule.global_batch());
            schedule.kind = Kind::Buckets(buckets.into());
        } else if is_streamed && self.spreads_repeats && selection.has_repeats() {
            if selection.slots() <= MAX_SPREAD_DRAWS && samples <= MAX_LISTED {
                schedule.kind = Kind::Spread;
            } else {
                log::warn!(
                    "in an epoch of over {MAX_SPREAD_DRAWS} draws, the streaming order gives all of a \
                     sample's repeats close together; lower the epoch size, and take more epochs"
                );
            }
        }
        self.check_steps(&schedule)?;
        Ok(schedule)
    }

    pub(super) fn order_for(&self, is_remote: bool) -> Order {
        self.order.unwrap_or(match self.task {
            Task::Train if is_remote => Order::Streaming,
            Task::Train => Order::Global,
            Task::Eval => Order::Sequential,
        })
    }

    pub(super) fn plain_schedule(
        &self,
        selection: Selection,
        order: Order,
        records: Vec<Extent>,
    ) -> Schedule {
        let (rank, world_size) = (self.rank.0 as u64, self.rank.1 as u64);
        let tail = if self.task == Task::Train { Tail::Drop } else { Tail::Keep };
        let share = share_bytes(&records, selection.slots() / world_size);
        Schedule {
            selection: Arc::new(selection),
            records: records.into(),
            window: self.window.unwrap_or(default_window(share)),
            order,
            tail: self.tail.unwrap_or(tail),
            seed: self.seed,
            batch_size: self.batch_size as u64,
            rank,
            world_size,
            kind: Kind::Plain,
        }
    }

    /// Refuses an epoch without steps, and one that would leave ranks waiting for each other.
    pub(super) fn check_steps(&self, schedule: &Schedule) -> Result<()> {
        let (samples, global) = (schedule.selection.slots(), schedule.global_batch());
        if samples == 0 {
            return Err(Error::option("dataset or subset", "it has no samples"));
        }
        if schedule.global_steps() == 0 {
            let remedy = "lower it, or set the option `tail` to pad";
            let of_what = if self.buckets.is_some() { " in any bucket" } else { "" };
            let problem = format!(
                "{samples} samples do not fill a global batch of {global}{of_what}; {remedy}"
            );
            return Err(Error::option("batch size", problem));
        }
        let in_step = self.task == Task::Train || self.has_peers;
        if in_step && schedule.common_steps() != schedule.global_steps() {
            let problem = "keeping it would give ranks unequal numbers of steps; drop or pad it";
            return Err(Error::option("tail", problem));
        }
        Ok(())
    }

    fn selection(&mut self, samples: u64, order: Order) -> Result<Selection> {
        let selection = subset(&mut self.subset, samples, order)?;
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

/// The samples `ids`, or else all. Only the `sequential` order keeps them as they were given.
pub(super) fn subset(
    ids: &mut Option<Arc<Vec<u64>>>,
    samples: u64,
    order: Order,
) -> Result<Selection> {
    let Some(ids) = ids else { return Ok(Selection::all(samples)) };
    // Ranks then agree even if each made its list from an unordered set.
    if order != Order::Sequential && !ids.is_sorted() {
        Arc::make_mut(ids).sort_unstable();
    }
    Selection::subset(ids.clone(), samples)
}
