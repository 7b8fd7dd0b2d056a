//! Fetching from slow storage or a cache, with one call of the store for each step.

use std::sync::Arc;

use super::fetcher::{Fetcher, OnReady};
use super::read_pool::ReadPool;
use super::source::Source;
use super::step::{Step, StepBytes};
use crate::dataset::Dataset;
use crate::error::Result;

pub(super) struct StepFetcher {
    source: Arc<Source>,
    pool: ReadPool,
}

impl StepFetcher {
    pub fn start(source: Arc<Source>) -> Result<Self> {
        Ok(Self { pool: ReadPool::start(source.reading_threads())?, source })
    }
}

impl Fetcher for StepFetcher {
    fn depth(&self, decoded_ahead: usize) -> usize {
        decoded_ahead + self.source.reading_threads()
    }

    fn prefetch(&mut self, step: &Arc<Step>, on_ready: OnReady) {
        let source = self.source.clone();
        self.pool.read(step, on_ready, move |step| read(&source.dataset, step));
    }
}

fn read(dataset: &Dataset, step: &Step) -> Result<StepBytes> {
    dataset.read_heads_of(step.draws.iter().map(|draw| draw.id), &step.cancel)?;
    let (mut pieces, mut ends) = (Vec::new(), Vec::new());
    for draw in &step.draws {
        let sample = dataset.sample_unless(draw.id, &step.cancel)?;
        pieces
            .extend(step.parts(draw, dataset).of(&sample).map(|section| sample.piece_of(section)));
        ends.push(pieces.len());
    }
    Ok(StepBytes::of(&ends, dataset.reader().pieces(&pieces, &step.cancel)?))
}
