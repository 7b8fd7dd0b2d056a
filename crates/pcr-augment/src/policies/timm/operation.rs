//! timm's operations, and what their magnitudes mean.

use crate::affine::Affine;
use crate::draw::Draw;
use crate::error::{Error, Result};
use crate::op::{Interpolation, Op};
use crate::random::{Random, Uniform};
use crate::steps::check;
use crate::steps::step::{Leaf, Step};

/// The magnitude at which an operation has its nominal full strength.
pub(super) const FULL_MAGNITUDE: f64 = 10.0;

/// What timm calls `hparams`: the options that all operations of a policy share.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct Options {
    interpolations: Vec<Interpolation>,
    fill: [u8; 3],
    pub(super) magnitude_std: Option<f64>,
    pub(super) magnitude_max: Option<f64>,
    translate_pixels: f64,
    translate_part: f64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            interpolations: vec![Interpolation::Bilinear, Interpolation::Bicubic],
            fill: [128; 3],
            magnitude_std: None,
            magnitude_max: None,
            translate_pixels: 250.0,
            translate_part: 0.45,
        }
    }
}

impl Options {
    /// timm's defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// How geometric operations sample. The default is to draw bilinear or bicubic each time.
    pub fn interpolation(self, interpolation: Interpolation) -> Self {
        self.random_interpolation([interpolation])
    }

    /// Draws the sampling from these for each operation.
    pub fn random_interpolation(self, choices: impl IntoIterator<Item = Interpolation>) -> Self {
        Self { interpolations: choices.into_iter().collect(), ..self }
    }

    /// The colour outside the image. The default is gray; `create_transform` gives the mean colour.
    pub fn fill(self, fill: [u8; 3]) -> Self {
        Self { fill, ..self }
    }

    /// Adds normal noise to each magnitude. With infinity, it is uniform from 0 up instead.
    pub fn magnitude_std(self, std: f64) -> Self {
        Self { magnitude_std: Some(std), ..self }
    }

    /// The limit on a magnitude, with its noise. The default is 10.
    pub fn magnitude_max(self, max: f64) -> Self {
        Self { magnitude_max: Some(max), ..self }
    }

    /// How far `TranslateX` and `TranslateY` go at magnitude 10. The default is 250 pixels.
    pub fn translate_pixels(self, translate_pixels: f64) -> Self {
        Self { translate_pixels, ..self }
    }

    /// The part of a side that `TranslateXRel` and `TranslateYRel` go. The default is 0.45.
    pub fn translate_part(self, translate_part: f64) -> Self {
        Self { translate_part, ..self }
    }
}

/// timm's `AugmentOp`: the operation of this name, such as `SolarizeIncreasing`.
///
/// A [choice](Step::choice) among [sequences](Step::sequence) of these is timm's `AutoAugment`.
pub fn augment_op(name: &str, probability: f64, magnitude: f64, options: &Options) -> Result<Step> {
    let unknown = || Error::parameter("timm operation", format!("{name:?} is not one"));
    let index = OPERATIONS.iter().position(|(known, _)| *known == name).ok_or_else(unknown)?;
    let operation = Operation { index, magnitude, options: options.clone() };
    Ok(Step::drawn(operation).with_probability(probability))
}

#[derive(Debug, Clone, PartialEq)]
struct Operation {
    /// In `OPERATIONS`.
    index: usize,
    magnitude: f64,
    options: Options,
}

/// All that is drawn for one use of an operation.
struct Drawn<'a> {
    /// The magnitude over `FULL_MAGNITUDE`.
    level: f64,
    /// The level or its negative.
    signed: f64,
    /// Uniform from 0 to 1.
    unit: f64,
    interpolation: Interpolation,
    image: &'a Draw,
    options: &'a Options,
}

type ToOp = fn(&Drawn<'_>) -> Op;

const OPERATIONS: [(&str, ToOp); 27] = [
    ("AutoContrast", |_| Op::AutoContrast),
    ("Equalize", |_| Op::Equalize),
    ("Invert", |_| Op::Invert),
    ("Rotate", |d| d.warp(Affine::rotation(d.signed * 30.0, d.image.center()))),
    ("ShearX", |d| d.warp(Affine([1.0, d.signed * 0.3, 0.0, 0.0, 1.0, 0.0]))),
    ("ShearY", |d| d.warp(Affine([1.0, 0.0, 0.0, d.signed * 0.3, 1.0, 0.0]))),
    ("TranslateX", |d| d.translate(d.signed * d.options.translate_pixels, 0.0)),
    ("TranslateY", |d| d.translate(0.0, d.signed * d.options.translate_pixels)),
    ("TranslateXRel", |d| d.translate(d.part_of(d.image.size().0), 0.0)),
    ("TranslateYRel", |d| d.translate(0.0, d.part_of(d.image.size().1))),
    ("Posterize", |d| Op::Posterize(d.bits())),
    ("PosterizeIncreasing", |d| Op::Posterize(4u8.saturating_sub(d.bits()))),
    ("PosterizeOriginal", |d| Op::Posterize(d.bits().saturating_add(4))),
    ("Solarize", |d| Op::Solarize(d.threshold())),
    ("SolarizeIncreasing", |d| Op::Solarize(256.0 - d.threshold())),
    ("SolarizeAdd", |d| Op::SolarizeAdd {
        add: ((d.level * 110.0) as u8).min(128),
        threshold: 128,
    }),
    ("Color", |d| Op::Saturation(d.factor())),
    ("Contrast", |d| Op::Contrast(d.factor())),
    ("Brightness", |d| Op::Brightness(d.factor())),
    ("Sharpness", |d| Op::Sharpness(d.factor())),
    ("ColorIncreasing", |d| Op::Saturation(d.increasing_factor())),
    ("ContrastIncreasing", |d| Op::Contrast(d.increasing_factor())),
    ("BrightnessIncreasing", |d| Op::Brightness(d.increasing_factor())),
    ("SharpnessIncreasing", |d| Op::Sharpness(d.increasing_factor())),
    ("Desaturate", |d| Op::Saturation(1.0 - d.between(0.5, 1.0))),
    ("GaussianBlur", |d| Op::PillowBlur(d.between(0.1, 2.0))),
    ("GaussianBlurRand", |d| Op::PillowBlur(0.1 + (d.between(0.0, 2.0) - 0.1) * d.unit)),
];

impl Drawn<'_> {
    fn warp(&self, map: Affine) -> Op {
        let (interpolation, fill) = (self.interpolation, Some(self.options.fill));
        Op::Warp { map, size: None, interpolation, fill }
    }

    fn translate(&self, x: f64, y: f64) -> Op {
        self.warp(Affine([1.0, 0.0, x, 0.0, 1.0, y]))
    }

    fn part_of(&self, side: u32) -> f64 {
        self.signed * self.options.translate_part * f64::from(side)
    }

    fn bits(&self) -> u8 {
        (self.level * 4.0) as u8
    }

    fn threshold(&self) -> f64 {
        (self.level * 256.0).trunc().min(256.0)
    }

    fn factor(&self) -> f64 {
        self.level * 1.8 + 0.1
    }

    fn increasing_factor(&self) -> f64 {
        (1.0 + self.signed * 0.9).max(0.1)
    }

    fn between(&self, low: f64, high: f64) -> f64 {
        (low + (high - low) * self.level).min(high)
    }
}

impl Leaf for Operation {
    fn check(&self) -> Result<()> {
        let options = &self.options;
        check::value("magnitude", self.magnitude, check::ANY)?;
        check::value("magnitude_std", options.magnitude_std.unwrap_or(0.0), 0.0..=f64::INFINITY)?;
        check::value("magnitude_max", options.magnitude_max.unwrap_or(0.0), check::NOT_NEGATIVE)?;
        check::value("translation", options.translate_pixels, check::ANY)?;
        check::value("translation", options.translate_part, check::ANY)?;
        check::interpolations(&options.interpolations)
    }

    fn draw(&self, draw: &mut Draw, random: &mut Random) -> Result<()> {
        let options = &self.options;
        let magnitude = match options.magnitude_std.unwrap_or(0.0) {
            f64::INFINITY => random.between(0.0, self.magnitude),
            std => self.magnitude + std * random.normal(),
        };
        let max = options.magnitude_max.filter(|&max| max > 0.0).unwrap_or(FULL_MAGNITUDE);
        let level = magnitude.clamp(0.0, max) / FULL_MAGNITUDE;
        let (signed, unit) = (random.signed(level), random.between(0.0, 1.0));
        let interpolation = random.pick(&options.interpolations);
        let drawn = Drawn { level, signed, unit, interpolation, image: draw, options };
        let op = OPERATIONS[self.index].1(&drawn);
        draw.push(op);
        Ok(())
    }
}
