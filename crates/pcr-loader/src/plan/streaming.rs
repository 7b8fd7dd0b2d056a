//! The `streaming` order, which reads a *window* of samples in large requests and then shuffles it.

use super::listed_stream::ListedStream;
use super::record_stream::RecordStream;
use super::schedule::{Draw, Kind, Schedule};
use super::source_stream::SourceStream;
use super::windows::{Place, Split};

/// One rank's plan from the last split on.
pub(crate) struct Streaming(Stream);

enum Stream {
    Records(RecordStream),
    Listed(ListedStream),
    Source(SourceStream),
}

impl Streaming {
    /// The last of `splits` describes `schedule`, and the first starts at step 0.
    pub fn new(schedule: &Schedule, epoch: u64, splits: &[Split]) -> Self {
        Self(match &schedule.kind {
            Kind::Spread | Kind::Buckets(_) => {
                Stream::Listed(ListedStream::new(schedule, epoch, splits))
            }
            Kind::Source(mix, source) => {
                Stream::Source(SourceStream::new(schedule, (mix, *source), epoch, splits))
            }
            Kind::Plain | Kind::Blend(..) => {
                Stream::Records(RecordStream::new(schedule, epoch, splits))
            }
        })
    }

    pub fn windows(&self) -> usize {
        match &self.0 {
            Stream::Records(stream) => stream.windows.len(),
            Stream::Listed(stream) => stream.windows(),
            Stream::Source(stream) => stream.windows.len(),
        }
    }

    /// The record and the rising, distinct ids of each run of a window.
    pub fn runs(&self, window: usize) -> impl Iterator<Item = (usize, Vec<u64>)> + use<> {
        match &self.0 {
            Stream::Records(stream) => stream.runs(window),
            Stream::Listed(stream) => stream.runs(window),
            Stream::Source(stream) => stream.runs(window),
        }
        .into_iter()
    }

    /// The first window that `step` or any later step needs.
    pub fn first_window(&self, step: u64) -> usize {
        match &self.0 {
            Stream::Records(stream) => stream.windows.window_at(stream.start_of(step)),
            Stream::Listed(stream) => stream.window_of(step),
            Stream::Source(stream) => stream.windows.window_at(stream.start_of(step)),
        }
    }

    /// One for each draw of `step`. Their windows never fall.
    pub fn places(&self, step: u64) -> Vec<Place> {
        match &self.0 {
            Stream::Records(stream) => stream.slots(step).map(|(place, _)| place).collect(),
            Stream::Listed(stream) => stream.places(step),
            Stream::Source(stream) => stream.slots(step).map(|(place, _)| place).collect(),
        }
    }

    pub fn step(&self, step: u64, level: u8) -> Vec<Draw> {
        match &self.0 {
            Stream::Records(stream) => stream.step(step, level),
            Stream::Listed(stream) => stream.step(step, level),
            Stream::Source(stream) => stream.step(step, level),
        }
    }
}
