//! The options that several steps share.

use std::ops::RangeInclusive;

use pcr_loader::augment::{Interpolation, Padding};
use pyo3::prelude::*;

use crate::options::Options;

pub fn range<T>([low, high]: [T; 2]) -> RangeInclusive<T> {
    low..=high
}

// The Python side has checked the names that these three read.
pub fn padding(o: &Options<'_>) -> PyResult<Padding> {
    Ok(match o.required::<String>("mode")?.as_str() {
        "edge" => Padding::Edge,
        "reflect" => Padding::Reflect,
        "symmetric" => Padding::Symmetric,
        _ => Padding::Constant(o.get("fill")?.unwrap_or_default()),
    })
}

pub fn interpolation(o: &Options<'_>) -> PyResult<Interpolation> {
    o.required("interpolation").map(interpolation_named)
}

pub fn filters(o: &Options<'_>) -> PyResult<impl Iterator<Item = Interpolation>> {
    Ok(o.required::<Vec<String>>("filters")?.into_iter().map(interpolation_named))
}

fn interpolation_named(name: String) -> Interpolation {
    match name.as_str() {
        "bilinear" => Interpolation::Bilinear,
        "bicubic" => Interpolation::Bicubic,
        _ => Interpolation::Nearest,
    }
}
