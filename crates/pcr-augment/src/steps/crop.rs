//! Crops and padding, with torchvision's geometry.

use crate::draw::{Draw, Size, round};
use crate::error::Result;
use crate::op::{Op, Padding};
use crate::random::{Random, Uniform};
use crate::steps::check;
use crate::steps::step::{Leaf, Step, Zoom, into_step};

pub(super) const BLACK: Padding = Padding::Constant([0; 3]);

into_step!(CenterCrop, RandomCrop, Pad);

/// Cuts out the middle of the image, and pads an image that is too small. It does not resize.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct CenterCrop {
    size: Size,
    padding: Padding,
}

impl CenterCrop {
    /// Keeps this width and height.
    pub fn new(size: (u32, u32)) -> Self {
        Self { size, padding: BLACK }
    }

    /// What the padding holds. The default is black.
    pub fn padding_mode(self, padding: Padding) -> Self {
        Self { padding, ..self }
    }
}

impl Leaf for CenterCrop {
    fn check(&self) -> Result<()> {
        check::size("crop size", self.size)
    }

    fn draw(&self, draw: &mut Draw, _: &mut Random) -> Result<()> {
        let start = |image: u32, crop: u32| match image.checked_sub(crop) {
            Some(spare) => round(f64::from(spare) / 2.0) as i32,
            None => -(((crop - image) / 2) as i32),
        };
        let Self { size, padding } = *self;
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

/// Pads the image, then cuts out a part at a random position. It does not resize.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct RandomCrop {
    size: Size,
    sides: [u32; 4],
    pad_if_needed: bool,
    padding: Padding,
}

impl RandomCrop {
    /// Keeps this width and height.
    pub fn new(size: (u32, u32)) -> Self {
        Self { size, sides: [0; 4], pad_if_needed: false, padding: BLACK }
    }

    /// The pixels to add first on the left, top, right and bottom. CIFAR's recipe has 4 on each.
    pub fn padding(self, sides: [u32; 4]) -> Self {
        Self { sides, ..self }
    }

    /// Puts an image that is too small at a random position in the output, instead of failing.
    pub fn pad_if_needed(self, pad_if_needed: bool) -> Self {
        Self { pad_if_needed, ..self }
    }

    /// What the padding holds. The default is black.
    pub fn padding_mode(self, padding: Padding) -> Self {
        Self { padding, ..self }
    }
}

impl Leaf for RandomCrop {
    fn check(&self) -> Result<()> {
        check::size("crop size", self.size)?;
        check::padding("crop padding", self.sides.map(f64::from))
    }

    fn draw(&self, draw: &mut Draw, random: &mut Random) -> Result<()> {
        let Self { size, sides: [left, top, right, bottom], pad_if_needed, padding } = *self;
        let (width, height) = draw.size();
        let padded = (width.saturating_add(left + right), height.saturating_add(top + bottom));
        let fits = padded.0 >= size.0 && padded.1 >= size.1;
        check::require(fits || pad_if_needed, "RandomCrop", || {
            let ((w, h), remedy) = (size, "resize first, or set pad_if_needed");
            format!("{w}×{h} does not fit in an image of {width}×{height}; {remedy}")
        })?;
        // With pad_if_needed, torchvision adds the missing pixels on both sides.
        let mut start = |image: u32, crop: u32, before: u32| {
            let offset = i64::from(random.up_to(image.abs_diff(crop)));
            (offset - i64::from(before + crop.saturating_sub(image))) as i32
        };
        let origin = (start(padded.0, size.0, left), start(padded.1, size.1, top));
        draw.push(Op::Crop { origin, size, padding });
        Ok(())
    }

    fn output_size(&self, _: Option<Size>) -> Option<Size> {
        Some(self.size)
    }

    fn zoomed(&self, zoom: &mut Zoom) -> Option<Step> {
        let sides = self.sides.map(|side| if side == 0 { 0 } else { zoom.length(side) });
        Some(Self { size: zoom.size(self.size), sides, ..*self }.into())
    }
}

/// Adds a border to the image.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct Pad {
    sides: [i32; 4],
    padding: Padding,
}

impl Pad {
    /// Adds these pixels on the left, top, right and bottom. A negative number trims that side.
    pub fn new(sides: [i32; 4]) -> Self {
        Self { sides, padding: BLACK }
    }

    /// What the padding holds. The default is black.
    pub fn padding_mode(self, padding: Padding) -> Self {
        Self { padding, ..self }
    }
}

fn padded((width, height): Size, [left, top, right, bottom]: [i32; 4]) -> Option<Size> {
    let side = |len: u32, a: i32, b: i32| len.checked_add_signed(a.checked_add(b)?);
    side(width, left, right).zip(side(height, top, bottom)).filter(|&(w, h)| w > 0 && h > 0)
}

impl Leaf for Pad {
    fn check(&self) -> Result<()> {
        check::padding("padding", self.sides.map(f64::from))
    }

    fn draw(&self, draw: &mut Draw, _: &mut Random) -> Result<()> {
        // Trimming comes first, so that trimmed pixels are never reflected into the padding.
        for sides in [self.sides.map(|side| side.min(0)), self.sides.map(|side| side.max(0))] {
            let ((width, height), size) = (draw.size(), padded(draw.size(), sides));
            let problem = || format!("{sides:?} leaves nothing of an image of {width}×{height}");
            check::require(size.is_some(), "padding", problem)?;
            if let Some(size) = size.filter(|_| sides != [0; 4]) {
                draw.push(Op::Crop { origin: (-sides[0], -sides[1]), size, padding: self.padding });
            }
        }
        Ok(())
    }

    fn output_size(&self, input: Option<Size>) -> Option<Size> {
        padded(input?, self.sides)
    }

    fn zoomed(&self, zoom: &mut Zoom) -> Option<Step> {
        let sides = self.sides.map(|side| side.signum() * zoom.length(side.unsigned_abs()) as i32);
        Some(Self { sides, ..*self }.into())
    }
}
