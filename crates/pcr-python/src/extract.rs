//! Writing a dataset's images to a folder.

use std::path::PathBuf;

use pcr_store::Cancel;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::dataset::Dataset;
use crate::options::parse;
use crate::signals::watch;

/// Writes the originals if there is no `level`.
#[pyfunction]
pub fn extract<'py>(
    py: Python<'py>,
    dataset: &Dataset,
    folder: PathBuf,
    level: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyDict>> {
    let (store, level) = (dataset.0.store(), level.map(parse).transpose()?);
    let extraction = watch(py, &Cancel::default(), |watcher| match level {
        Some(level) => pcr_pack::extract_store(&**store, &folder, level, watcher),
        None => pcr_pack::extract_originals(&**store, &folder, watcher),
    })?;
    let (summary, renamed) = (PyDict::new(py), PyDict::new(py));
    for sample in extraction.renamed {
        renamed.set_item(sample.key, sample.path.into_os_string())?;
    }
    summary.set_item("files", extraction.files)?;
    summary.set_item("bytes", extraction.bytes)?;
    summary.set_item("renamed", renamed)?;
    summary.set_item("missing", extraction.missing)?;
    summary.set_item("inventory", extraction.inventory.map(PathBuf::into_os_string))?;
    Ok(summary)
}
