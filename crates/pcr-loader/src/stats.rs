//! What a loader has done so far.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use serde::Serialize;

/// Totals so far.
///
/// Storage and the cache belong to the [`Dataset`](crate::Dataset), so their figures count from
/// its opening, and include every loader that shares it. Open it again to count apart.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Stats {
    /// Batches delivered.
    pub batches: u64,
    /// Samples in those batches.
    pub images: u64,
    /// Bytes read from storage, including those of batches that were prefetched.
    pub bytes_read: u64,
    /// Bytes that came from the cache instead.
    pub bytes_from_cache: u64,
    /// Bytes that came from other ranks instead.
    pub bytes_from_peers: u64,
    /// Requests sent to a server or a network file system, retries included.
    pub requests: u64,
    /// Requests that failed and were sent again.
    pub retries: u64,
    /// For how long at least one read of storage was under way. With `bytes_read` it gives the rate
    /// of the link, even while nobody waits for it.
    pub storage_busy_seconds: f64,
    /// How long callers waited for a batch whose bytes had not arrived. Mapped files are read while
    /// they are decoded, so their page faults count as decoding.
    pub storage_wait_seconds: f64,
    /// How long callers waited for a batch that was being decoded.
    pub decode_wait_seconds: f64,
}

#[derive(Default)]
pub(crate) struct Counters {
    batches: AtomicU64,
    images: AtomicU64,
    bytes_from_peers: AtomicU64,
    storage_wait_nanos: AtomicU64,
    decode_wait_nanos: AtomicU64,
}

impl Counters {
    pub fn delivered(&self, images: usize) {
        self.batches.fetch_add(1, Relaxed);
        self.images.fetch_add(images as u64, Relaxed);
    }

    pub fn received(&self, bytes: usize) {
        self.bytes_from_peers.fetch_add(bytes as u64, Relaxed);
    }

    pub fn waited(&self, for_storage: Duration, for_decoding: Duration) {
        self.storage_wait_nanos.fetch_add(for_storage.as_nanos() as u64, Relaxed);
        self.decode_wait_nanos.fetch_add(for_decoding.as_nanos() as u64, Relaxed);
    }

    pub fn stats(&self, store: pcr_store::Stats) -> Stats {
        let seconds = |nanos: &AtomicU64| Duration::from_nanos(nanos.load(Relaxed)).as_secs_f64();
        Stats {
            batches: self.batches.load(Relaxed),
            images: self.images.load(Relaxed),
            bytes_read: store.bytes_read,
            bytes_from_cache: store.bytes_from_cache,
            bytes_from_peers: self.bytes_from_peers.load(Relaxed),
            requests: store.requests,
            retries: store.retries,
            storage_busy_seconds: store.busy.as_secs_f64(),
            storage_wait_seconds: seconds(&self.storage_wait_nanos),
            decode_wait_seconds: seconds(&self.decode_wait_nanos),
        }
    }
}
