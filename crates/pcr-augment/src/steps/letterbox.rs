//! Bringing an image to a fixed size without stretching it.

use crate::draw::{Draw, Size, round};
use crate::error::Result;
use crate::op::{Interpolation, Op, Padding};
use crate::random::{Random, Uniform};
use crate::steps::check;
use crate::steps::crop::BLACK;
use crate::steps::step::{Leaf, Step, Zoom, into_step};

into_step!(Letterbox, FixedSizeCrop);

/// Resizes the whole image to fit inside a size, keeping its aspect, and pads the rest.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct Letterbox {
    size: Size,
    fill: [u8; 3],
    enlarge: bool,
    centered: bool,
    interpolation: Interpolation,
}

impl Letterbox {
    /// Gives every image this width and height.
    pub fn new(size: (u32, u32)) -> Self {
        let interpolation = Interpolation::Bilinear;
        Self { size, fill: [114; 3], enlarge: true, centered: true, interpolation }
    }

    /// The padding's colour. The default is YOLO's gray, 114.
    pub fn fill(self, fill: [u8; 3]) -> Self {
        Self { fill, ..self }
    }

    /// Whether a smaller image is enlarged to fit, as it is by default, or only padded.
    pub fn enlarge(self, enlarge: bool) -> Self {
        Self { enlarge, ..self }
    }

    /// Whether the image lies in the middle, as it does by default, or at the top left.
    pub fn centered(self, centered: bool) -> Self {
        Self { centered, ..self }
    }

    /// The filter. The default is bilinear.
    pub fn interpolation(self, interpolation: Interpolation) -> Self {
        Self { interpolation, ..self }
    }
}

impl Leaf for Letterbox {
    fn check(&self) -> Result<()> {
        check::size("letterbox size", self.size)
    }

    fn draw(&self, draw: &mut Draw, _: &mut Random) -> Result<()> {
        let Self { size, fill, enlarge, centered, interpolation } = *self;
        let (width, height) = (f64::from(draw.size().0), f64::from(draw.size().1));
        let factor = (f64::from(size.0) / width).min(f64::from(size.1) / height);
        let factor = if enlarge { factor } else { factor.min(1.0) };
        let inner =
            (round(width * factor).clamp(1, size.0), round(height * factor).clamp(1, size.1));
        let start = |spare: u32| if centered { -((spare / 2) as i32) } else { 0 };
        let origin = (start(size.0 - inner.0), start(size.1 - inner.1));
        draw.push(Op::Resize { size: inner, interpolation });
        draw.push(Op::Crop { origin, size, padding: Padding::Constant(fill) });
        Ok(())
    }

    fn output_size(&self, _: Option<Size>) -> Option<Size> {
        Some(self.size)
    }

    fn zoomed(&self, zoom: &mut Zoom) -> Option<Step> {
        zoom.has_resized = true;
        Some(Self { size: zoom.size(self.size), ..*self }.into())
    }
}

/// Cuts a longer side at a random position, and pads a shorter one on the right or below.
///
/// Large-scale jitter has this after [`ScaleJitter`](crate::steps::ScaleJitter).
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct FixedSizeCrop {
    size: Size,
    padding: Padding,
}

impl FixedSizeCrop {
    /// Gives every image this width and height.
    pub fn new(size: (u32, u32)) -> Self {
        Self { size, padding: BLACK }
    }

    /// What the padding holds. The default is black.
    pub fn padding_mode(self, padding: Padding) -> Self {
        Self { padding, ..self }
    }
}

impl Leaf for FixedSizeCrop {
    fn check(&self) -> Result<()> {
        check::size("crop size", self.size)
    }

    fn draw(&self, draw: &mut Draw, random: &mut Random) -> Result<()> {
        let Self { size, padding } = *self;
        let mut start = |image: u32, crop: u32| random.up_to(image.saturating_sub(crop)) as i32;
        let origin = (start(draw.size().0, size.0), start(draw.size().1, size.1));
        draw.push(Op::Crop { origin, size, padding });
        Ok(())
    }

    fn output_size(&self, _: Option<Size>) -> Option<Size> {
        Some(self.size)
    }

    fn zoomed(&self, zoom: &mut Zoom) -> Option<Step> {
        Some(Self { size: zoom.size(self.size), ..*self }.into())
    }
}
