//! Boxes, keypoints and masks: their options, and their arrays.

use numpy::{PyArray1, PyArrayMethods};
use pcr_loader::{Annotation, Boxes, Builder, List};
use pyo3::prelude::*;
use pyo3::types::PyList;

use crate::options::{Options, With, invalid};
use crate::{pixels, values};

pub fn with_annotations(builder: Builder, options: &Options<'_>) -> PyResult<Builder> {
    let role = |(field, role): (String, String)| match role.parse() {
        Ok(role) => Ok((field, role)),
        Err(error) => Err(invalid("annotations", format!("the field {field:?} has an {error}"))),
    };
    let roles: Vec<_> = options.required("annotations")?;
    let pairs = options.get::<Vec<[usize; 2]>>("flip_pairs")?.unwrap_or_default();
    Ok(builder
        .annotations(roles.into_iter().map(role).collect::<PyResult<Vec<_>>>()?)
        .flip_pairs(pairs.into_iter().map(Into::into))
        .with(Builder::min_box_size, options.get("min_box_size")?)
        .with(Builder::ignore_index, options.get("ignore_index")?))
}

/// An array of all masks, or else a list with an item for each sample.
pub fn into_column(py: Python<'_>, annotation: Annotation) -> PyResult<Bound<'_, PyAny>> {
    let edges = |Boxes { edges, .. }: &Boxes| {
        Ok(PyArray1::from_slice(py, edges.as_flattened()).reshape([edges.len(), 4])?.into_any())
    };
    let points = |list: &List<[f32; 3]>| {
        let (points, width) = (list.values(), list.width().unwrap_or(0) as usize);
        let shape = [points.len().checked_div(width).unwrap_or(0), width, 3];
        Ok(PyArray1::from_slice(py, points.as_flattened()).reshape(shape)?.into_any())
    };
    let items: PyResult<Vec<_>> = match annotation {
        Annotation::Boxes(all) => all.iter().map(edges).collect(),
        Annotation::PerBox(all) => all.iter().map(|v| values::to_python(py, Some(v))).collect(),
        Annotation::Keypoints(all) => all.iter().map(points).collect(),
        Annotation::Mask(masks) => return pixels::masks_into_array(py, masks),
        _ => Err(invalid("annotations", "a role has no Python type")),
    };
    Ok(PyList::new(py, items?)?.into_any())
}

/// For each sample, the positions that its boxes had when they were packed.
pub fn box_indices<'py>(
    py: Python<'py>,
    annotation: &Annotation,
) -> Option<Vec<Bound<'py, PyArray1<i64>>>> {
    let Annotation::Boxes(all) = annotation else { return None };
    let array = |boxes: &Boxes| PyArray1::from_iter(py, boxes.indices.iter().map(|&at| at as i64));
    Some(all.iter().map(array).collect())
}
