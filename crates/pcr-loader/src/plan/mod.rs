//! What to read at each step, as a pure function of the seed, epoch, step, rank and world size.

mod balance;
mod epoch_plan;
mod locality;
#[cfg(test)]
mod locality_tests;
mod permuted;
mod sampling;
mod schedule;
mod selection;
mod shuffle;
mod streaming;
#[cfg(test)]
mod streaming_tests;
mod stretch;

pub(crate) use epoch_plan::EpochPlan;
pub(crate) use locality::Locality;
pub use locality::LocalitySimulation;
pub(crate) use sampling::{MAX_RANKS, Sampling};
pub(crate) use schedule::{Draw, Schedule};
pub(crate) use selection::Selection;
pub(crate) use streaming::{Split, Streaming};
