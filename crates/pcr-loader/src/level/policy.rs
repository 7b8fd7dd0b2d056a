//! A policy as the caller gives it.

use pcr_format::Level;

use super::choice::Choice;
use super::loss::ByLoss;
use super::supply::BySupply;
use crate::options::Per;

/// What chooses a loader's level. [`BySupply`] and [`ByLoss`] convert into one.
///
/// ```
/// use pcr_loader::{BySupply, Level, Loader, Policy};
/// # let site = pcr_testkit::site::Site::new();
/// # let location = site.dataset();
///
/// let mut loader = Loader::builder(location).policy(BySupply::default()).build()?;
/// loader.set_policy(Policy::schedule([(0, Level::Standard), (80, Level::Full)]))?;
/// # Ok::<(), pcr_loader::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Policy(pub(super) Kind);

#[derive(Clone, Debug)]
pub(super) enum Kind {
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
