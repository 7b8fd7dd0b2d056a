//! A policy once its levels are numbers, in the form that saved states hold.

use pcr_format::Manifest;
use serde::{Deserialize, Serialize};

use super::choice::{Choice, Place, Verdict};
use super::loss::Plateau;
use super::mixture::Mixture;
use super::policy::{Kind, Policy};
use crate::error::{Error, Result};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Rule {
    Schedule { levels: Vec<Choice> },
    Replay { levels: Vec<Choice> },
    Mixture(Mixture),
    Supply { floor: u8, interval: u64 },
    Loss(Plateau),
}

impl Rule {
    pub fn new(Policy(kind): &Policy, manifest: &Manifest) -> Result<Self> {
        let number = |level| Ok::<_, Error>(manifest.resolve(level)?);
        let sorted = |mut levels: Vec<Choice>| {
            levels.sort_by_key(Choice::place);
            levels
        };
        Ok(match kind {
            Kind::Schedule(levels) => {
                let choice = |&(epoch, level): &_| Ok(Choice::new(epoch, 0, number(level)?));
                Self::Schedule { levels: sorted(levels.iter().map(choice).collect::<Result<_>>()?) }
            }
            Kind::Replay(choices) if choices.iter().any(|choice| choice.mixed) => {
                let problem = "a mixture cannot be replayed; give it again, with the same seed";
                return Err(Error::option("policy", problem));
            }
            Kind::Replay(choices) => {
                let bare = choices.iter().map(|c| Choice::new(c.epoch, c.step, c.level));
                Self::Replay { levels: sorted(bare.collect()) }
            }
            Kind::Mixture(weights, per) => {
                let weights = weights.iter().map(|&(level, weight)| Ok((number(level)?, weight)));
                Self::Mixture(Mixture::new(weights.collect::<Result<_>>()?, *per)?)
            }
            Kind::Supply(options) => {
                Self::Supply { floor: number(options.floor)?, interval: options.interval }
            }
            Kind::Loss(options) => Self::Loss(Plateau::new(options, manifest)?),
        })
    }

    /// A loader checks each rule before it follows it, whether new or from a saved state.
    pub fn check(&self, manifest: &Manifest) -> Result<()> {
        let exists = |level: u8| Ok::<_, Error>(manifest.resolve(level.into()).map(drop)?);
        match self {
            Self::Schedule { levels } | Self::Replay { levels } => {
                if levels.first().is_none_or(|first| first.place() != (0, 0)) {
                    let problem = match self {
                        Self::Replay { .. } => {
                            "give a level for the start of epoch 0; a saved state keeps only the \
                             latest choices, so replay a long run from the loader's own `choices`"
                        }
                        _ => "give a level for the start of epoch 0",
                    };
                    return Err(Error::option("policy", problem));
                }
                levels.iter().try_for_each(|choice| exists(choice.level))
            }
            Self::Mixture(mixture) => mixture.checked_levels()?.try_for_each(exists),
            Self::Supply { interval: 0, .. } => Err(Error::option("interval", "give 1 or more")),
            Self::Supply { floor, .. } => exists(*floor),
            Self::Loss(plateau) => exists(plateau.checked_start()?),
        }
    }

    /// The level to begin with at `place`.
    pub fn start(&self, place: Place, full: u8) -> Verdict {
        match self {
            Self::Schedule { .. } | Self::Replay { .. } => self.planned(place).unwrap_or_default(),
            Self::Mixture(mixture) => (mixture.highest(), format!("a mixture of {mixture}")),
            Self::Supply { .. } => (full, "supply has not been measured yet".into()),
            Self::Loss(plateau) => (plateau.start, "it starts low, and follows the loss".into()),
        }
    }

    /// The level at `place`, if it was laid down beforehand.
    pub fn planned(&self, place: Place) -> Option<Verdict> {
        let (levels, reason) = match self {
            Self::Schedule { levels } => (levels, "as scheduled"),
            Self::Replay { levels } => (levels, "as recorded"),
            _ => return None,
        };
        let passed = levels.partition_point(|choice| choice.place() <= place);
        Some((levels[..passed].last()?.level, reason.into()))
    }
}
