//! Levels drawn from the seed.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::options::Per;
use crate::random::{Purpose, Random};

/// Shares are held in fixed point, so that every machine draws the same levels.
const WHOLE: u64 = 1 << 32;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Mixture {
    /// Each level, with its share and those of the levels before it.
    bounds: Vec<(u8, u64)>,
    #[serde(with = "by_name")]
    per: Per,
}

impl Mixture {
    pub fn new(mut weights: Vec<(u8, f64)>, per: Per) -> Result<Self> {
        weights.sort_by_key(|&(level, _)| level);
        let total: f64 = weights.iter().map(|&(_, weight)| weight).sum();
        if !(total.is_finite() && total > 0.0) || weights.iter().any(|&(_, weight)| weight < 0.0) {
            return Err(unusable());
        }
        let mut sum = 0.0;
        let bound = |(level, weight)| {
            sum += weight;
            (level, (sum / total * WHOLE as f64).round() as u64)
        };
        let bounds = weights.into_iter().filter(|&(_, weight)| weight > 0.0).map(bound).collect();
        Ok(Self { bounds, per })
    }

    pub fn checked_levels(&self) -> Result<impl Iterator<Item = u8>> {
        let is_whole = self.bounds.last().is_some_and(|&(_, end)| end == WHOLE);
        if !is_whole || !self.bounds.is_sorted_by(|a, b| a.0 <= b.0 && a.1 <= b.1) {
            return Err(unusable());
        }
        Ok(self.bounds.iter().map(|&(level, _)| level))
    }

    pub fn highest(&self) -> u8 {
        self.bounds[self.bounds.len() - 1].0
    }

    /// The level of sample `id`, which is in the record at position `record`.
    pub fn draw(&self, (seed, epoch): (u64, u64), record: usize, id: u64) -> u8 {
        let unit = if self.per == Per::Record { record as u64 } else { id };
        let point = Random::new(Purpose::Level, seed).with(epoch).with(unit).below(WHOLE);
        self.bounds[self.bounds.partition_point(|&(_, end)| end <= point)].0
    }
}

impl fmt::Display for Mixture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut start = 0;
        for &(level, end) in &self.bounds {
            let percent = 100.0 * (end - start) as f64 / WHOLE as f64;
            write!(f, "{percent:.0}% at level {level}, ")?;
            start = end;
        }
        write!(f, "drawn for each {}", self.per)
    }
}

mod by_name {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::options::Per;

    pub fn serialize<S: Serializer>(per: &Per, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(per)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Per, D::Error> {
        String::deserialize(input)?.parse().map_err(D::Error::custom)
    }
}

fn unusable() -> Error {
    Error::option("mixture", "give finite weights from 0 up, and at least one above 0")
}
