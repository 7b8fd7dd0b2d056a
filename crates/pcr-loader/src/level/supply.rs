//! The highest level that keeps the trainer fed.
//!
//! A level's *load* is the time that storage or decoding needs for a batch, over the time that the
//! trainer takes for one. The level falls when the trainer has waited and the load explains why. It
//! rises when the load above has been light for a while.

use std::collections::VecDeque;

use pcr_format::Level;

use super::choice::Verdict;

/// The level falls if the trainer waited for more than this share of its time ...
const WAITING: f64 = 0.05;
/// ... at a load above this.
const HEAVY: f64 = 1.0;
/// A level is only moved to if its load is up to this.
const LIGHT: f64 = 0.9;
/// The reviews in a row that must allow a rise. Each rise that does not last doubles it.
const MIN_PATIENCE: u32 = 3;
const MAX_PATIENCE: u32 = 384;
/// A rise has lasted once it has held for this many reviews, and for the patience.
const LASTING: u32 = 256;
/// A link that has become this much faster is not the one on which those rises failed.
const RECOVERED: f64 = 1.5;
/// A link that has not been used for this many reviews may have changed, so it is tried again.
const MEMORY: usize = 64;
/// The trainer is judged by this many reviews, so that neither a checkpoint nor a hiccup counts.
const RECENT: usize = 5;

/// Takes the highest level that storage and decoding can supply as fast as batches are used.
///
/// It starts at `full`, or at the floor if the first batch would take over a second to arrive.
/// Its choices depend on timing. [`Policy::replay`](crate::Policy::replay) repeats them.
#[derive(Clone, Debug)]
#[must_use]
pub struct BySupply {
    pub(super) floor: Level,
    pub(super) interval: u64,
}

impl Default for BySupply {
    fn default() -> Self {
        Self { floor: Level::Standard, interval: 4 }
    }
}

impl BySupply {
    /// The lowest level that it may take. The default is [`Level::Standard`].
    pub fn floor(self, floor: Level) -> Self {
        Self { floor, ..self }
    }

    /// The steps between reviews. The default is 4.
    pub fn interval(self, steps: u64) -> Self {
        Self { interval: steps, ..self }
    }
}

/// One rank's wish at a review, for [`Builder::agreement`](crate::Builder::agreement).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Vote {
    /// The epoch of the batch that comes next.
    pub epoch: u64,
    /// Its step.
    pub step: u64,
    /// The highest level that this rank can be supplied with.
    pub level: u8,
}

/// Totals since the loader was built. Times are in seconds.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Reading {
    /// The time that the trainer spent on batches, and their samples.
    pub trained: (f64, f64),
    /// The decoding threads' mean time at work, and the samples that they decoded.
    pub decoded: (f64, f64),
    pub waited: f64,
    pub storage: Traffic,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Traffic {
    pub read: f64,
    pub cached: f64,
    pub busy: f64,
}

impl Traffic {
    pub fn plus(self, other: Self, sign: f64) -> Self {
        Self {
            read: self.read + sign * other.read,
            cached: self.cached + sign * other.cached,
            busy: self.busy + sign * other.busy,
        }
    }
}

/// What one rank has measured. It does no I/O and reads no clock.
#[derive(Default)]
pub(crate) struct Gauge {
    last: Reading,
    /// Between one review and the next, newest first.
    traffic: VecDeque<Traffic>,
    /// The trainer's time at work and waiting, for each sample, likewise.
    paces: VecDeque<(f64, f64)>,
    /// Decoding time for each byte.
    decode_cost: f64,
    /// The level at the last review.
    level: u8,
    light_reviews: u32,
    failed_rises: u32,
    reviews_since_rise: Option<u32>,
    rate_at_fall: f64,
    /// Why the link is too slow to start on, until the first review has said so.
    pub slow_start: Option<String>,
}

impl Gauge {
    /// The level that this rank wants. `bytes` has the mean size of a sample at each level from 1.
    pub fn review(&mut self, now: Reading, bytes: &[f64], level: u8, floor: u8) -> Verdict {
        let since = |now: (f64, f64), last: (f64, f64)| (now.0 - last.0, now.1 - last.1);
        let (trained, samples) = since(now.trained, self.last.trained);
        if samples == 0.0 {
            return self.slow_start.take().map_or((level, String::new()), |why| (floor, why));
        }
        let size = |level: u8| bytes[usize::from(level) - 1];
        let (decoding, decoded) = since(now.decoded, self.last.decoded);
        if decoded > 0.0 {
            self.decode_cost = decoding / (decoded * size(level));
        }
        self.traffic.truncate(MEMORY - 1);
        self.traffic.push_front(now.storage.plus(self.last.storage, -1.0));
        self.paces.truncate(RECENT - 1);
        self.paces.push_front((trained / samples, (now.waited - self.last.waited) / samples));
        self.last = now;

        let enough = samples * size(level);
        let link = self.latest(|traffic| traffic.read >= enough);
        let rate = if link.read > 0.0 { link.read / link.busy } else { f64::INFINITY };
        let recent = self.latest(|traffic| traffic.read + traffic.cached >= enough);
        let missed =
            if recent.cached > 0.0 { recent.read / (recent.read + recent.cached) } else { 1.0 };
        self.note_move(level, rate);

        // What a higher level adds is not in any cache yet.
        let fetched = |other| size(other) - (1.0 - missed) * size(other.min(level));
        let ((each, waiting), decode_cost) = (self.trainer(), self.decode_cost);
        let loads = |other| (fetched(other) / rate / each, size(other) * decode_cost / each);
        let load = |other| loads(other).0.max(loads(other).1);
        let light =
            (floor..=bytes.len() as u8).rfind(|&other| load(other) <= LIGHT).unwrap_or(floor);
        let explain = |other| {
            let (storage, decoding) = (100.0 * loads(other).0, 100.0 * loads(other).1);
            format!("level {other} needs {storage:.0}% of storage and {decoding:.0}% of decoding")
        };

        self.light_reviews = if light > level { self.light_reviews.saturating_add(1) } else { 0 };
        if waiting > WAITING && load(level) > HEAVY && light < level {
            let percent = 100.0 * waiting;
            (light, format!("the trainer waited {percent:.0}% of the time; {}", explain(level)))
        } else if self.light_reviews >= self.patience() {
            (light, explain(light))
        } else {
            (level, String::new())
        }
    }

    /// The trainer's median time for a sample, and the share of its time that it has waited.
    fn trainer(&self) -> (f64, f64) {
        let (mut working, waiting): (Vec<f64>, Vec<f64>) = self.paces.iter().copied().unzip();
        working.sort_by(f64::total_cmp);
        let (worked, waited): (f64, f64) = (working.iter().sum(), waiting.iter().sum());
        (working[(working.len() - 1) / 2].max(f64::MIN_POSITIVE), waited / (worked + waited))
    }

    /// The sum of the newest traffic, back to where it is enough to judge by.
    fn latest(&self, is_enough: impl Fn(&Traffic) -> bool) -> Traffic {
        let add = |sum: Traffic, more: &_| if is_enough(&sum) { sum } else { sum.plus(*more, 1.0) };
        self.traffic.iter().fold(Traffic::default(), add)
    }

    fn patience(&self) -> u32 {
        (MIN_PATIENCE << self.failed_rises).min(MAX_PATIENCE)
    }

    /// Looks at what became of the last wish, which other ranks may have overruled.
    fn note_move(&mut self, level: u8, rate: f64) {
        let before = std::mem::replace(&mut self.level, level);
        self.reviews_since_rise = self.reviews_since_rise.map(|reviews| reviews + 1);
        if before != 0 && level > before {
            (self.reviews_since_rise, self.light_reviews) = (Some(0), 0);
        } else if level < before {
            let was_early = self.reviews_since_rise.take().is_some();
            self.failed_rises += u32::from(was_early && self.patience() < MAX_PATIENCE);
            (self.rate_at_fall, self.light_reviews) = (rate, 0);
        } else if self.reviews_since_rise > Some(LASTING + self.patience()) {
            (self.reviews_since_rise, self.failed_rises) = (None, 0);
        } else if rate.is_finite() && rate > RECOVERED * self.rate_at_fall {
            self.failed_rises = 0;
        }
    }
}
