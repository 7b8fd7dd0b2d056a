//! Ways to choose the level while training. The decisions are made here, without any framework.

mod gradient;
mod loss;
mod mixture;
mod rule;
mod supply;
#[cfg(test)]
mod supply_tests;

use serde::{Deserialize, Serialize};

use crate::{Level, Per};
pub use gradient::{ByGradient, Probe, cosine};
pub use loss::ByLoss;
pub(crate) use mixture::Mixture;
pub(crate) use rule::Rule;
pub use supply::{BySupply, Vote};
pub(crate) use supply::{Gauge, Reading, Traffic};

/// What chooses a loader's level. [`BySupply`] and [`ByLoss`] convert into one.
///
/// ```no_run
/// use pcr_loader::{BySupply, Level, Loader, Policy};
///
/// let mut loader = Loader::builder("train.pcr").policy(BySupply::default()).build()?;
/// loader.set_policy(Policy::schedule([(0, Level::Standard), (80, Level::Full)]))?;
/// # Ok::<(), pcr_loader::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Policy(Kind);

#[derive(Clone, Debug)]
enum Kind {
    Schedule(Vec<(u64, Level)>),
    Mixture(Vec<(Level, f64)>, Per),
    Supply(BySupply),
    Loss(ByLoss),
    Replay(Vec<Choice>),
}

impl Policy {
    /// Each level holds from its epoch until the next one's. One must be for epoch 0.
    pub fn schedule(levels: impl IntoIterator<Item = (u64, Level)>) -> Self {
        Self(Kind::Schedule(levels.into_iter().collect()))
    }

    /// Draws a level for each sample or record in each epoch, from the loader's seed.
    pub fn mixture(weights: impl IntoIterator<Item = (Level, f64)>, per: Per) -> Self {
        Self(Kind::Mixture(weights.into_iter().collect(), per))
    }

    /// Repeats the [`choices`](crate::Loader::choices) of an earlier run, each at its step.
    pub fn replay(choices: impl IntoIterator<Item = Choice>) -> Self {
        Self(Kind::Replay(choices.into_iter().collect()))
    }
}

impl From<BySupply> for Policy {
    fn from(options: BySupply) -> Self {
        Self(Kind::Supply(options))
    }
}

impl From<ByLoss> for Policy {
    fn from(options: ByLoss) -> Self {
        Self(Kind::Loss(options))
    }
}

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
    /// A choice to [replay](Policy::replay).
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
