//! A batch as the attributes of `pcrecords.Batch`.

use numpy::{Element, PyArray1, PyArray2, PyArrayMethods};
use pcr_loader::{Batch, Rect};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList};

use crate::{annotations, pixels, values};

pub fn into_attributes(py: Python<'_>, mut batch: Batch) -> PyResult<Bound<'_, PyDict>> {
    let mut images = batch.take_views().into_iter();
    let views = PyList::empty(py);
    for (view, annotated) in batch.take_annotations().into_iter().enumerate() {
        let (crops, affines) = (&batch.crops()[view], &batch.affines()[view]);
        let images = images.next().map(|images| pixels::into_array(py, images)).transpose()?;
        let corner_and_size = |r: Rect| [r.x, r.y, r.width, r.height].map(i64::from);
        let boxes = rows(py, crops.iter().map(|crop| corner_and_size(crop.region)))?;
        let flips = PyArray1::from_iter(py, crops.iter().map(|crop| crop.flipped));
        let affines = rows(py, affines.iter().map(|map| map.0))?.reshape([crops.len(), 2, 3])?;
        let valid = rows(py, batch.valid_regions()[view].iter().copied().map(corner_and_size))?;
        let indices = annotated.iter().find_map(|(_, each)| annotations::box_indices(py, each));
        let columns = annotated.into_iter().map(|(_, each)| annotations::into_column(py, each));
        let columns = columns.collect::<PyResult<Vec<_>>>()?;
        views.append((images, boxes, flips, affines, valid, indices, columns))?;
    }
    let ids = batch.ids().iter().map(|id| id.cast_signed());
    let orientations = batch.orientations().iter().map(|orientation| orientation.to_exif());
    let sizes = batch.source_sizes().iter().map(|&size| <[u32; 2]>::from(size).map(i64::from));
    let jpegs = batch.jpegs().iter().map(|jpeg| PyBytes::new(py, jpeg));
    let columns = PyList::empty(py);
    for (field, column) in batch.fields() {
        let column = column.iter().map(|value| values::to_python(py, value.as_ref()));
        columns.append((field.kind().to_string(), column.collect::<PyResult<Vec<_>>>()?))?;
    }

    let attributes = PyDict::new(py);
    attributes.set_item("fields", columns)?;
    attributes.set_item(
        "skipped",
        PyArray1::from_iter(py, batch.skipped().iter().map(|id| id.cast_signed())),
    )?;
    attributes.set_item("views", views)?;
    attributes.set_item("labels", PyArray1::from_slice(py, batch.labels()))?;
    attributes.set_item("ids", PyArray1::from_iter(py, ids))?;
    let sources = batch.sources().iter().map(|&source| i64::from(source));
    attributes.set_item("sources", PyArray1::from_iter(py, sources))?;
    attributes.set_item("level", batch.level())?;
    attributes.set_item("levels", PyArray1::from_slice(py, batch.levels()))?;
    attributes.set_item("padding", PyArray1::from_slice(py, batch.padding()))?;
    attributes.set_item("orientations", PyArray1::from_iter(py, orientations))?;
    attributes.set_item("source_sizes", rows(py, sizes)?)?;
    attributes.set_item("jpegs", PyList::new(py, jpegs)?)?;
    attributes.set_item("epoch", batch.epoch())?;
    attributes.set_item("step", batch.step())?;
    Ok(attributes)
}

fn rows<T: Element, const COLUMNS: usize>(
    py: Python<'_>,
    rows: impl ExactSizeIterator<Item = [T; COLUMNS]>,
) -> PyResult<Bound<'_, PyArray2<T>>> {
    let shape = [rows.len(), COLUMNS];
    PyArray1::from_iter(py, rows.flatten()).reshape(shape)
}
