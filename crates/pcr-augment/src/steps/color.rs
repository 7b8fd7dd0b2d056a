//! Colour jitter and blurs with random strength.

use std::ops::RangeInclusive;

use crate::draw::{Draw, Size};
use crate::error::Result;
use crate::op::Op;
use crate::random::Random;
use crate::steps::check;
use crate::steps::step::{Leaf, into_step};

const JITTERS: [fn(f64) -> Op; 4] = [Op::Brightness, Op::Contrast, Op::Saturation, Op::Hue];

into_step!(ColorJitter, GaussianBlur, PillowBlur, RandomPhotometricDistort);

/// Changes brightness, contrast, saturation and hue by random amounts, in a random order.
#[derive(Debug, Clone, Default, PartialEq)]
#[must_use]
pub struct ColorJitter([Option<RangeInclusive<f64>>; 4]);

impl ColorJitter {
    /// A jitter that changes nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// The range of the factor. torchvision's `brightness=0.4` is `0.6..=1.4`.
    pub fn brightness(self, factors: RangeInclusive<f64>) -> Self {
        self.with(0, factors)
    }

    /// The range of the factor, as for brightness.
    pub fn contrast(self, factors: RangeInclusive<f64>) -> Self {
        self.with(1, factors)
    }

    /// The range of the factor, as for brightness.
    pub fn saturation(self, factors: RangeInclusive<f64>) -> Self {
        self.with(2, factors)
    }

    /// The range of the turn, as a part of a full circle, within `-0.5..=0.5`.
    pub fn hue(self, turns: RangeInclusive<f64>) -> Self {
        self.with(3, turns)
    }

    fn with(mut self, index: usize, range: RangeInclusive<f64>) -> Self {
        self.0[index] = Some(range);
        self
    }
}

impl Leaf for ColorJitter {
    fn check(&self) -> Result<()> {
        for (range, op) in self.0.iter().zip(JITTERS) {
            let Some(range) = range else { continue };
            check::op(&op(*range.start())).and(check::op(&op(*range.end())))?;
            check::range("jitter", range, check::ANY)?;
        }
        Ok(())
    }

    fn draw(&self, draw: &mut Draw, random: &mut Random) -> Result<()> {
        for index in shuffled([0, 1, 2, 3], random) {
            if let Some(range) = &self.0[index] {
                draw.push(JITTERS[index](random.within(range)));
            }
        }
        Ok(())
    }
}

fn shuffled<T, const N: usize>(mut items: [T; N], random: &mut Random) -> [T; N] {
    for last in (1..N).rev() {
        items.swap(last, random.index(last + 1));
    }
    items
}

/// SSD's colour changes: each part of a jitter, and then a shuffle of the channels, happens with
/// one probability. Contrast comes before saturation and hue or after them, equally often.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct RandomPhotometricDistort {
    jitter: ColorJitter,
    probability: f64,
}

impl RandomPhotometricDistort {
    /// Takes the ranges from `jitter`.
    pub fn new(jitter: ColorJitter, probability: f64) -> Self {
        Self { jitter, probability }
    }
}

impl Leaf for RandomPhotometricDistort {
    fn check(&self) -> Result<()> {
        self.jitter.check().and(check::value("probability", self.probability, check::UNIT))
    }

    fn draw(&self, draw: &mut Draw, random: &mut Random) -> Result<()> {
        for index in if random.happens(0.5) { [0, 1, 2, 3] } else { [0, 2, 3, 1] } {
            if let (Some(range), true) = (&self.jitter.0[index], random.happens(self.probability)) {
                draw.push(JITTERS[index](random.within(range)));
            }
        }
        if random.happens(self.probability) {
            draw.push(Op::PermuteChannels(shuffled([0, 1, 2], random)));
        }
        Ok(())
    }
}

/// torchvision's Gaussian blur, with a random standard deviation.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct GaussianBlur {
    kernel: Size,
    sigma: RangeInclusive<f64>,
}

impl GaussianBlur {
    /// Uses a kernel of this width and height, which are odd.
    pub fn new(kernel: (u32, u32)) -> Self {
        Self { kernel, sigma: 0.1..=2.0 }
    }

    /// The range of the standard deviation. The default is `0.1..=2.0`.
    pub fn sigma(self, sigma: RangeInclusive<f64>) -> Self {
        Self { sigma, ..self }
    }
}

impl Leaf for GaussianBlur {
    fn check(&self) -> Result<()> {
        check::range("blur sigma", &self.sigma, check::POSITIVE)?;
        check::op(&Op::GaussianBlur { kernel: self.kernel, sigma: (1.0, 1.0) })
    }

    fn draw(&self, draw: &mut Draw, random: &mut Random) -> Result<()> {
        let sigma = random.within(&self.sigma);
        draw.push(Op::GaussianBlur { kernel: self.kernel, sigma: (sigma, sigma) });
        Ok(())
    }
}

/// Pillow's Gaussian blur with a random radius, as DINO, MoCo and DeiT use it.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct PillowBlur(RangeInclusive<f64>);

impl PillowBlur {
    /// Draws the radius from this range. Those recipes have `0.1..=2.0`.
    pub fn new(radius: RangeInclusive<f64>) -> Self {
        Self(radius)
    }
}

impl Leaf for PillowBlur {
    fn check(&self) -> Result<()> {
        check::range("blur radius", &self.0, check::NOT_NEGATIVE)?;
        check::op(&Op::PillowBlur(*self.0.end()))
    }

    fn draw(&self, draw: &mut Draw, random: &mut Random) -> Result<()> {
        draw.push(Op::PillowBlur(random.within(&self.0)));
        Ok(())
    }
}
