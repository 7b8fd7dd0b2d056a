//! One sample's scores at a level, and their summary over the samples.

use std::time::Duration;

use crate::crops::LevelCrop;
use crate::detail::detail_loss;
use crate::quality::{mean_squared_error, ms_ssim, psnr};
use crate::report::{LevelFigures, Speed, TrainingFigures};

/// One crop, compared with the same crop at `full`.
#[derive(Clone, Copy)]
pub struct Quality {
    pub squared_error: f64,
    pub ms_ssim: f64,
}

/// One sample at one level.
#[derive(Clone, Copy)]
pub struct Score {
    pub centre: Quality,
    training: Quality,
    detail_loss: f64,
    time: Duration,
}

/// All the measured samples at one level.
pub struct LevelScores {
    pub level: u8,
    pub scores: Vec<Score>,
    /// The share of the dataset that was not measured.
    pub unmeasured: f64,
}

impl Quality {
    /// Of each level of a sample. The crops are `side` pixels wide and high.
    pub fn of_levels(crops: &[LevelCrop], side: usize) -> impl Iterator<Item = Self> {
        let full = &crops[crops.len() - 1].pixels;
        crops.iter().map(move |crop| Self {
            squared_error: mean_squared_error(full, &crop.pixels),
            ms_ssim: ms_ssim(full, &crop.pixels, side),
        })
    }
}

impl Score {
    /// Of each level of a sample, from its two kinds of crop.
    pub fn of_levels(centre: &[LevelCrop], training: &[LevelCrop], side: usize) -> Vec<Self> {
        let full = &training[training.len() - 1].pixels;
        let score = |((centre, training), crop): (_, &LevelCrop)| Self {
            centre,
            training,
            detail_loss: detail_loss(full, &crop.pixels, side),
            time: crop.time,
        };
        let qualities = Quality::of_levels(centre, side).zip(Quality::of_levels(training, side));
        qualities.zip(training).map(score).collect()
    }
}

impl LevelScores {
    pub fn figures(&self, bytes: u64, threshold: f64) -> LevelFigures {
        let ms_ssims = self.sorted(|score| score.centre.ms_ssim);
        let (losses, worst) =
            (self.sorted(|score| score.detail_loss), self.scores.len().div_ceil(20));
        LevelFigures {
            level: self.level,
            bytes,
            psnr: psnr(self.mean(|score| score.centre.squared_error)),
            ms_ssim: self.mean(|score| score.centre.ms_ssim),
            ms_ssim_error: self.standard_error(|score| score.centre.ms_ssim),
            ms_ssim_p5: ms_ssims[worst - 1],
            ms_ssim_min: ms_ssims[0],
            passing: self.mean(|score| f64::from(score.centre.ms_ssim >= threshold)),
            training: TrainingFigures {
                detail_loss: self.mean(|score| score.detail_loss),
                detail_loss_error: self.standard_error(|score| score.detail_loss),
                detail_loss_p95: losses[losses.len() - worst],
                psnr: psnr(self.mean(|score| score.training.squared_error)),
                ms_ssim: self.mean(|score| score.training.ms_ssim),
            },
        }
    }

    pub fn speed(&self) -> Speed {
        let seconds = self.mean(|score| score.time.as_secs_f64());
        Speed { level: self.level, images_per_second: (seconds > 0.0).then(|| 1.0 / seconds) }
    }

    fn sorted(&self, of: fn(&Score) -> f64) -> Vec<f64> {
        let mut values: Vec<_> = self.scores.iter().map(of).collect();
        values.sort_by(f64::total_cmp);
        values
    }

    fn mean(&self, of: impl Fn(&Score) -> f64) -> f64 {
        self.scores.iter().map(of).sum::<f64>() / self.scores.len() as f64
    }

    /// Of the mean, as an estimate for the whole dataset.
    fn standard_error(&self, of: fn(&Score) -> f64) -> Option<f64> {
        let (count, mean) = (self.scores.len() as f64, self.mean(of));
        let spread = self.mean(|score| (of(score) - mean).powi(2));
        (count > 1.0 || self.unmeasured == 0.0)
            .then(|| (self.unmeasured * spread / (count - 1.0).max(1.0)).sqrt())
    }
}
