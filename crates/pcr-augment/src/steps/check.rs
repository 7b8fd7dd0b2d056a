//! Checks of the parameters that steps share.

use std::ops::RangeInclusive;

pub(crate) use crate::check::require;
use crate::draw::{Size, size_set_by};
use crate::error::{Error, Result};
use crate::op::{Convention, Interpolation, Op};

/// As long as a JPEG's own side can be.
const MAX_SIDE: u32 = u16::MAX as u32;
/// Keeps every product of parameters finite.
const LARGE: f64 = 1e9;

pub(crate) const UNIT: RangeInclusive<f64> = 0.0..=1.0;
pub(crate) const ANY: RangeInclusive<f64> = -LARGE..=LARGE;
pub(crate) const NOT_NEGATIVE: RangeInclusive<f64> = 0.0..=LARGE;
pub(crate) const POSITIVE: RangeInclusive<f64> = f64::MIN_POSITIVE..=f64::MAX;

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

/// What the augmenter checks, as far as it does not depend on the image, and torchvision's rules.
pub(crate) fn op(op: &Op) -> Result<()> {
    crate::check::op(op, (1, 1), Convention::Pillow)?;
    match *op {
        Op::Brightness(factor) | Op::Contrast(factor) => value("factor", factor, NOT_NEGATIVE),
        Op::Saturation(factor) | Op::Sharpness(factor) => value("factor", factor, NOT_NEGATIVE),
        Op::Posterize(bits) => value("posterize bits", bits.into(), 0.0..=8.0),
        _ => size_set_by(op).map_or(Ok(()), |sides| size("size", sides)),
    }
}
