//! A blend of datasets, from the description that `pcrecords.Blend` gives.

use std::path::PathBuf;

use numpy::PyReadonlyArray1;
use pcr_loader::{Blend, BlendSource, Builder};
use pyo3::prelude::*;

use crate::dataset::Dataset;
use crate::options::{Options, With};

/// The builder for the option "blend" or, if there is none, for `dataset`.
pub fn builder(dataset: &Dataset, options: &Options<'_>) -> PyResult<Builder> {
    let Some(description) = options.get::<Options<'_>>("blend")? else {
        return Ok(Builder::new(dataset.0.clone()));
    };
    Ok(Builder::from_blend(blend(&description)?)
        .with(Builder::cache_dir, description.get::<PathBuf>("cache_dir")?)
        .with(Builder::cache_size, description.bytes("cache_size", "")?))
}

/// The name of each class of a blend, by label.
#[pyfunction]
pub fn blend_classes(description: Options<'_>) -> PyResult<Vec<String>> {
    Ok(blend(&description)?.classes())
}

fn blend(description: &Options<'_>) -> PyResult<Blend> {
    let sources: Vec<Options<'_>> = description.required("sources")?;
    Ok(Blend::new(sources.iter().map(source).collect::<PyResult<Vec<_>>>()?)
        .with(Blend::weights, description.get::<Vec<f64>>("weights")?)
        .with(Blend::class_lists, description.parsed("class_lists")?))
}

fn source(description: &Options<'_>) -> PyResult<BlendSource> {
    let dataset: Py<Dataset> = description.required("dataset")?;
    let subset: Option<PyReadonlyArray1<'_, u64>> = description.get("subset")?;
    Ok(BlendSource::new(dataset.get().0.clone())
        .with(BlendSource::level, description.parsed("level")?)
        .with(BlendSource::subset, subset.map(|ids| ids.as_array().to_vec())))
}
