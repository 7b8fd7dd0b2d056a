//! Random rotations and affine maps, with torchvision's parameters.

use std::ops::RangeInclusive;

use crate::affine::Affine;
use crate::draw::{Draw, Size};
use crate::error::Result;
use crate::op::{Interpolation, Op};
use crate::random::{Random, Uniform};
use crate::steps::check;
use crate::steps::step::{Leaf, Step, Zoom, into_step};

into_step!(RandomRotation, RandomAffine);

/// The options that both steps have.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
struct Sampling {
    center: Option<(f64, f64)>,
    interpolation: Interpolation,
    fill: Option<[u8; 3]>,
}

impl Sampling {
    fn check(&self) -> Result<()> {
        let (x, y) = self.center.unwrap_or_default();
        check::value("center", x, check::ANY).and(check::value("center", y, check::ANY))
    }

    fn warp(&self, map: Affine, size: Option<Size>) -> Op {
        Op::Warp { map, size, interpolation: self.interpolation, fill: self.fill }
    }

    fn zoomed(self, zoom: &Zoom) -> Self {
        Self { center: self.center.map(|center| zoom.point(center)), ..self }
    }
}

macro_rules! sampling_options {
    () => {
        /// The point that stays in place, in pixels from the top left. The default is the middle.
        pub fn center(mut self, center: (f64, f64)) -> Self {
            self.sampling.center = Some(center);
            self
        }

        /// How to sample. The default is the nearest pixel.
        pub fn interpolation(mut self, interpolation: Interpolation) -> Self {
            self.sampling.interpolation = interpolation;
            self
        }

        /// The colour outside the image. The default is black.
        pub fn fill(mut self, fill: [u8; 3]) -> Self {
            self.sampling.fill = Some(fill);
            self
        }
    };
}

/// Turns the image by a random angle.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct RandomRotation {
    degrees: RangeInclusive<f64>,
    expand: bool,
    sampling: Sampling,
}

impl RandomRotation {
    /// Turns counter-clockwise by an angle from this range.
    pub fn new(degrees: RangeInclusive<f64>) -> Self {
        Self { degrees, expand: false, sampling: Sampling::default() }
    }

    /// Enlarges the result to hold the whole turned image, as Pillow does.
    pub fn expand(self, expand: bool) -> Self {
        Self { expand, ..self }
    }

    sampling_options!();
}

impl Leaf for RandomRotation {
    fn check(&self) -> Result<()> {
        check::range("degrees", &self.degrees, check::ANY).and(self.sampling.check())
    }

    fn draw(&self, draw: &mut Draw, random: &mut Random) -> Result<()> {
        let degrees = random.within(&self.degrees);
        let mut map = Affine::rotation(degrees, self.sampling.center.unwrap_or(draw.center()));
        let mut size = None;
        if self.expand {
            let (width, height) = (f64::from(draw.size().0), f64::from(draw.size().1));
            let corners = [(0.0, 0.0), (width, 0.0), (width, height), (0.0, height)];
            let corners = corners.map(|corner| map.apply(corner));
            let extent = |values: [f64; 4]| {
                let highest = values.into_iter().fold(f64::MIN, f64::max);
                highest.ceil() - values.into_iter().fold(f64::MAX, f64::min).floor()
            };
            // Pillow transposes for a quarter turn, so no half pixel is rounded outwards.
            let (w, h) = match self.sampling.center.is_none() && degrees.rem_euclid(180.0) == 90.0 {
                true => (height, width),
                false => (extent(corners.map(|c| c.0)), extent(corners.map(|c| c.1))),
            };
            (map.0[2], map.0[5]) = map.apply(((width - w) / 2.0, (height - h) / 2.0));
            size = Some((w as u32, h as u32));
        }
        draw.push(self.sampling.warp(map, size));
        Ok(())
    }

    fn output_size(&self, input: Option<Size>) -> Option<Size> {
        input.filter(|_| !self.expand)
    }

    fn zoomed(&self, zoom: &mut Zoom) -> Option<Step> {
        Some(Self { sampling: self.sampling.zoomed(zoom), ..self.clone() }.into())
    }
}

/// Shears, scales, turns and translates the image at random, in one resampling.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct RandomAffine {
    degrees: RangeInclusive<f64>,
    translate: (f64, f64),
    scale: RangeInclusive<f64>,
    shear: [RangeInclusive<f64>; 2],
    sampling: Sampling,
}

impl RandomAffine {
    /// Turns clockwise by an angle from this range.
    pub fn new(degrees: RangeInclusive<f64>) -> Self {
        let (shear, sampling) = ([0.0..=0.0, 0.0..=0.0], Sampling::default());
        Self { degrees, translate: (0.0, 0.0), scale: 1.0..=1.0, shear, sampling }
    }

    /// Moves by whole pixels either way, up to these parts of the width and the height.
    pub fn translate(self, translate: (f64, f64)) -> Self {
        Self { translate, ..self }
    }

    /// Enlarges by a factor from this range.
    pub fn scale(self, scale: RangeInclusive<f64>) -> Self {
        Self { scale, ..self }
    }

    /// Shears along the x axis and along the y axis, by angles from these ranges of degrees.
    pub fn shear(self, x: RangeInclusive<f64>, y: RangeInclusive<f64>) -> Self {
        Self { shear: [x, y], ..self }
    }

    sampling_options!();
}

impl Leaf for RandomAffine {
    fn check(&self) -> Result<()> {
        check::range("degrees", &self.degrees, check::ANY)?;
        check::value("translate", self.translate.0, check::UNIT)?;
        check::value("translate", self.translate.1, check::UNIT)?;
        check::range("scale", &self.scale, check::POSITIVE)?;
        self.shear.iter().try_for_each(|range| check::range("shear", range, check::ANY))?;
        self.sampling.check()
    }

    fn draw(&self, draw: &mut Draw, random: &mut Random) -> Result<()> {
        let degrees = random.within(&self.degrees);
        let mut shift = |part: f64, side: u32| {
            (random.between(-part, part) * f64::from(side)).round_ties_even()
        };
        let shift =
            (shift(self.translate.0, draw.size().0), shift(self.translate.1, draw.size().1));
        let scale = random.within(&self.scale);
        let shear = (random.within(&self.shear[0]), random.within(&self.shear[1]));
        let center = self.sampling.center.unwrap_or(draw.center());
        let map = Affine::torchvision(degrees, shift, scale, shear, center);
        draw.push(self.sampling.warp(map, None));
        Ok(())
    }

    fn zoomed(&self, zoom: &mut Zoom) -> Option<Step> {
        Some(Self { sampling: self.sampling.zoomed(zoom), ..self.clone() }.into())
    }
}
