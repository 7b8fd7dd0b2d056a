//! The random resized crop, with torchvision's geometry.

use std::ops::RangeInclusive;

use crate::draw::{Draw, Size, round};
use crate::error::Result;
use crate::op::{Interpolation, Op};
use crate::random::{Random, Uniform};
use crate::steps::check;
use crate::steps::crop::BLACK;
use crate::steps::step::{Leaf, Step, Zoom, into_step};

const CROP_ATTEMPTS: usize = 10;

into_step!(RandomResizedCrop);

/// Cuts out a random part of the image and resizes it. It does not flip.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct RandomResizedCrop {
    size: Size,
    scale: RangeInclusive<f64>,
    ratio: RangeInclusive<f64>,
    interpolations: Vec<Interpolation>,
}

impl RandomResizedCrop {
    /// Resizes to this width and height.
    pub fn new(size: (u32, u32)) -> Self {
        let interpolations = vec![Interpolation::Bilinear];
        Self { size, scale: 0.08..=1.0, ratio: 0.75..=4.0 / 3.0, interpolations }
    }

    /// The part of the image's area that the crop covers. The default is `0.08..=1.0`.
    pub fn scale(self, scale: RangeInclusive<f64>) -> Self {
        Self { scale, ..self }
    }

    /// The crop's width over its height. The default is from 3/4 to 4/3.
    pub fn ratio(self, ratio: RangeInclusive<f64>) -> Self {
        Self { ratio, ..self }
    }

    /// The resizing filter. The default is bilinear.
    pub fn interpolation(self, interpolation: Interpolation) -> Self {
        self.random_interpolation([interpolation])
    }

    /// Draws the filter from these for each image, as timm can.
    pub fn random_interpolation(self, choices: impl IntoIterator<Item = Interpolation>) -> Self {
        Self { interpolations: choices.into_iter().collect(), ..self }
    }

    /// The crop's origin and size.
    pub(super) fn region(&self, (width, height): Size, random: &mut impl Uniform) -> [Size; 2] {
        let (full_width, full_height) = (f64::from(width), f64::from(height));
        for _ in 0..CROP_ATTEMPTS {
            let part = random.between(*self.scale.start(), *self.scale.end());
            let (area, aspect) = (full_width * full_height * part, random.log_uniform(&self.ratio));
            let (w, h) = (round((area * aspect).sqrt()), round((area / aspect).sqrt()));
            if (1..=width).contains(&w) && (1..=height).contains(&h) {
                let y = random.up_to(height - h);
                return [(random.up_to(width - w), y), (w, h)];
            }
        }
        let (narrowest, widest) = (*self.ratio.start(), *self.ratio.end());
        let (w, h) = match full_width / full_height {
            aspect if aspect < narrowest => (width, round(full_width / narrowest).max(1)),
            aspect if aspect > widest => (round(full_height * widest).max(1), height),
            _ => (width, height),
        };
        [((width - w) / 2, (height - h) / 2), (w, h)]
    }
}

impl Leaf for RandomResizedCrop {
    fn check(&self) -> Result<()> {
        check::size("crop size", self.size)?;
        check::range("crop scale", &self.scale, 0.0..=f64::MAX)?;
        check::range("crop ratio", &self.ratio, check::POSITIVE)?;
        check::interpolations(&self.interpolations)
    }

    fn draw(&self, draw: &mut Draw, random: &mut Random) -> Result<()> {
        let [(x, y), size] = self.region(draw.size(), random);
        draw.push(Op::Crop { origin: (x as i32, y as i32), size, padding: BLACK });
        draw.push(Op::Resize { size: self.size, interpolation: random.pick(&self.interpolations) });
        Ok(())
    }

    fn output_size(&self, _: Option<Size>) -> Option<Size> {
        Some(self.size)
    }

    fn zoomed(&self, zoom: &mut Zoom) -> Option<Step> {
        zoom.has_resized = true;
        Some(Self { size: zoom.size(self.size), ..self.clone() }.into())
    }
}
