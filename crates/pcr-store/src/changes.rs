//! Tells a record that an edit replaced from one that is damaged.
//!
//! Both are missing. But a loader may skip damaged samples, and must not skip those of an edit.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use pcr_format::Manifest;

use crate::error::Error;
use crate::store::Store;

/// Every sample of a record that is really lost fails, so a look at the manifest holds this long.
const RECHECK_INTERVAL: Duration = Duration::from_secs(1);

/// It takes no lock, so it keeps working after a fork.
pub(crate) struct ChangeCheck {
    opened: Instant,
    /// When the manifest is next worth reading, in milliseconds since `opened`.
    due: AtomicU64,
    has_changed: AtomicBool,
}

impl ChangeCheck {
    pub fn new() -> Self {
        Self { opened: Instant::now(), due: 0.into(), has_changed: false.into() }
    }

    /// `error`, or [`Error::Changed`] if the `current` manifest has replaced records of `store`.
    #[cold]
    pub fn explain(
        &self,
        error: Error,
        store: &dyn Store,
        current: impl FnOnce() -> Option<Manifest>,
    ) -> Error {
        if !matches!(error, Error::Format(_) | Error::Lost { .. }) {
            return error;
        }
        if !self.has_changed.load(Relaxed) && self.millis(Duration::ZERO) >= self.due.load(Relaxed)
        {
            match current() {
                // An append keeps every record.
                Some(now) if !only_adds_to(store.manifest(), &now) => {
                    self.has_changed.store(true, Relaxed);
                }
                _ => self.due.store(self.millis(RECHECK_INTERVAL), Relaxed),
            }
        }
        match self.has_changed.load(Relaxed) {
            true => Error::Changed { location: store.location().into() },
            false => error,
        }
    }

    fn millis(&self, from_now: Duration) -> u64 {
        (self.opened.elapsed() + from_now).as_millis() as u64
    }
}

fn only_adds_to(then: &Manifest, now: &Manifest) -> bool {
    let (then, now) = (then.records(), now.records());
    then.len() <= now.len() && then.iter().zip(now).all(|(a, b)| a.digest() == b.digest())
}
