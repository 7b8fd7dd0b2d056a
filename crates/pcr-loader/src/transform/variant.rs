//! What a transform does for one output size: its crop, its flip and its further steps.

use std::ops::RangeInclusive;

use pcr_augment::steps::{CenterCrop, Compose, RandomResizedCrop, Resize, Step};
use pcr_augment::{Interpolation, Op};
use pcr_jpeg::Filter;

use super::view::ViewRecipe;
use crate::error::{Error, Result};

const MAX_SIZE: u32 = 16_384;
/// By default, a centre crop keeps 224 of every 256 pixels.
const CENTER_MARGIN: Zoom = Zoom { from: 224, to: 256 };

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Variant {
    /// The width and height that all other lengths here were written for.
    pub size: (u32, u32),
    pub geometry: Geometry,
    pub flip_probability: f64,
    pub filter: Filter,
    pub steps: Vec<Step>,
    /// An option that was given although the geometry has no use for it.
    pub misplaced: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Geometry {
    /// No crop or flip comes before the steps.
    Whole,
    Random {
        scale: RangeInclusive<f64>,
        ratio: RangeInclusive<f64>,
    },
    Center {
        short_side: Option<u32>,
    },
}

/// A change of all lengths by the factor `to / from`.
#[derive(Clone, Copy)]
pub(super) struct Zoom {
    pub from: u32,
    pub to: u32,
}

impl Zoom {
    const NONE: Self = Self { from: 1, to: 1 };

    /// It rounds down, but never to 0, as `Compose::zoomed` does.
    fn length(self, length: u32) -> u32 {
        let product = u64::from(length) * u64::from(self.to);
        (product / u64::from(self.from.max(1))).clamp(product.min(1), u32::MAX.into()) as u32
    }

    pub fn size(self, (width, height): (u32, u32)) -> (u32, u32) {
        (self.length(width), self.length(height))
    }
}

impl Variant {
    pub fn new(side: u32, geometry: Geometry) -> Self {
        let (flip_probability, filter, steps, misplaced) = Default::default();
        Self { size: (side, side), geometry, flip_probability, filter, steps, misplaced }
    }

    pub fn build(&self, zoom: Zoom) -> Result<ViewRecipe> {
        self.check(zoom)?;
        let compose = match self.only_crops() {
            true => self.crop_and_flip(zoom),
            false => {
                let crop = self.crop_and_flip(Zoom::NONE);
                self.steps.iter().cloned().fold(crop, Compose::then).zoomed(zoom.from, zoom.to)
            }
        };
        ViewRecipe::new(&compose, zoom.size(self.size))
    }

    pub fn only_crops(&self) -> bool {
        let never_pads = |side| side >= self.size.0.max(self.size.1);
        self.steps.is_empty()
            && match self.geometry {
                Geometry::Whole => false,
                Geometry::Random { .. } => true,
                Geometry::Center { short_side } => short_side.is_none_or(never_pads),
            }
    }

    fn check(&self, zoom: Zoom) -> Result<()> {
        let refuse = |name, problem: String| Err(Error::option(name, problem));
        if let Some(name) = self.misplaced {
            let rule = "scale and ratio belong to random crops, and resize to centre crops";
            return refuse(name, rule.into());
        }
        let (width, height) = zoom.size(self.size);
        if let Some(side) = [width, height].into_iter().find(|side| !(1..=MAX_SIZE).contains(side))
        {
            return refuse("size", format!("{side} is not from 1 to {MAX_SIZE}"));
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
            Geometry::Center { short_side } => {
                let (side, least) = (short_side.map(|side| zoom.length(side)), width.min(height));
                if let Some(side) = side.filter(|side| !(least..=u16::MAX.into()).contains(side)) {
                    return refuse("resize", format!("{side} is not from {least} to 65535"));
                }
            }
        }
        Ok(())
    }

    fn crop_and_flip(&self, zoom: Zoom) -> Compose {
        let (size, interpolation) = (zoom.size(self.size), interpolation(self.filter));
        let crop = match self.geometry.clone() {
            Geometry::Whole => return Compose::new(),
            Geometry::Random { scale, ratio } => {
                let crop = RandomResizedCrop::new(size).scale(scale).ratio(ratio);
                Compose::new().then(crop.interpolation(interpolation))
            }
            Geometry::Center { short_side } => {
                let resize = match short_side {
                    Some(side) => Resize::short_side(zoom.length(side), None),
                    None => Resize::cover(CENTER_MARGIN.size(size)),
                };
                Compose::new().then(resize.interpolation(interpolation)).then(CenterCrop::new(size))
            }
        };
        crop.then(Step::from(Op::FlipHorizontal).with_probability(self.flip_probability))
    }
}

fn interpolation(filter: Filter) -> Interpolation {
    match filter {
        Filter::Bilinear => Interpolation::Bilinear,
        Filter::Bicubic => Interpolation::Bicubic,
        _ => Interpolation::Nearest,
    }
}
