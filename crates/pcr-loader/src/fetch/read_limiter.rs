//! When to start the next read, so that a link never idles and the oldest read still ends first.
//!
//! Reads that start together share the link evenly and so end together, which leaves it idle for a
//! round trip. Starting one whenever a read's worth of bytes has arrived spreads their ends out.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use pcr_store::{Cancel, Store};

use crate::sync::lock;

const POLL_INTERVAL: Duration = Duration::from_millis(2);

pub(super) struct ReadLimiter {
    /// This many reads may be under way whatever has arrived.
    least: usize,
    under_way: AtomicUsize,
    /// The store's count of bytes when the last read started.
    mark: Mutex<u64>,
}

/// One read's permission, until it is dropped.
pub(super) struct Permit<'a>(&'a ReadLimiter);

impl ReadLimiter {
    pub fn new(least: usize, store: &dyn Store) -> Self {
        Self { least, under_way: AtomicUsize::new(0), mark: Mutex::new(store.stats().bytes_read) }
    }

    /// Takes the next read and its size from `next`, and waits until it may start.
    pub fn admit<T>(
        &self,
        store: &dyn Store,
        cancel: &Cancel,
        next: impl FnOnce() -> Option<(T, u64)>,
    ) -> Option<(T, Permit<'_>)> {
        let mut mark = lock(&self.mark);
        let (read, bytes) = next()?;
        while self.under_way.load(Relaxed) >= self.least && store.stats().bytes_read < *mark + bytes
        {
            cancel.check().ok()?;
            std::thread::sleep(POLL_INTERVAL);
        }
        *mark = store.stats().bytes_read;
        self.under_way.fetch_add(1, Relaxed);
        Some((read, Permit(self)))
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.0.under_way.fetch_sub(1, Relaxed);
    }
}
