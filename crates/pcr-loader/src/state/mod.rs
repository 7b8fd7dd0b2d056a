//! Where a loader is: the cursor that moves through the epochs, and its saved form.

mod cursor;
mod fingerprint;
mod mistake;
mod position;
mod saved;
mod tracker;

pub(crate) use fingerprint::Fingerprint;
pub(crate) use mistake::Mistake;
pub(crate) use position::{Iteration, Origin, Position, Status};
pub use saved::State;
pub(crate) use tracker::Tracker;
