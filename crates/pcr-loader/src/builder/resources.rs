//! The options that decide what a loader may use: threads, memory, storage and peers.

use std::num::NonZeroU64;
use std::path::PathBuf;
use std::time::Duration;

use pcr_store::Options as StorageOptions;

use super::Builder;

impl Builder {
    /// The number of decoding threads. The default is [`default_threads`](crate::default_threads).
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// How many batches are decoded ahead. The default is 2, or more where batches are small.
    ///
    /// The default aims at 32 samples or 32 MiB of pixels for each thread, whichever is less.
    pub fn prefetch(mut self, batches: usize) -> Self {
        self.options.prefetch = Some(batches);
        self
    }

    /// Limits the rate of reads, to try out a slow link or to leave room for others.
    pub fn bandwidth(self, bytes_per_second: NonZeroU64) -> Self {
        Self { bandwidth: Some(bytes_per_second), ..self }
    }

    /// How to reach the dataset: an endpoint, credentials, a time-out.
    pub fn storage_options(self, storage_options: StorageOptions) -> Self {
        Self { storage_options, ..self }
    }

    /// Keeps what is read in this folder, which processes on one machine may share.
    pub fn cache_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache_dir: Some(folder.into()), ..self }
    }

    /// The cache's limit. The default is half of the folder's free space; with no folder it is in memory.
    pub fn cache_size(self, bytes: u64) -> Self {
        Self { cache_size: Some(bytes), ..self }
    }

    /// Whether [`Order::Streaming`](crate::Order::Streaming) reads the next epoch's first window while this epoch ends.
    ///
    /// That hides the wait between epochs, and wastes a window after the last. The default is to do
    /// so only under [`BySupply`](crate::BySupply).
    pub fn read_across_epochs(mut self, read: bool) -> Self {
        self.options.read_across_epochs = Some(read);
        self
    }

    /// Makes each step wait this long for what the caller delivers to its epoch's `exchange`.
    #[doc(hidden)]
    pub fn peer_exchange(mut self, timeout: Duration) -> Self {
        self.options.peer_timeout = Some(timeout);
        self
    }
}
