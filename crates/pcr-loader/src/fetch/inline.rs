//! Fetching from a local disk, where each decoding thread reads its own samples.

use std::sync::Arc;

use super::fetcher::{Fetcher, OnReady};
use super::step::Step;

pub(super) struct InlineFetcher;

impl Fetcher for InlineFetcher {
    fn depth(&self, decoded_ahead: usize) -> usize {
        decoded_ahead
    }

    fn prefetch(&mut self, _: &Arc<Step>, on_ready: OnReady) {
        on_ready(Ok(()));
    }
}
