//! Checks of the parameters that steps share.

use std::ops::RangeInclusive;

use crate::draw::Size;
use crate::error::{Error, Result};
use crate::op::{Interpolation, Op};

/// As long as a JPEG's own side can be.
const MAX_SIDE: u32 = u16::MAX as u32;
/// Keeps every product of parameters finite.
const LARGE: f64 = 1e9;

pub(crate) const UNIT: RangeInclusive<f64> = 0.0..=1.0;
pub(crate) const ANY: RangeInclusive<f64> = -LARGE..=LARGE;
pub(crate) const NOT_NEGATIVE: RangeInclusive<f64> = 0.0..=LARGE;
pub(crate) const POSITIVE: RangeInclusive<f64> = f64::MIN_POSITIVE..=f64::MAX;
pub(crate) const HUE: RangeInclusive<f64> = -0.5..=0.5;

pub(crate) fn value(name: &'static str, value: f64, allowed: RangeInclusive<f64>) -> Result<()> {
    let problem = match (allowed.start(), allowed.end()) {
        _ if allowed.contains(&value) => return Ok(()),
        _ if allowed == POSITIVE => format!("{value} is not a finite number above 0"),
        (low, high) => format!("{value} is not from {low} to {high}"),
    };
    Err(Error::parameter(name, problem))
}

pub(crate) fn range(
    name: &'static str,
    range: &RangeInclusive<f64>,
    allowed: RangeInclusive<f64>,
) -> Result<()> {
    value(name, *range.start(), allowed.clone())?;
    value(name, *range.end(), allowed)?;
    let (low, high) = (range.start(), range.end());
    require(low <= high, name, || format!("{low} is above {high}; give the lowest first"))
}

pub(crate) fn size(name: &'static str, (width, height): Size) -> Result<()> {
    let sides = [width, height].map(f64::from);
    sides.into_iter().try_for_each(|side| value(name, side, 1.0..=MAX_SIDE.into()))
}

pub(crate) fn padding(name: &'static str, sides: [f64; 4]) -> Result<()> {
    let limit = f64::from(MAX_SIDE);
    sides.into_iter().try_for_each(|side| value(name, side, -limit..=limit))
}

pub(crate) fn interpolations(choices: &[Interpolation]) -> Result<()> {
    require(!choices.is_empty(), "interpolation", || "give at least one".into())
}

pub(crate) fn kernel((width, height): Size) -> Result<()> {
    size("blur kernel", (width, height))?;
    let is_odd = width % 2 == 1 && height % 2 == 1;
    require(is_odd, "blur kernel", || format!("the sides of {width}×{height} must be odd"))
}

pub(crate) fn op(op: &Op) -> Result<()> {
    match *op {
        Op::Brightness(factor) => value("brightness", factor, NOT_NEGATIVE),
        Op::Contrast(factor) => value("contrast", factor, NOT_NEGATIVE),
        Op::Saturation(factor) => value("saturation", factor, NOT_NEGATIVE),
        Op::Sharpness(factor) => value("sharpness", factor, NOT_NEGATIVE),
        Op::Hue(shift) => value("hue", shift, HUE),
        Op::Solarize(threshold) => value("solarize threshold", threshold, ANY),
        Op::Posterize(bits) => value("posterize bits", bits.into(), 0.0..=8.0),
        Op::PillowBlur(radius) => value("blur radius", radius, NOT_NEGATIVE),
        Op::GaussianBlur { kernel: sides, sigma } => {
            kernel(sides)?;
            value("blur sigma", sigma.0, POSITIVE).and(value("blur sigma", sigma.1, POSITIVE))
        }
        _ => crate::draw::size_set_by(op).map_or(Ok(()), |sides| size("size", sides)),
    }
}

pub(crate) fn require(
    holds: bool,
    name: &'static str,
    problem: impl FnOnce() -> String,
) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::parameter(name, problem())) }
}
