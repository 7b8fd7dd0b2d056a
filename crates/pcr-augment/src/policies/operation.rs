//! The operations that torchvision's policies draw from, and what their magnitudes mean.

use crate::affine::Affine;
use crate::draw::Draw;
use crate::error::{Error, Result};
use crate::op::{Convention, Interpolation, Op};
use crate::random::{Random, Uniform};
use crate::steps::check;
use crate::steps::step::{Leaf, into_step};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Identity,
    ShearX,
    ShearY,
    TranslateX,
    TranslateY,
    Rotate,
    Brightness,
    Color,
    Contrast,
    Sharpness,
    Posterize,
    Solarize,
    AutoContrast,
    Equalize,
    Invert,
}

impl Kind {
    /// What RandAugment and TrivialAugmentWide draw from.
    pub const DRAWN: [Self; 14] = {
        use Kind::*;
        #[rustfmt::skip]
        let kinds = [
            Identity, ShearX, ShearY, TranslateX, TranslateY, Rotate, Brightness, Color, Contrast,
            Sharpness, Posterize, Solarize, AutoContrast, Equalize,
        ];
        kinds
    };

    pub fn named(name: &str) -> Result<Self> {
        let mut all = Self::DRAWN.into_iter().chain([Self::Invert]);
        let unknown = || Error::parameter("AutoAugment", format!("{name:?} is not an operation"));
        all.find(|kind| format!("{kind:?}") == name).ok_or_else(unknown)
    }
}

/// What all operations of one policy share.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Space {
    pub bins: u32,
    /// TrivialAugmentWide's ranges, in place of AutoAugment's and RandAugment's.
    pub is_wide: bool,
    pub is_v1: bool,
    pub interpolation: Interpolation,
    pub fill: Option<[u8; 3]>,
}

impl Space {
    pub fn new(bins: u32, is_wide: bool) -> Self {
        Self { bins, is_wide, is_v1: false, interpolation: Interpolation::Nearest, fill: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Operation {
    pub kind: Kind,
    /// The magnitude's index, or `None` to draw it.
    pub bin: Option<u32>,
    pub space: Space,
}

into_step!(Operation);

impl Leaf for Operation {
    fn check(&self) -> Result<()> {
        let bins = f64::from(self.space.bins);
        check::value("number of magnitude bins", bins, 2.0..=1e6)?;
        check::value("magnitude", self.bin.unwrap_or(0).into(), 0.0..=bins - 1.0)
    }

    fn draw(&self, draw: &mut Draw, random: &mut Random) -> Result<()> {
        let Space { bins, is_wide, is_v1, interpolation, fill } = self.space;
        let bin = self.bin.unwrap_or_else(|| random.up_to(bins - 1));
        let sign = random.signed(1.0);
        let signed = |narrow: f64, wide: f64| {
            sign * linspace(0.0, if is_wide { wide } else { narrow }, bins, bin)
        };
        let shear = || libm::atan(signed(0.3, 0.99)).to_degrees();
        let shift = |side: u32| signed(150.0 / 331.0 * f64::from(side), 32.0).trunc();
        let factor = || 1.0 + signed(0.9, 0.99);
        let warp = |map| Op::Warp { map, size: None, interpolation, fill };
        let affine = |shift, shear| warp(Affine::torchvision(0.0, shift, 1.0, shear, (0.0, 0.0)));
        let ((width, height), zero) = (draw.size(), (0.0, 0.0));
        draw.push(match self.kind {
            Kind::Identity => return Ok(()),
            Kind::ShearX => affine(zero, (shear(), 0.0)),
            Kind::ShearY => affine(zero, (0.0, shear())),
            Kind::TranslateX => affine((shift(width), 0.0), zero),
            Kind::TranslateY => affine((0.0, shift(height)), zero),
            Kind::Rotate => warp(Affine::rotation(signed(30.0, 135.0), draw.center())),
            Kind::Brightness => Op::Brightness(factor()),
            Kind::Color => Op::Saturation(factor()),
            Kind::Contrast => Op::Contrast(factor()),
            Kind::Sharpness => Op::Sharpness(factor()),
            Kind::Posterize => {
                let per_bit = f64::from(bins - 1) / if is_wide { 6.0 } else { 4.0 };
                Op::Posterize(8 - (bin as f32 / per_bit as f32).round_ties_even() as u8)
            }
            Kind::Solarize if is_v1 => Op::Solarize(linspace(255.0, 0.0, bins, bin)),
            Kind::Solarize => match (255.0 * linspace(1.0, 0.0, bins, bin), draw.convention()) {
                (threshold, Convention::Pillow) => Op::Solarize(threshold),
                // A tensor is compared with the threshold in single precision.
                (threshold, _) => Op::Solarize(f64::from(threshold as f32)),
            },
            Kind::AutoContrast => Op::AutoContrast,
            Kind::Equalize => Op::Equalize,
            Kind::Invert => Op::Invert,
        });
        Ok(())
    }
}

/// One value of `torch.linspace`, to the last bit.
///
/// Thresholds and translations are cut to whole numbers, and many of them are within a rounding
/// error of one. torch counts from the nearer end, in single precision.
fn linspace(start: f64, end: f64, len: u32, index: u32) -> f64 {
    let (start, end) = (start as f32, end as f32);
    let step = (end - start) / (len - 1) as f32;
    f64::from(match index < len / 2 {
        true => libm::fmaf(step, index as f32, start),
        false => libm::fmaf(-step, (len - 1 - index) as f32, end),
    })
}
