//! Going up a level when the loss stops improving.

use pcr_format::{Level, Manifest};
use serde::{Deserialize, Serialize};

use super::choice::Verdict;
use crate::error::{Error, Result};

/// Level 1 is only a thumbnail.
const DEFAULT_START: u8 = 2;

/// Starts low, and goes up a level whenever the [reported](crate::Loader::report_loss) loss stalls.
#[derive(Clone, Debug)]
#[must_use]
pub struct ByLoss {
    start: Option<Level>,
    patience: u32,
    min_improvement: f64,
}

impl Default for ByLoss {
    fn default() -> Self {
        Self { start: None, patience: 2, min_improvement: 0.01 }
    }
}

impl ByLoss {
    /// The first level. The default is 2.
    pub fn start(self, level: Level) -> Self {
        Self { start: Some(level), ..self }
    }

    /// How many reports in a row must fail to improve. The default is 2.
    pub fn patience(self, reports: u32) -> Self {
        Self { patience: reports, ..self }
    }

    /// The share by which a loss must beat the level's best. The default is 0.01.
    pub fn min_improvement(self, share: f64) -> Self {
        Self { min_improvement: share, ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Plateau {
    pub start: u8,
    patience: u32,
    min_improvement: f64,
    /// At the present level, since each level has a loss of its own.
    best: Option<f64>,
    stalled: u32,
}

impl Plateau {
    pub fn new(options: &ByLoss, manifest: &Manifest) -> Result<Self> {
        let ByLoss { start, patience, min_improvement } = *options;
        let start =
            manifest.resolve(start.unwrap_or(DEFAULT_START.min(manifest.levels()).into()))?;
        Ok(Self { start, patience, min_improvement, best: None, stalled: 0 })
    }

    pub fn checked_start(&self) -> Result<u8> {
        if self.patience == 0 {
            return Err(Error::option("patience", "give 1 or more"));
        }
        if !(0.0..1.0).contains(&self.min_improvement) {
            return Err(Error::option("min improvement", "give a share from 0 to below 1"));
        }
        Ok(self.start)
    }

    /// A loss that is not finite counts as no improvement.
    pub fn observe(&mut self, loss: f64, level: u8, full: u8) -> Option<Verdict> {
        let beats = |best: f64| loss < best - self.min_improvement * best.abs();
        if loss.is_finite() && self.best.is_none_or(beats) {
            (self.best, self.stalled) = (Some(loss), 0);
            return None;
        }
        self.stalled = self.stalled.saturating_add(1);
        if self.stalled < self.patience || level >= full {
            return None;
        }
        let (reports, best) = (std::mem::take(&mut self.stalled), self.best.take().unwrap_or(loss));
        Some((level + 1, format!("the loss has not improved on {best:.4} in {reports} reports")))
    }
}
