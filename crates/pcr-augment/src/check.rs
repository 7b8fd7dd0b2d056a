//! The limits on an operation's parameters.

use crate::affine::Affine;
use crate::error::{Error, Result};
use crate::op::{Convention, Interpolation, Op};
use crate::output::{Erase, EraseFill};
use crate::pixels::blur::MAX_BOX_RADIUS;
use crate::pixels::warp::MAX_WARP_SIDE;

/// As many as the decoder takes.
const MAX_PIXELS: u64 = 1 << 28;
/// Far past the factor that takes every value to black or white.
const MAX_FACTOR: f64 = 1e6;
const MAX_KERNEL_SIDE: u32 = 1023;
/// These keep a warp's positions within 64-bit fixed point.
const MAX_SCALE: f64 = 1e4;
const MAX_OFFSET: f64 = 1e8;

pub(crate) fn require(
    holds: bool,
    name: &'static str,
    problem: impl FnOnce() -> String,
) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::parameter(name, problem())) }
}

pub(crate) fn size(name: &'static str, (width, height): (u32, u32)) -> Result<(usize, usize)> {
    require((1..=MAX_PIXELS).contains(&(u64::from(width) * u64::from(height))), name, || {
        format!("{width}x{height} must have from 1 to {MAX_PIXELS} pixels")
    })?;
    Ok((width as usize, height as usize))
}

fn within(name: &'static str, value: f64, low: f64, high: f64) -> Result<()> {
    require((low..=high).contains(&value), name, || format!("{value} is not from {low} to {high}"))
}

pub(crate) fn map(map: &Affine) -> Result<()> {
    map.0.into_iter().enumerate().try_for_each(|(i, value)| {
        let limit = if i % 3 == 2 { MAX_OFFSET } else { MAX_SCALE };
        within("affine coefficient", value, -limit, limit)
    })
}

/// Whether `op` can be applied to an image of this size.
pub(crate) fn op(op: &Op, image: (u32, u32), convention: Convention) -> Result<()> {
    match *op {
        Op::Brightness(factor) => within("brightness", factor, -MAX_FACTOR, MAX_FACTOR),
        Op::Contrast(factor) => within("contrast", factor, -MAX_FACTOR, MAX_FACTOR),
        Op::Saturation(factor) => within("saturation", factor, -MAX_FACTOR, MAX_FACTOR),
        Op::Sharpness(factor) => within("sharpness", factor, -MAX_FACTOR, MAX_FACTOR),
        Op::Hue(turn) => within("hue", turn, -0.5, 0.5),
        Op::Solarize(threshold) => within("solarize", threshold, f64::NEG_INFINITY, f64::INFINITY),
        Op::PillowBlur(radius) => within("blur radius", radius, 0.0, MAX_BOX_RADIUS),
        Op::GaussianBlur { kernel, sigma } => {
            let fits = |side: u32| side % 2 == 1 && side <= MAX_KERNEL_SIDE;
            require(fits(kernel.0) && fits(kernel.1), "blur kernel", || {
                format!("the sides {kernel:?} must be odd, and at most {MAX_KERNEL_SIDE}")
            })?;
            require(sigma.0 > 0.0 && sigma.1 > 0.0, "blur sigma", || {
                format!("{sigma:?} must be above 0")
            })
        }
        Op::PermuteChannels(order) => {
            let is_order = (0..3).all(|channel| order.contains(&channel));
            require(is_order, "channel order", || format!("{order:?} must hold 0, 1 and 2"))
        }
        Op::Resize { size: to, .. } => size("resize", (to.0, image.1)).map(drop),
        Op::Warp { map, size, interpolation, .. } => {
            self::map(&map)?;
            let to = size.unwrap_or(image);
            let side = image.0.max(image.1).max(to.0).max(to.1);
            require(side as usize <= MAX_WARP_SIDE, "warp", || {
                format!("a side of {side} pixels is over {MAX_WARP_SIDE}; resize or crop first")
            })?;
            let is_defined =
                convention == Convention::Pillow || interpolation != Interpolation::Bicubic;
            require(is_defined, "warp", || {
                "torchvision has no bicubic warp of a tensor; warp the PIL image, or use bilinear"
                    .into()
            })
        }
        _ => Ok(()),
    }
}

pub(crate) fn erase(erase: &Erase, image: (u32, u32)) -> Result<()> {
    let Erase { origin, size, fill } = *erase;
    let fits = |start: u32, len: u32, side: u32| start <= side && len <= side - start;
    require(fits(origin.0, size.0, image.0) && fits(origin.1, size.1, image.1), "erasing", || {
        format!("a rectangle of {size:?} at {origin:?} is not inside the image of {image:?}")
    })?;
    let values = match fill {
        EraseFill::Constant(value) => [value; 2],
        EraseFill::Noise { mean, std, .. } => [mean, std],
    };
    let is_finite = values.as_flattened().iter().all(|value| value.is_finite());
    require(is_finite, "erasing", || format!("{fill:?} must be finite"))
}
