//! Resizing the whole image, with torchvision's and timm's rounding of the new size.

use std::ops::RangeInclusive;

use crate::draw::{Draw, Size, round};
use crate::error::Result;
use crate::op::{Interpolation, Op};
use crate::random::{Random, Uniform};
use crate::steps::check;
use crate::steps::step::{Leaf, Step, Zoom, into_step};

into_step!(Resize, ResizeKeepRatio);

/// torchvision's `Resize`.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct Resize {
    target: Target,
    interpolation: Interpolation,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Target {
    Exact(Size),
    Short { side: u32, max_long: Option<u32> },
    Long(u32),
    Cover(Size),
}

impl Resize {
    /// Stretches the image to this width and height.
    pub fn exact(size: (u32, u32)) -> Self {
        Self::to(Target::Exact(size))
    }

    /// Gives the short side this length, or less if the long side would pass `max_long`.
    pub fn short_side(side: u32, max_long: Option<u32>) -> Self {
        Self::to(Target::Short { side, max_long })
    }

    /// Gives the long side this length.
    pub fn long_side(side: u32) -> Self {
        Self::to(Target::Long(side))
    }

    /// Keeps the aspect, and makes the image just cover this width and height.
    pub fn cover(size: (u32, u32)) -> Self {
        Self::to(Target::Cover(size))
    }

    /// The filter. The default is bilinear.
    pub fn interpolation(self, interpolation: Interpolation) -> Self {
        Self { interpolation, ..self }
    }

    fn to(target: Target) -> Self {
        Self { target, interpolation: Interpolation::Bilinear }
    }

    fn size_for(&self, (width, height): Size) -> Size {
        let scaled = |len: u32, to: u32, from: u32| {
            (u64::from(len) * u64::from(to) / u64::from(from.max(1))).clamp(1, u32::MAX.into())
                as u32
        };
        let (short, long) = (width.min(height), width.max(height));
        let (short, long) = match self.target {
            Target::Exact(size) => return size,
            Target::Cover((w, h)) => {
                return (scaled(width, h, height).max(w), scaled(height, w, width).max(h));
            }
            Target::Long(side) => (scaled(short, side, long), side),
            Target::Short { side, max_long } => match (scaled(long, side, short), max_long) {
                (long, Some(max)) if long > max => (scaled(side, max, long), max),
                (long, _) => (side, long),
            },
        };
        if width <= height { (short, long) } else { (long, short) }
    }
}

impl Leaf for Resize {
    fn check(&self) -> Result<()> {
        let sides = match self.target {
            Target::Exact(size) | Target::Cover(size) => size,
            Target::Short { side, max_long } => (side, max_long.unwrap_or(side)),
            Target::Long(side) => (side, side),
        };
        check::size("resize", sides)
    }

    fn draw(&self, draw: &mut Draw, _: &mut Random) -> Result<()> {
        let size = self.size_for(draw.size());
        draw.push(Op::Resize { size, interpolation: self.interpolation });
        Ok(())
    }

    fn output_size(&self, input: Option<Size>) -> Option<Size> {
        match self.target {
            Target::Exact(size) => Some(size),
            _ => input.map(|size| self.size_for(size)),
        }
    }

    fn zoomed(&self, zoom: &mut Zoom) -> Option<Step> {
        zoom.has_resized = true;
        let length = |length| zoom.length(length);
        let target = match self.target {
            Target::Exact(size) => Target::Exact(zoom.size(size)),
            Target::Cover(size) => Target::Cover(zoom.size(size)),
            Target::Long(side) => Target::Long(length(side)),
            Target::Short { side, max_long } => {
                Target::Short { side: length(side), max_long: max_long.map(length) }
            }
        };
        Some(Self { target, ..*self }.into())
    }
}

/// timm's `ResizeKeepRatio`, which its `border`, `rkrc` and `rkrr` crop modes start with.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct ResizeKeepRatio {
    size: Size,
    longest: f64,
    scale: (f64, RangeInclusive<f64>),
    scales_area: bool,
    aspect: (f64, RangeInclusive<f64>),
    interpolations: Vec<Interpolation>,
}

impl ResizeKeepRatio {
    /// Resizes the image so that it just covers this width and height.
    pub fn new(size: (u32, u32)) -> Self {
        let (never, interpolations) = ((0.0, 1.0..=1.0), vec![Interpolation::Bilinear]);
        let (scale, aspect) = (never.clone(), never);
        Self { size, longest: 0.0, scale, scales_area: false, aspect, interpolations }
    }

    /// With 1 the image just fits inside the size, and with the default of 0 it just covers it.
    pub fn longest(self, longest: f64) -> Self {
        Self { longest, ..self }
    }

    /// With this probability, multiplies the sides by a factor from `range`.
    pub fn random_scale(self, probability: f64, range: RangeInclusive<f64>) -> Self {
        Self { scale: (probability, range), scales_area: false, ..self }
    }

    /// With this probability, divides the area by a factor from `range`.
    pub fn random_area(self, probability: f64, range: RangeInclusive<f64>) -> Self {
        Self { scale: (probability, range), scales_area: true, ..self }
    }

    /// With this probability, multiplies the width over the height by a factor from `range`.
    pub fn random_aspect(self, probability: f64, range: RangeInclusive<f64>) -> Self {
        Self { aspect: (probability, range), ..self }
    }

    /// Draws the filter from these for each image. The default is always bilinear.
    pub fn random_interpolation(self, choices: impl IntoIterator<Item = Interpolation>) -> Self {
        Self { interpolations: choices.into_iter().collect(), ..self }
    }
}

impl Leaf for ResizeKeepRatio {
    fn check(&self) -> Result<()> {
        check::size("resize", self.size)?;
        check::value("longest", self.longest, check::UNIT)?;
        for (name, (probability, range)) in [("scale", &self.scale), ("aspect", &self.aspect)] {
            check::value("probability", *probability, check::UNIT)?;
            check::range(name, range, check::POSITIVE)?;
        }
        check::interpolations(&self.interpolations)
    }

    fn draw(&self, draw: &mut Draw, random: &mut Random) -> Result<()> {
        let (width, height) = (f64::from(draw.size().0), f64::from(draw.size().1));
        let (across, down) = (width / f64::from(self.size.0), height / f64::from(self.size.1));
        let shrink = across.max(down) * self.longest + across.min(down) * (1.0 - self.longest);
        let factor = match random.happens(self.scale.0).then(|| random.within(&self.scale.1)) {
            Some(area) if self.scales_area => 1.0 / area.sqrt(),
            factor => factor.unwrap_or(1.0),
        };
        let aspect = random.happens(self.aspect.0).then(|| random.log_uniform(&self.aspect.1));
        let widen = aspect.map_or(1.0, f64::sqrt);
        let side = |len: f64, factor: f64| round(len * factor / shrink).max(1);
        let size = (side(width, factor * widen), side(height, factor / widen));
        draw.push(Op::Resize { size, interpolation: random.pick(&self.interpolations) });
        Ok(())
    }

    fn output_size(&self, _: Option<Size>) -> Option<Size> {
        None
    }

    fn zoomed(&self, zoom: &mut Zoom) -> Option<Step> {
        zoom.has_resized = true;
        Some(Self { size: zoom.size(self.size), ..self.clone() }.into())
    }
}
