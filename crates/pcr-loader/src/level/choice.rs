//! Decisions about the level.

use serde::{Deserialize, Serialize};

/// One decision about the level.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Choice {
    /// The epoch of the first batch that it applies to.
    pub epoch: u64,
    /// That batch's step.
    pub step: u64,
    /// The level chosen, or the highest of a mixture.
    pub level: u8,
    /// Whether a mixture was chosen, which cannot be replayed from its choice.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub mixed: bool,
    /// Why, for people to read. It may differ between ranks, so saved states leave it out.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
}

impl Choice {
    /// A choice to [replay](crate::Policy::replay).
    pub fn new(epoch: u64, step: u64, level: u8) -> Self {
        Self { epoch, step, level, mixed: false, reason: String::new() }
    }

    pub(crate) fn place(&self) -> Place {
        (self.epoch, self.step)
    }
}

/// An epoch and a step.
pub(crate) type Place = (u64, u64);

/// A level, and why.
pub(crate) type Verdict = (u8, String);
