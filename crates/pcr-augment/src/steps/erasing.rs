//! Random erasing, as torchvision and timm have it.

use std::ops::RangeInclusive;

use crate::draw::{Draw, round};
use crate::error::Result;
use crate::output::{Erase, EraseFill};
use crate::random::{Random, Uniform};
use crate::steps::check;
use crate::steps::step::{Leaf, Role, into_step};

const ATTEMPTS: usize = 10;
const MAX_RECTANGLES: f64 = 1024.0;

into_step!(RandomErasing);

/// Overwrites random rectangles of the normalised output. No other kind of step may follow it.
///
/// Its values are in the output's own units, so 0 is the mean colour in normalised floats.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct RandomErasing {
    probability: f64,
    scale: RangeInclusive<f64>,
    ratio: RangeInclusive<f64>,
    count: RangeInclusive<u32>,
    fill: Fill,
    mean: [f32; 3],
    std: [f32; 3],
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Fill {
    Constant,
    RandomColor,
    Noise,
}

impl Default for RandomErasing {
    fn default() -> Self {
        let (scale, ratio, fill, zero) = (0.02..=0.33, 0.3..=3.3, Fill::Constant, [0.0; 3]);
        Self { probability: 0.5, scale, ratio, count: 1..=1, fill, mean: zero, std: zero }
    }
}

impl RandomErasing {
    /// Erases one rectangle with zeros in half of the images, as torchvision does by default.
    pub fn new() -> Self {
        Self::default()
    }

    /// How often an image is erased.
    pub fn probability(self, probability: f64) -> Self {
        Self { probability, ..self }
    }

    /// The part of the area that the rectangles share. The default is `0.02..=0.33`.
    pub fn scale(self, scale: RangeInclusive<f64>) -> Self {
        Self { scale, ..self }
    }

    /// A rectangle's height over its width. The default is `0.3..=3.3`.
    pub fn ratio(self, ratio: RangeInclusive<f64>) -> Self {
        Self { ratio, ..self }
    }

    /// How many rectangles there are, as timm's `min_count` and `max_count`.
    pub fn count(self, count: RangeInclusive<u32>) -> Self {
        Self { count, ..self }
    }

    /// Writes one value for each channel.
    pub fn value(self, value: [f32; 3]) -> Self {
        Self { fill: Fill::Constant, mean: value, std: [0.0; 3], ..self }
    }

    /// Writes one normally distributed colour in each rectangle, as timm's `rand` mode does.
    pub fn random_color(self, mean: [f32; 3], std: [f32; 3]) -> Self {
        Self { fill: Fill::RandomColor, mean, std, ..self }
    }

    /// Writes normal noise. timm's `pixel` mode and torchvision's `random` have mean 0 and std 1.
    pub fn noise(self, mean: [f32; 3], std: [f32; 3]) -> Self {
        Self { fill: Fill::Noise, mean, std, ..self }
    }

    fn draw_fill(&self, random: &mut Random) -> EraseFill {
        let Self { mean, std, .. } = *self;
        match self.fill {
            Fill::Constant => EraseFill::Constant(mean),
            Fill::Noise => EraseFill::Noise { seed: random.next_u64(), mean, std },
            Fill::RandomColor => {
                EraseFill::Constant([0, 1, 2].map(|c| mean[c] + std[c] * random.normal() as f32))
            }
        }
    }
}

impl Leaf for RandomErasing {
    fn check(&self) -> Result<()> {
        check::value("erasing probability", self.probability, check::UNIT)?;
        check::range("erasing scale", &self.scale, check::UNIT)?;
        check::range("erasing ratio", &self.ratio, check::POSITIVE)?;
        let count = f64::from(*self.count.start())..=f64::from(*self.count.end());
        check::range("erasing count", &count, 0.0..=MAX_RECTANGLES)?;
        let mut values = self.mean.into_iter().chain(self.std);
        values.try_for_each(|value| check::value("erasing value", value.into(), check::ANY))
    }

    fn draw(&self, draw: &mut Draw, random: &mut Random) -> Result<()> {
        if !random.happens(self.probability) {
            return Ok(());
        }
        let (width, height) = draw.size();
        let count = self.count.start() + random.up_to(self.count.end() - self.count.start());
        for _ in 0..count {
            let share = f64::from(width) * f64::from(height) / f64::from(count);
            let mut attempts = (0..ATTEMPTS).map(|_| {
                let area = share * random.within(&self.scale);
                let aspect = random.log_uniform(&self.ratio);
                (round((area / aspect).sqrt()), round((area * aspect).sqrt()))
            });
            let fitting = attempts.find(|&(w, h)| w < width && h < height);
            if let Some(size) = fitting.filter(|&(w, h)| w > 0 && h > 0) {
                let origin = (random.up_to(width - size.0), random.up_to(height - size.1));
                draw.erase(Erase { origin, size, fill: self.draw_fill(random) });
            }
        }
        Ok(())
    }

    fn role(&self) -> Role {
        Role::Erases
    }
}
