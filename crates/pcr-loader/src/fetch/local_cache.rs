//! Filling the cache in the `locality` order, where a rank keeps its own share and nothing else.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use pcr_store::Cancel;

use super::source::Source;
use crate::error::Result;
use crate::sync::lock;

/// How far a rank's cache has been filled. It lasts from one epoch to the next.
#[derive(Default)]
pub(super) struct LocalCache {
    /// The cache holds the share up to this level, or as much of it as fits.
    filled: AtomicU8,
    /// Held by the one thread that fills it.
    filling: Mutex<()>,
}

impl LocalCache {
    /// Brings this rank's share into the cache up to `level`, unless that has been done.
    pub fn fill(&self, source: &Source, level: u8, cancel: &Cancel) -> Result<()> {
        let (Source { dataset, schedule, config, .. }, _filling) = (source, lock(&self.filling));
        if self.filled.load(Relaxed) >= level {
            return Ok(());
        }
        let pass_over = |error| if config.skips(&error) { Ok(()) } else { Err(error) };
        dataset.reader().fill(schedule.owned_ids(), level, cancel, pass_over)?;
        if config.options.peer_timeout.is_some() {
            // A peer's sample may be of any record, and is checked against that record's index.
            dataset.read_heads(0..dataset.manifest().records().len(), cancel).or_else(pass_over)?;
        }
        self.filled.fetch_max(level, Relaxed);
        Ok(())
    }

    pub fn has_been_filled(&self) -> bool {
        self.filled.load(Relaxed) > 0
    }
}
