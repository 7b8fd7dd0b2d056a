//! Where a loader is: the cursor that moves through the epochs, and its saved form.

pub(crate) mod cursor;
mod saved;

pub(crate) use saved::Fingerprint;
pub use saved::State;
