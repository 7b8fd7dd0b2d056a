//! Lending a batch's memory to numpy.

#![allow(unsafe_code)]

use numpy::PyArray1;
use numpy::ndarray::ArrayView1;
use pcr_loader::Images;
use pyo3::prelude::*;

/// The base of an array. The memory goes back to the loader when its last view is gone.
#[pyclass(frozen, module = "pcrecords._native")]
struct Pixels {
    _images: Images,
}

/// A writable array of the images' type and shape, without a copy.
pub fn into_array(py: Python<'_>, mut images: Images) -> PyResult<Bound<'_, PyAny>> {
    let shape = images.shape();
    let dtype = match images.dtype() {
        // numpy has no such type, so torch reinterprets these.
        pcr_loader::Dtype::Bfloat16 => "int16".into(),
        dtype => dtype.to_string(),
    };
    let bytes = images.as_bytes_mut();
    let (start, len) = (bytes.as_mut_ptr(), bytes.len());
    let owner = Bound::new(py, Pixels { _images: images })?.into_any();
    // SAFETY: the bytes are a mapping that stays in place when `Images` moves. The array keeps
    // `owner` alive, which owns that mapping, and no Rust code reads or writes it from here on.
    let array = unsafe {
        let view = ArrayView1::from_shape_ptr(len, start.cast_const());
        PyArray1::borrow_from_array(&view, owner)
    };
    array.call_method1("view", (dtype,))?.call_method1("reshape", (shape,))
}
