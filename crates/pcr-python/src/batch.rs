//! A batch as the attributes of `pcrecords.Batch`.

use numpy::{Element, PyArray1, PyArray2, PyArrayMethods};
use pcr_loader::{Batch, Crop};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList};

use crate::{pixels, values};

pub fn into_attributes(py: Python<'_>, mut batch: Batch) -> PyResult<Bound<'_, PyDict>> {
    let mut images = batch.take_views().into_iter();
    let views = PyList::empty(py);
    for crops in batch.crops() {
        let images = images.next().map(|images| pixels::into_array(py, images)).transpose()?;
        let corner_and_size = |&Crop { region: r, .. }: &Crop| [r.x, r.y, r.width, r.height];
        let boxes = rows(py, crops.iter().map(|crop| corner_and_size(crop).map(i64::from)))?;
        views.append((images, boxes, PyArray1::from_iter(py, crops.iter().map(|c| c.flipped))))?;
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
