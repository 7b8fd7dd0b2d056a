//! Fetches an image from its bucket while the sample waits for a worker.
//!
//! Several samples wait for each worker, so their requests overlap, and nothing touches the disk.

use std::sync::mpsc::{self, Receiver};
use std::thread;

use pcr_store::is_url;

use crate::image::load::load;
use crate::sample::item::Data;
use crate::sample::stamp::Stamp;

/// A larger image is left to its worker, which bounds the memory of those that wait.
const MAX_BYTES: u64 = 16 << 20;

pub(super) struct Prefetch(Receiver<Option<Vec<u8>>>);

pub(super) fn is_object(data: &Data) -> bool {
    matches!(data, Data::File(path) | Data::Range { path, .. } if is_url(path))
}

impl Prefetch {
    pub fn start(data: Data) -> Option<Self> {
        let len = match &data {
            Data::Range { range, .. } if is_object(&data) => range.end.saturating_sub(range.start),
            Data::File(path) if is_object(&data) => Stamp::of(path).ok()?.len,
            _ => return None,
        };
        let (sender, receiver) = mpsc::sync_channel(1);
        // Nobody listens once the run has failed.
        let fetch = move || drop(sender.send(load(data).ok().and_then(Result::ok)));
        let thread = thread::Builder::new().name("pcr-prefetch".into());
        (len <= MAX_BYTES && thread.spawn(fetch).is_ok()).then_some(Self(receiver))
    }

    /// `None` if it could not be loaded. The worker's own attempt then gives the reason.
    pub fn wait(&self) -> Option<Vec<u8>> {
        self.0.recv().ok().flatten()
    }
}
