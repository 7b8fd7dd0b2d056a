//! Lending a batch's memory to numpy.

#![allow(unsafe_code)]

use numpy::PyArray1;
use numpy::ndarray::ArrayView1;
use pcr_loader::{Images, Masks};
use pyo3::prelude::*;

/// The base of an array. The memory goes back to the loader when its last view is gone.
#[pyclass(frozen, module = "pcrecords._native")]
struct Pixels {
    _memory: Memory,
}

enum Memory {
    Images(Images),
    Masks(Masks),
}

/// A writable array of the images' type and shape, without a copy.
pub fn into_array(py: Python<'_>, images: Images) -> PyResult<Bound<'_, PyAny>> {
    let shape = images.shape();
    let dtype = match images.dtype() {
        // numpy has no such type, so torch reinterprets these.
        pcr_loader::Dtype::Bfloat16 => "int16".into(),
        dtype => dtype.to_string(),
    };
    lend(py, Memory::Images(images), &dtype, &shape)
}

/// A writable array of N×H×W integers, without a copy.
pub fn masks_into_array(py: Python<'_>, masks: Masks) -> PyResult<Bound<'_, PyAny>> {
    let shape = masks.shape();
    lend(py, Memory::Masks(masks), "int64", &shape)
}

fn lend<'py>(
    py: Python<'py>,
    mut memory: Memory,
    dtype: &str,
    shape: &[usize],
) -> PyResult<Bound<'py, PyAny>> {
    let (start, len) = match &mut memory {
        Memory::Images(images) => extent(images.as_bytes_mut()),
        Memory::Masks(masks) => extent(masks.values_mut()),
    };
    let owner = Bound::new(py, Pixels { _memory: memory })?.into_any();
    // SAFETY: the bytes are a mapping that stays in place when `memory` moves. The array keeps
    // `owner` alive, which owns that mapping, and no Rust code reads or writes it from here on.
    let array = unsafe {
        let view = ArrayView1::from_shape_ptr(len, start.cast_const());
        PyArray1::borrow_from_array(&view, owner)
    };
    array.call_method1("view", (dtype,))?.call_method1("reshape", (shape.to_vec(),))
}

/// Where the values start, and how many bytes they take.
fn extent<T>(values: &mut [T]) -> (*mut u8, usize) {
    (values.as_mut_ptr().cast(), size_of_val(values))
}
