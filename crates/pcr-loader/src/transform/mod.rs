//! How an image becomes an output: a crop with torchvision's geometry, and any further steps.

mod view;

use std::ops::RangeInclusive;

use pcr_augment::steps::{CenterCrop, Compose, RandomResizedCrop, Resize, Step};
use pcr_augment::{Interpolation, Op};
use pcr_jpeg::Filter;

use crate::error::{Error, Result};
pub use view::Crop;
pub(crate) use view::{ViewPlan, ViewRecipe};

const MAX_SIZE: u32 = 16_384;

/// How one square output is made from each image.
///
/// ```
/// use pcr_loader::Transform;
/// use pcr_loader::augment::{policies::TrivialAugmentWide, steps::RandomErasing};
///
/// let transform = Transform::random_resized_crop(224)
///     .then(TrivialAugmentWide::new())
///     .then(RandomErasing::new().probability(0.1));
/// assert_eq!(transform.size(), 224);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Transform {
    size: u32,
    geometry: Geometry,
    flip_probability: f64,
    filter: Filter,
    steps: Vec<Step>,
    /// The size that `steps` were written for.
    first_size: u32,
    /// An option that was given although the geometry has no use for it.
    misplaced: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq)]
enum Geometry {
    /// No crop or flip comes before the steps.
    Whole,
    Random {
        scale: RangeInclusive<f64>,
        ratio: RangeInclusive<f64>,
    },
    /// The short side is resized to `size * resize.0 / resize.1`, so that it follows the size.
    Center {
        resize: (u32, u32),
    },
}

impl Transform {
    /// torchvision's `RandomResizedCrop(size)`, then `RandomHorizontalFlip()`.
    pub fn random_resized_crop(size: u32) -> Self {
        let geometry = Geometry::Random { scale: 0.08..=1.0, ratio: 0.75..=4.0 / 3.0 };
        Self { geometry, flip_probability: 0.5, ..Self::from_steps(size, Vec::<Step>::new()) }
    }

    /// torchvision's `Resize(size * 256 / 224)`, then `CenterCrop(size)`.
    pub fn center_crop(size: u32) -> Self {
        let geometry = Geometry::Center { resize: (256, 224) };
        Self { geometry, flip_probability: 0.0, ..Self::random_resized_crop(size) }
    }

    /// Runs only these steps, which must give every image the size `size` × `size`.
    pub fn from_steps(size: u32, steps: impl IntoIterator<Item = impl Into<Step>>) -> Self {
        Self {
            size,
            geometry: Geometry::Whole,
            flip_probability: 0.0,
            filter: Filter::default(),
            steps: steps.into_iter().map(Into::into).collect(),
            first_size: size,
            misplaced: None,
        }
    }

    /// Adds a step after the crop, the flip and the steps so far. Those draw as they did before.
    pub fn then(mut self, step: impl Into<Step>) -> Self {
        self.steps.push(step.into());
        self
    }

    /// The share of the image's area that a random crop covers. The default is `0.08..=1.0`.
    pub fn scale(mut self, range: RangeInclusive<f64>) -> Self {
        match &mut self.geometry {
            Geometry::Random { scale, .. } => *scale = range,
            _ => self.misplaced = Some("scale"),
        }
        self
    }

    /// A random crop's width over its height. The default is from 3/4 to 4/3.
    pub fn ratio(mut self, range: RangeInclusive<f64>) -> Self {
        match &mut self.geometry {
            Geometry::Random { ratio, .. } => *ratio = range,
            _ => self.misplaced = Some("ratio"),
        }
        self
    }

    /// The length that the short side is resized to before a centre crop.
    pub fn resize(mut self, short_side: u32) -> Self {
        match &mut self.geometry {
            Geometry::Center { resize } => *resize = (short_side, self.size),
            _ => self.misplaced = Some("resize"),
        }
        self
    }

    /// How often the output is mirrored left to right.
    pub fn flip_probability(self, flip_probability: f64) -> Self {
        Self { flip_probability, ..self }
    }

    /// The resizing filter. The default is bilinear.
    pub fn filter(self, filter: Filter) -> Self {
        Self { filter, ..self }
    }

    /// The output's width and height.
    pub fn size(&self) -> u32 {
        self.size
    }

    pub(crate) fn with_size(&self, size: u32) -> Self {
        Self { size, ..self.clone() }
    }

    fn check(&self) -> Result<()> {
        let refuse = |name, problem: String| Err(Error::option(name, problem));
        if let Some(name) = self.misplaced {
            let rule = "scale and ratio belong to random crops, and resize to centre crops";
            return refuse(name, rule.into());
        }
        if !(1..=MAX_SIZE).contains(&self.size) {
            return refuse("size", format!("{} is not from 1 to {MAX_SIZE}", self.size));
        }
        if !(0.0..=1.0).contains(&self.flip_probability) {
            let problem = format!("{} is not from 0 to 1", self.flip_probability);
            return refuse("flip probability", problem);
        }
        match &self.geometry {
            Geometry::Whole => {
                if (self.flip_probability, self.filter) != (0.0, Filter::default()) {
                    return refuse("transform", "its steps set the flip and the filter".into());
                }
            }
            Geometry::Random { scale, ratio } => {
                for (name, range) in [("scale", scale), ("ratio", ratio)] {
                    if range.is_empty() || *range.start() <= 0.0 || range.end().is_infinite() {
                        return refuse(name, format!("{range:?} must be above 0, lowest first"));
                    }
                }
            }
            &Geometry::Center { resize } => {
                let side = self.short_side(resize);
                if !(self.size.into()..=u16::MAX.into()).contains(&side) {
                    return refuse("resize", format!("{side} is not from {} to 65535", self.size));
                }
            }
        }
        Ok(())
    }

    /// Checks the options, and gives the steps to draw for each image.
    pub(crate) fn build(&self) -> Result<ViewRecipe> {
        self.check()?;
        let compose = match self.only_crops() {
            true => self.crop_and_flip(),
            false => {
                let crop = self.with_size(self.first_size).crop_and_flip();
                let steps = self.steps.iter().cloned().fold(crop, Compose::then);
                steps.zoomed(self.first_size, self.size)
            }
        };
        ViewRecipe::new(&compose, self.size)
    }

    /// Whether a box and a flip say all that it does.
    pub(crate) fn only_crops(&self) -> bool {
        self.steps.is_empty() && self.geometry != Geometry::Whole
    }

    fn crop_and_flip(&self) -> Compose {
        let (size, interpolation) = ((self.size, self.size), interpolation(self.filter));
        let crop = match self.geometry.clone() {
            Geometry::Whole => return Compose::new(),
            Geometry::Random { scale, ratio } => {
                let crop = RandomResizedCrop::new(size).scale(scale).ratio(ratio);
                Compose::new().then(crop.interpolation(interpolation))
            }
            Geometry::Center { resize } => {
                let resize = Resize::short_side(self.short_side(resize) as u32, None);
                Compose::new().then(resize.interpolation(interpolation)).then(CenterCrop::new(size))
            }
        };
        crop.then(Step::from(Op::FlipHorizontal).with_probability(self.flip_probability))
    }

    fn short_side(&self, (numerator, denominator): (u32, u32)) -> u64 {
        u64::from(self.size) * u64::from(numerator) / u64::from(denominator.max(1))
    }
}

fn interpolation(filter: Filter) -> Interpolation {
    match filter {
        Filter::Bilinear => Interpolation::Bilinear,
        Filter::Bicubic => Interpolation::Bicubic,
        _ => Interpolation::Nearest,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_options_that_make_no_sense() {
        let (random, center) = (Transform::random_resized_crop, Transform::center_crop);
        for transform in [
            random(0),
            random(u32::MAX),
            random(224).scale(0.9..=0.1),
            random(224).ratio(0.0..=1.0),
            random(224).ratio(f64::NAN..=1.0),
            random(224).flip_probability(1.5),
            random(224).resize(256),
            center(224).resize(200),
            center(224).resize(u32::MAX),
            center(224).scale(0.5..=1.0),
            random(224).then(CenterCrop::new((200, 200))),
            random(224).then(Op::Hue(0.7)),
            Transform::from_steps(224, [Op::Invert]).flip_probability(0.5),
        ] {
            assert!(transform.build().is_err(), "{transform:?}");
        }
    }
}
