//! A loader's position, in a form that can be saved with a checkpoint.

use serde::{Deserialize, Serialize};

use super::fingerprint::Fingerprint;
use crate::control::Changes;
use crate::error::{Error, Result};
use crate::plan::{MAX_RANKS, Split};

const VERSION: u32 = 1;
/// A long job under a restless policy would otherwise have an ever larger state.
const MAX_SAVED_CHOICES: usize = 256;

/// Where a loader is. It is the same on every rank that has taken as many steps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    version: u32,
    pub(crate) epoch: u64,
    pub(crate) step: u64,
    #[serde(flatten)]
    pub(crate) fingerprint: Fingerprint,
    #[serde(flatten)]
    pub(crate) changes: Changes,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) splits: Vec<Split>,
}

impl State {
    pub(crate) fn new(
        fingerprint: Fingerprint,
        epoch: u64,
        step: u64,
        mut changes: Changes,
        splits: Vec<Split>,
    ) -> Self {
        changes.choices.drain(..changes.choices.len().saturating_sub(MAX_SAVED_CHOICES));
        changes.choices.iter_mut().for_each(|choice| choice.reason.clear());
        Self { version: VERSION, epoch, step, fingerprint, changes, splits }
    }

    /// The epoch that was in progress.
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// How many batches of that epoch had been delivered.
    pub fn step(&self) -> u64 {
        self.step
    }

    /// One JSON object.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a state holds only strings and numbers")
    }

    /// Reads what [`to_json`](Self::to_json) wrote.
    pub fn from_json(json: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let unreadable = |cause| Error::State(format!("it is not a loader state ({cause})"));
        check_version(serde_json::from_str::<Versioned>(json).map_err(unreadable)?.version)?;
        serde_json::from_str(json).map_err(unreadable)
    }

    pub(crate) fn check(&self, fingerprint: &Fingerprint, steps: u64) -> Result<()> {
        check_version(self.version)?;
        let differences = self.fingerprint.differences(fingerprint);
        if !differences.is_empty() {
            let remedy = "build the loader as it was when the state was saved";
            return Err(Error::State(format!("{}; {remedy}", differences.join(", "))));
        }
        if self.step > steps {
            return Err(Error::State(format!("step {} is past an epoch of {steps}", self.step)));
        }
        let is_possible = |split: &Split| {
            let ranks = split.world_size;
            split.window > 0
                && ranks <= MAX_RANKS as u64
                && fingerprint.global_batch_size.is_multiple_of(ranks)
        };
        let starts_at_0 = self.splits.first().is_some_and(|split| split.first_step == 0);
        if starts_at_0 != fingerprint.is_streamed()
            || !self.splits.is_sorted_by(|a, b| a.first_step < b.first_step)
            || !self.splits.iter().all(is_possible)
        {
            return Err(Error::State("its list of splits is damaged".into()));
        }
        Ok(())
    }
}

fn check_version(version: u32) -> Result<()> {
    if version == VERSION {
        return Ok(());
    }
    Err(Error::State(format!(
        "it has version {version}, and this release reads {VERSION}; upgrade"
    )))
}
