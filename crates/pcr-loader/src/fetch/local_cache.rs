//! Filling the cache in the `locality` order, where a rank keeps its own share and nothing else.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};

use pcr_store::{Cancel, Parts};

use super::source::Source;
use crate::error::Result;
use crate::recipe::Recipe;
use crate::sync::lock;

/// How far a rank's cache has been filled. It lasts from one epoch to the next.
#[derive(Default)]
pub(super) struct LocalCache {
    /// The cache holds the share up to this level, or as much of it as fits.
    filled: AtomicU8,
    /// It holds the share at `full`, where originals stand in for some samples' levels.
    has_originals: AtomicBool,
    /// Held by the one thread that fills it.
    filling: Mutex<()>,
}

impl LocalCache {
    /// Brings what `recipe` reads of this rank's share into the cache, unless that has been done.
    pub fn fill(&self, source: &Source, recipe: &Recipe, cancel: &Cancel) -> Result<()> {
        let _filling = lock(&self.filling);
        let parts = |level| source.config.parts(source.dataset.manifest(), level);
        let highest = parts(recipe.level);
        let mut records = source.dataset.manifest().records().iter();
        let mut level = Some(recipe.level);
        if records.any(|record| highest.takes_originals_in(record)) {
            if !self.has_originals.load(Relaxed) {
                fill(source, highest, cancel)?;
                self.has_originals.store(true, Relaxed);
            }
            // A mixture also takes those samples from their levels.
            let levels = recipe.mixture.iter().flat_map(|mixture| mixture.checked_levels());
            level = levels.flatten().filter(|&level| level < recipe.level).max();
        }
        if let Some(level) = level.filter(|&level| self.filled.load(Relaxed) < level) {
            fill(source, parts(level), cancel)?;
            self.filled.store(level, Relaxed);
        }
        Ok(())
    }

    pub fn has_been_filled(&self) -> bool {
        self.filled.load(Relaxed) > 0 || self.has_originals.load(Relaxed)
    }
}

fn fill(source: &Source, parts: Parts<'_>, cancel: &Cancel) -> Result<()> {
    let Source { dataset, schedule, config, .. } = source;
    let pass_over = |error| if config.skips(&error) { Ok(()) } else { Err(error) };
    dataset.reader().fill(schedule.owned_ids(), parts, cancel, pass_over)?;
    if config.options.peer_timeout.is_some() {
        // A peer's sample may be of any record, and is checked against that record's index.
        dataset.read_heads(0..dataset.manifest().records().len(), cancel).or_else(pass_over)?;
    }
    Ok(())
}
