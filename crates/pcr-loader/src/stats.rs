//! What a loader has done so far.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use serde::Serialize;

use crate::level::{Reading, Traffic};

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
    /// Damaged samples that were left out of those batches.
    pub skipped: u64,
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
    /// How long callers waited for a batch whose bytes had not arrived. Decoding threads read a local
    /// disk themselves, so waiting for one counts as decoding.
    pub storage_wait_seconds: f64,
    /// How long callers waited for a batch that was being decoded.
    pub decode_wait_seconds: f64,
    /// The share of each source of a blend, whose reads the figures above add up. Otherwise empty.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<SourceStats>,
}

/// What one source of a blend has given so far. Each figure means what it does in [`Stats`].
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SourceStats {
    /// Its samples in the batches delivered.
    pub images: u64,
    /// Bytes read from its storage.
    pub bytes_read: u64,
    /// Bytes that came from its cache instead.
    pub bytes_from_cache: u64,
    /// Requests sent for it.
    pub requests: u64,
    /// Requests that failed and were sent again.
    pub retries: u64,
    /// For how long at least one read of its storage was under way.
    pub storage_busy_seconds: f64,
}

#[derive(Default)]
pub(crate) struct Counters {
    batches: AtomicU64,
    images: AtomicU64,
    skipped: AtomicU64,
    bytes_from_peers: AtomicU64,
    storage_wait_nanos: AtomicU64,
    decode_wait_nanos: AtomicU64,
    trained: Work,
    decoded: Work,
}

#[derive(Default)]
struct Work {
    nanos: AtomicU64,
    samples: AtomicU64,
}

impl Work {
    fn add(&self, time: Duration, samples: usize) {
        self.nanos.fetch_add(time.as_nanos() as u64, Relaxed);
        self.samples.fetch_add(samples as u64, Relaxed);
    }

    fn mean_of(&self, threads: usize) -> (f64, f64) {
        (seconds(&self.nanos) / threads as f64, self.samples.load(Relaxed) as f64)
    }
}

fn seconds(nanos: &AtomicU64) -> f64 {
    Duration::from_nanos(nanos.load(Relaxed)).as_secs_f64()
}

impl Counters {
    pub fn delivered(&self, images: usize) {
        self.batches.fetch_add(1, Relaxed);
        self.images.fetch_add(images as u64, Relaxed);
    }

    pub fn has_delivered(&self) -> bool {
        self.batches.load(Relaxed) > 0
    }

    /// Returns whether these are the first.
    pub fn skipped(&self, samples: usize) -> bool {
        samples > 0 && self.skipped.fetch_add(samples as u64, Relaxed) == 0
    }

    pub fn received(&self, bytes: usize) {
        self.bytes_from_peers.fetch_add(bytes as u64, Relaxed);
    }

    pub fn waited(&self, for_storage: Duration, for_decoding: Duration) {
        self.storage_wait_nanos.fetch_add(for_storage.as_nanos() as u64, Relaxed);
        self.decode_wait_nanos.fetch_add(for_decoding.as_nanos() as u64, Relaxed);
    }

    /// The caller held a batch for this long before it asked for the next.
    pub fn trained(&self, time: Duration, samples: usize) {
        self.trained.add(time, samples);
    }

    pub fn decoded(&self, time: Duration, samples: usize) {
        self.decoded.add(time, samples);
    }

    pub fn reading(&self, store: pcr_store::Stats, threads: usize) -> Reading {
        Reading {
            trained: self.trained.mean_of(1),
            decoded: self.decoded.mean_of(threads),
            waited: seconds(&self.storage_wait_nanos) + seconds(&self.decode_wait_nanos),
            storage: Traffic {
                read: store.bytes_read as f64,
                cached: (store.bytes_from_cache + self.bytes_from_peers.load(Relaxed)) as f64,
                busy: store.busy.as_secs_f64(),
            },
        }
    }

    pub fn stats(&self, store: pcr_store::Stats) -> Stats {
        Stats {
            batches: self.batches.load(Relaxed),
            images: self.images.load(Relaxed),
            skipped: self.skipped.load(Relaxed),
            bytes_read: store.bytes_read,
            bytes_from_cache: store.bytes_from_cache,
            bytes_from_peers: self.bytes_from_peers.load(Relaxed),
            requests: store.requests,
            retries: store.retries,
            storage_busy_seconds: store.busy.as_secs_f64(),
            storage_wait_seconds: seconds(&self.storage_wait_nanos),
            decode_wait_seconds: seconds(&self.decode_wait_nanos),
            sources: Vec::new(),
        }
    }
}
