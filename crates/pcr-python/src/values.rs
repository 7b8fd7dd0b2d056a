//! The values of fields, to and from Python.

use numpy::{
    Element, PyArray1, PyArrayMethods, PyReadonlyArray2, PyReadonlyArrayDyn, PyUntypedArrayMethods,
};
use pcr_format::{List, Value};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::error::OrRaise;

/// Lists become arrays, and JSON is parsed.
pub fn to_python<'py>(py: Python<'py>, value: Option<&Value>) -> PyResult<Bound<'py, PyAny>> {
    match value {
        None => Ok(py.None().into_bound(py)),
        Some(Value::Int(int)) => int.into_bound_py_any(py),
        Some(Value::Float(float)) => float.into_bound_py_any(py),
        Some(Value::Ints(list)) => to_array(py, list),
        Some(Value::Floats(list)) => to_array(py, list),
        Some(Value::Text(text)) => text.into_bound_py_any(py),
        Some(Value::Json(text)) => py.import("json")?.call_method1("loads", (text,)),
        Some(Value::Bytes(bytes)) => Ok(PyBytes::new(py, bytes).into_any()),
        Some(other) => Err(PyValueError::new_err(format!("{} has no Python type", other.kind()))),
    }
}

/// `kind` names a type of field or is `mask`, and `value` has been made one of that type.
pub fn from_python(kind: &str, value: &Bound<'_, PyAny>) -> PyResult<Value> {
    Ok(match kind {
        "int" => Value::Int(value.extract()?),
        "float" => Value::Float(value.extract()?),
        "ints" => Value::Ints(from_array(value)?),
        "floats" => Value::Floats(from_array(value)?),
        "text" => Value::Text(value.extract()?),
        "mask" => {
            let mask: PyReadonlyArray2<'_, u16> = value.extract()?;
            let side = |axis: usize| u32::try_from(mask.shape()[axis]).unwrap_or(u32::MAX);
            pcr_pack::encode_mask(mask.as_slice()?, side(1), side(0)).or_raise()?
        }
        "json" => Value::Json(value.extract()?),
        _ => Value::Bytes(value.extract::<&[u8]>()?.into()),
    })
}

fn to_array<'py, T: Element>(py: Python<'py>, list: &List<T>) -> PyResult<Bound<'py, PyAny>> {
    let flat = PyArray1::from_slice(py, list.values());
    match list.width().map(|width| width as usize) {
        Some(width) => Ok(flat.reshape([list.values().len() / width, width])?.into_any()),
        None => Ok(flat.into_any()),
    }
}

fn from_array<T: Element + Copy>(array: &Bound<'_, PyAny>) -> PyResult<List<T>> {
    let array: PyReadonlyArrayDyn<'_, T> = array.extract()?;
    let values: Vec<_> = array.as_array().iter().copied().collect();
    let list = match *array.shape() {
        [_] => Some(values.into()),
        [_, width] => width.try_into().ok().and_then(|width| List::rows(values, width)),
        _ => None,
    };
    list.ok_or_else(|| PyValueError::new_err("give a flat list of numbers, or rows of one width"))
}
