//! The options that decide which samples come when.

use std::sync::Arc;

use super::Builder;
use crate::options::{Order, Tail, Task};

impl Builder {
    /// Training, which is the default, or evaluation.
    pub fn task(mut self, task: Task) -> Self {
        self.sampling.task = task;
        self
    }

    /// The number of samples in each rank's batch. The default is 64.
    pub fn batch_size(mut self, batch_size: usize) -> Self {
        self.sampling.batch_size = batch_size;
        self
    }

    /// The source of all random choices, which must be equal on all ranks. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.sampling.seed = seed;
        self
    }

    /// Overrides the task's order.
    pub fn order(mut self, order: Order) -> Self {
        self.sampling.order = Some(order);
        self
    }

    /// Overrides what the task does with a last, incomplete global batch.
    pub fn tail(mut self, tail: Tail) -> Self {
        self.sampling.tail = Some(tail);
        self
    }

    /// Takes this rank's share of each global batch. The default is rank 0 of 1.
    pub fn rank(mut self, rank: usize, world_size: usize) -> Self {
        self.sampling.rank = (rank, world_size);
        self
    }

    /// Loads only these samples. [`Dataset::ids`](crate::Dataset::ids) turns keys into ids.
    pub fn subset(mut self, ids: impl IntoIterator<Item = u64>) -> Self {
        self.sampling.subset = Some(Arc::new(ids.into_iter().collect()));
        self
    }

    /// Draws samples in proportion to their weights: one for each id of the dataset.
    pub fn weights(mut self, weights: impl IntoIterator<Item = f64>) -> Self {
        self.sampling.weights = Some(weights.into_iter().collect());
        self
    }

    /// The number of weighted draws in an epoch. The default is the number of samples.
    pub fn epoch_size(mut self, draws: u64) -> Self {
        self.sampling.epoch_size = Some(draws);
        self
    }

    /// Ends each epoch after this many batches, if it has more. They are the whole epoch's first.
    ///
    /// Unlike with [`Iterator::take`], a resumed job knows where its epochs end.
    pub fn steps_per_epoch(mut self, steps: u64) -> Self {
        self.options.steps_per_epoch = steps;
        self
    }

    /// How much [`Order::Streaming`] mixes at a time, in bytes at full fidelity.
    ///
    /// The default is an eighth of the rank's share, from 16 to 256 MiB. Up to three are in memory.
    pub fn window(mut self, bytes: u64) -> Self {
        self.sampling.window = Some(bytes);
        self
    }
}
