//! Resizing to a random scale, as torchvision v2 does. A crop to one size has to follow.

use std::ops::{Range, RangeInclusive};

use crate::draw::{Draw, Size};
use crate::error::Result;
use crate::op::{Interpolation, Op};
use crate::random::{Random, Uniform};
use crate::steps::check;
use crate::steps::resize::Resize;
use crate::steps::step::{Leaf, Step, Zoom, into_step};

into_step!(ScaleJitter, RandomShortestSize, RandomResize);

/// Resizes the image to a random multiple of the size at which it just fits a target.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct ScaleJitter {
    target: Size,
    scale: RangeInclusive<f64>,
    interpolation: Interpolation,
}

impl ScaleJitter {
    /// The target has this width and height.
    pub fn new(target: (u32, u32)) -> Self {
        Self { target, scale: 0.1..=2.0, interpolation: Interpolation::Bilinear }
    }

    /// The range of the multiple. The default is `0.1..=2.0`.
    pub fn scale(self, scale: RangeInclusive<f64>) -> Self {
        Self { scale, ..self }
    }

    /// The filter. The default is bilinear.
    pub fn interpolation(self, interpolation: Interpolation) -> Self {
        Self { interpolation, ..self }
    }
}

impl Leaf for ScaleJitter {
    fn check(&self) -> Result<()> {
        check::size("target size", self.target)?;
        check::range("scale", &self.scale, check::POSITIVE)
    }

    fn draw(&self, draw: &mut Draw, random: &mut Random) -> Result<()> {
        let across = f64::from(self.target.0) / f64::from(draw.size().0);
        let down = f64::from(self.target.1) / f64::from(draw.size().1);
        // torchvision multiplies in single precision, which decides how a whole number rounds.
        let factor = across.min(down) as f32 * random.within(&self.scale) as f32;
        let side = |len: u32| ((len as f32 * factor) as u32).max(1);
        let size = (side(draw.size().0), side(draw.size().1));
        draw.push(Op::Resize { size, interpolation: self.interpolation });
        Ok(())
    }

    fn output_size(&self, _: Option<Size>) -> Option<Size> {
        None
    }

    fn zoomed(&self, zoom: &mut Zoom) -> Option<Step> {
        zoom.has_resized = true;
        Some(Self { target: zoom.size(self.target), ..self.clone() }.into())
    }
}

/// Gives the short side one of several lengths, each equally often.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct RandomShortestSize {
    sides: Vec<u32>,
    max_long: Option<u32>,
    interpolation: Interpolation,
}

impl RandomShortestSize {
    /// The short side gets one of `sides`, or less if the long side would pass `max_long`.
    pub fn new(sides: impl IntoIterator<Item = u32>, max_long: Option<u32>) -> Self {
        Self {
            sides: sides.into_iter().collect(),
            max_long,
            interpolation: Interpolation::Bilinear,
        }
    }

    /// The filter. The default is bilinear.
    pub fn interpolation(self, interpolation: Interpolation) -> Self {
        Self { interpolation, ..self }
    }
}

impl Leaf for RandomShortestSize {
    fn check(&self) -> Result<()> {
        check::require(!self.sides.is_empty(), "resize", || "give at least one length".into())?;
        let mut sides = self.sides.iter().chain(&self.max_long);
        sides.try_for_each(|&side| check::size("resize", (side, side)))
    }

    fn draw(&self, draw: &mut Draw, random: &mut Random) -> Result<()> {
        let (width, height) = (f64::from(draw.size().0), f64::from(draw.size().1));
        let limit = self.max_long.map_or(f64::MAX, |long| f64::from(long) / width.max(height));
        let factor = f64::from(random.pick(&self.sides)) / width.min(height);
        let side = |len: f64| ((len * factor.min(limit)) as u32).max(1);
        let size = (side(width), side(height));
        draw.push(Op::Resize { size, interpolation: self.interpolation });
        Ok(())
    }

    fn output_size(&self, _: Option<Size>) -> Option<Size> {
        None
    }

    fn zoomed(&self, zoom: &mut Zoom) -> Option<Step> {
        zoom.has_resized = true;
        let length = |side| zoom.length(side);
        let zoomed = Self::new(self.sides.iter().copied().map(length), self.max_long.map(length));
        Some(zoomed.interpolation(self.interpolation).into())
    }
}

/// Gives the short side a length from a range.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct RandomResize {
    sides: Range<u32>,
    interpolation: Interpolation,
}

impl RandomResize {
    /// The short side gets one of these lengths, each equally often.
    pub fn new(sides: Range<u32>) -> Self {
        Self { sides, interpolation: Interpolation::Bilinear }
    }

    /// The filter. The default is bilinear.
    pub fn interpolation(self, interpolation: Interpolation) -> Self {
        Self { interpolation, ..self }
    }
}

impl Leaf for RandomResize {
    fn check(&self) -> Result<()> {
        let Range { start, end } = self.sides;
        check::require(start < end, "resize", || format!("{start} is not below {end}"))?;
        check::size("resize", (start, end - 1))
    }

    fn draw(&self, draw: &mut Draw, random: &mut Random) -> Result<()> {
        let side = self.sides.start + random.up_to(self.sides.end - self.sides.start - 1);
        Resize::short_side(side, None).interpolation(self.interpolation).draw(draw, random)
    }

    fn output_size(&self, _: Option<Size>) -> Option<Size> {
        None
    }

    fn zoomed(&self, zoom: &mut Zoom) -> Option<Step> {
        zoom.has_resized = true;
        let (start, last) = zoom.size((self.sides.start, self.sides.end.saturating_sub(1)));
        Some(Self { sides: start..last.saturating_add(1), ..*self }.into())
    }
}
