//! Copying a dataset.

use std::path::PathBuf;
use std::sync::Arc;

use pcr_pack::Copier;
use pcr_store::Cancel;
use pyo3::prelude::*;

use crate::options::{Options, With};
use crate::signals::watch;

/// Gives what `pcr copy --json` prints, as text.
#[pyfunction]
pub fn copy(
    py: Python<'_>,
    source: PathBuf,
    output: PathBuf,
    options: Options<'_>,
) -> PyResult<String> {
    let cancel = Arc::<Cancel>::default();
    let copier = Copier::new(output)
        .cancel(cancel.clone())
        .with(Copier::overwrite, options.get("overwrite")?)
        .with(Copier::storage_options, options.storage("storage_options")?)
        .with(Copier::output_storage_options, options.storage("output_storage_options")?);
    options.refuse_unknown()?;
    Ok(pcr_cli::copy_json(&watch(py, &cancel, |watcher| copier.copy(source, watcher))?).to_string())
}
