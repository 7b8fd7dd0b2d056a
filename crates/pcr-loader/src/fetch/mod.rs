//! Brings each step's bytes, in the way that suits the order and the storage.

mod by_step;
mod exchange;
mod fetcher;
mod inline;
mod local_cache;
mod locality;
mod read_limiter;
mod read_pool;
mod record_read;
mod source;
mod step;
mod streaming;
mod windows;

use std::sync::Arc;

use pcr_store::ReadSession;

use crate::error::Result;
use crate::plan::EpochPlan;
use by_step::StepFetcher;
pub use exchange::{Exchange, Post};
pub(crate) use fetcher::Fetcher;
use inline::InlineFetcher;
use local_cache::LocalCache;
use locality::LocalityFetcher;
pub(crate) use source::Source;
pub(crate) use step::Step;
use streaming::{Parking, StreamingFetcher};

/// Starts a loader's fetchers, and holds what one epoch's leaves for the next.
pub(crate) struct Fetchers {
    source: Arc<Source>,
    local_cache: Arc<LocalCache>,
    parking: Arc<Parking>,
}

impl Fetchers {
    pub fn new(source: Source) -> Self {
        Self { source: source.into(), local_cache: Arc::default(), parking: Arc::default() }
    }

    /// The fetcher for `plan`, from this epoch and step on. The decoding threads share `session`.
    pub fn start(
        &self,
        plan: &EpochPlan,
        (epoch, step): (u64, u64),
        session: Arc<ReadSession>,
    ) -> Result<Box<dyn Fetcher>> {
        let (source, dataset) = (self.source.clone(), &self.source.dataset);
        Ok(match plan {
            EpochPlan::Streaming(plan) => {
                let (parking, plan) = (self.parking.clone(), plan.clone());
                Box::new(StreamingFetcher::start(source, parking, plan, (epoch, step))?)
            }
            EpochPlan::Locality(_) => {
                Box::new(LocalityFetcher::start(source, self.local_cache.clone(), epoch)?)
            }
            _ if dataset.reads_wait() || dataset.is_cached() => {
                Box::new(StepFetcher::start(source)?)
            }
            _ => Box::new(InlineFetcher::start(source, session)?),
        })
    }
}
