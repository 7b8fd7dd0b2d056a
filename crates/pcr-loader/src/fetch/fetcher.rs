//! The one interface between the pipeline and the ways of reading.

use std::sync::Arc;

use super::exchange::Exchange;
use super::step::Step;
use crate::error::Result;
use crate::recipe::Recipe;

/// Called on any thread when a step's samples can be [taken](Step::take), or when its read has failed.
pub(crate) type OnReady = Box<dyn FnOnce(Result<()>) + Send>;

/// Brings the bytes of one epoch's steps. Only the caller's thread uses it, and it never blocks there.
///
/// Dropping it waits for its threads, so cancel its steps first.
pub(crate) trait Fetcher: Send + Sync {
    /// How many steps should be under way, when `decoded_ahead` of them are being decoded.
    fn depth(&self, decoded_ahead: usize) -> usize;

    /// Starts to read a step. `on_ready` is not called if the step is cancelled first.
    fn prefetch(&mut self, step: &Arc<Step>, on_ready: OnReady);

    /// How much must arrive before the first step is ready, if it reads more than whole steps.
    fn first_bytes(&self, _recipe: &Recipe) -> u64 {
        0
    }

    /// Lets go of what only the steps before `next_step` needed. Later ones will use `recipe`.
    fn release(&mut self, _next_step: u64, _recipe: &Arc<Recipe>) {}

    /// Called after the epoch's last batch, to pass on what has been read of the next epoch.
    fn hand_over(&mut self) {}

    /// The caller's end of the exchange between ranks, if there is one.
    fn exchange(&self) -> Option<Exchange> {
        None
    }
}
