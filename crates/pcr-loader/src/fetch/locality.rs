//! Fetching in the `locality` order: from other ranks, from this rank's cache, or else from storage.

use std::sync::Arc;

use super::exchange::{Exchange, Inbox};
use super::fetcher::{Fetcher, OnReady};
use super::local_cache::LocalCache;
use super::read_pool::ReadPool;
use super::source::Source;
use super::step::{Step, StepBytes};
use crate::error::Result;
use crate::recipe::Recipe;

pub(super) struct LocalityFetcher {
    source: Arc<Source>,
    cache: Arc<LocalCache>,
    epoch: u64,
    /// Set if other ranks send the samples that move.
    inbox: Option<Arc<Inbox>>,
    pool: ReadPool,
}

impl LocalityFetcher {
    pub fn start(source: Arc<Source>, cache: Arc<LocalCache>, epoch: u64) -> Result<Self> {
        let inbox = source.config.options.peer_timeout.map(|timeout| Arc::new(Inbox::new(timeout)));
        Ok(Self { pool: ReadPool::start(source.reading_threads())?, source, cache, epoch, inbox })
    }
}

impl Fetcher for LocalityFetcher {
    fn depth(&self, decoded_ahead: usize) -> usize {
        let depth = decoded_ahead + self.source.reading_threads();
        if self.inbox.is_some() { depth.min(Exchange::STEPS_AHEAD) } else { depth }
    }

    fn prefetch(&mut self, step: &Arc<Step>, on_ready: OnReady) {
        let (source, cache, inbox) = (self.source.clone(), self.cache.clone(), self.inbox.clone());
        self.pool.read(step, on_ready, move |step| {
            cache.fill(&source, &step.recipe, &step.cancel)?;
            read(&source, step, inbox.as_deref())
        });
    }

    fn release(&mut self, next_step: u64, _: &Arc<Recipe>) {
        if let Some(inbox) = &self.inbox {
            inbox.release(next_step);
        }
    }

    fn exchange(&self) -> Option<Exchange> {
        Some(Exchange::new(
            self.source.clone(),
            self.cache.clone(),
            self.epoch,
            self.inbox.clone()?,
        ))
    }
}

fn read(source: &Source, step: &Step, inbox: Option<&Inbox>) -> Result<StepBytes> {
    let (Source { dataset, schedule, counters, .. }, Step { draws, cancel, .. }) = (source, step);
    dataset.read_heads_of(draws.iter().map(|draw| draw.id), cancel)?;

    let span = schedule.owned_span();
    let inbox = inbox.filter(|_| draws.iter().any(|draw| !span.contains(&draw.id)));
    let parcels = inbox.map(|inbox| inbox.wait(step.number, cancel)).transpose()?;
    let (mut sent, mut missing, mut is_own) = (Vec::new(), Vec::new(), Vec::new());
    let mut ends = Vec::new();
    for draw in draws {
        let sample = dataset.sample_unless(draw.id, cancel)?;
        for piece in step.parts(draw, dataset).of(&sample).map(|section| sample.piece_of(section)) {
            let bytes = parcels.as_ref().and_then(|all| all.get(&(draw.id, piece.section)));
            let bytes = bytes.filter(|bytes| sample.check(piece.section, bytes).is_ok());
            match bytes {
                Some(bytes) => counters.received(bytes.len()),
                None => {
                    missing.push(piece);
                    is_own.push(span.contains(&draw.id));
                }
            }
            sent.push(bytes.cloned());
        }
        ends.push(sent.len());
    }
    let read = dataset.reader().pieces_keeping(&missing, |index| is_own[index], cancel)?;
    let mut read = read.into_iter();
    Ok(StepBytes::of(&ends, sent.into_iter().filter_map(|sent| sent.or_else(|| read.next()))))
}
