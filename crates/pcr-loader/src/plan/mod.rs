//! What to read at each step, as a pure function of the seed, epoch, step, rank and world size.

mod apportion;
mod balance;
mod blend_sampling;
#[cfg(test)]
mod blend_tests;
mod bucket_plan;
#[cfg(test)]
mod bucket_tests;
mod buckets;
mod epoch_plan;
mod listed_stream;
mod listing;
mod locality;
#[cfg(test)]
mod locality_tests;
mod mix;
mod passes;
mod permuted;
mod record_stream;
mod rounds;
mod sampling;
mod schedule;
mod seating;
mod selection;
mod shuffle;
mod source_stream;
mod streaming;
#[cfg(test)]
mod streaming_tests;
mod stretch;
#[cfg(test)]
mod test_support;
mod windows;

pub(crate) use buckets::Assignment;
pub(crate) use epoch_plan::{EpochPlan, Plan};
pub(crate) use locality::Locality;
pub use locality::LocalitySimulation;
pub(crate) use sampling::{MAX_RANKS, Sampling, SourceSampling};
pub(crate) use schedule::{Draw, Kind, Schedule};
pub(crate) use selection::Selection;
pub(crate) use streaming::Streaming;
pub(crate) use stretch::Extent;
pub(crate) use windows::Split;
