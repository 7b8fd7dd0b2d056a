//! Random access to samples, and their keys and labels in bulk.

use std::path::PathBuf;

use numpy::{PyArray1, PyArray2, PyArray3, PyArrayMethods};
use pcr_loader::{DecodeOptions, Error, Field, Orientation, Result, Sample};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::error::OrRaise;
use crate::options::{Options, With, parse};
use crate::signals::interruptible;
use crate::{read_thread, values, warnings};

#[pyclass(frozen, module = "pcrecords._native")]
pub struct Dataset(pub pcr_loader::Dataset);

#[pymethods]
impl Dataset {
    #[new]
    fn new(py: Python<'_>, location: PathBuf, options: Options<'_>) -> PyResult<Self> {
        let storage: Vec<(String, String)> = options.required("storage_options")?;
        let (folder, size) = (options.get("cache_dir")?, options.bytes("cache_size", "")?);
        options.refuse_unknown()?;
        let cancel = std::sync::Arc::new(pcr_store::Cancel::default());
        let (storage, stop) = (storage.into_iter().collect(), cancel.clone());
        let open = move || {
            let store = pcr_store::open_cancellable(location, &storage, &stop)?;
            pcr_loader::Dataset::from_store(store).with_cache(folder, size)
        };
        interruptible(py, open).inspect_err(|_| cancel.set())?.or_raise().map(Self)
    }

    /// The location without a URL's password or query.
    fn shown_location(&self) -> &str {
        self.0.store().location()
    }

    fn manifest<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (manifest, facts) = (self.0.manifest(), PyDict::new(py));
        facts.set_item("id", manifest.id().to_string())?;
        facts.set_item("samples", manifest.samples())?;
        facts.set_item("classes", manifest.classes())?;
        let fields = manifest.fields().iter().map(|f| (f.name(), f.kind().to_string()));
        facts.set_item("fields", fields.collect::<Vec<_>>())?;
        facts.set_item("levels", manifest.levels())?;
        facts.set_item("standard_level", manifest.standard_level())?;
        facts.set_item("train_size", manifest.packing().train_size)?;
        facts.set_item("fitted_for_midpoint", manifest.fitted_for_midpoint())?;
        Ok(facts)
    }

    fn resolve(&self, level: &Bound<'_, PyAny>) -> PyResult<u8> {
        self.0.manifest().resolve(parse(level)?).or_raise()
    }

    fn level_bytes(&self, level: &Bound<'_, PyAny>) -> PyResult<u64> {
        Ok(self.0.manifest().level_bytes(self.resolve(level)?))
    }

    fn key(&self, py: Python<'_>, id: u64) -> PyResult<String> {
        self.read_one(py, id, |sample| sample.key().map(String::from))
    }

    fn label(&self, py: Python<'_>, id: u64) -> PyResult<Option<i64>> {
        self.read_one(py, id, |sample| Ok(sample.label()))
    }

    fn orientation(&self, py: Python<'_>, id: u64) -> PyResult<u8> {
        self.read_one(py, id, |sample| Ok(sample.orientation()))
    }

    fn size(&self, py: Python<'_>, id: u64) -> PyResult<(u32, u32)> {
        self.read_one(py, id, |sample| Ok(sample.upright_size()))
    }

    fn source_size(&self, py: Python<'_>, id: u64) -> PyResult<(u32, u32)> {
        self.read_one(py, id, |sample| {
            Ok(Orientation::from_exif(sample.orientation()).upright_size(sample.source_size()?))
        })
    }

    fn has_original(&self, py: Python<'_>, id: u64) -> PyResult<bool> {
        self.read_one(py, id, |sample| Ok(sample.has_original()))
    }

    fn original<'py>(&self, py: Python<'py>, id: u64) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &self.read_one(py, id, |sample| sample.original())?))
    }

    fn field<'py>(&self, py: Python<'py>, id: u64, name: String) -> PyResult<Bound<'py, PyAny>> {
        values::to_python(py, self.read_one(py, id, move |sample| sample.field(&name))?.as_ref())
    }

    fn jpeg<'py>(&self, id: u64, level: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyBytes>> {
        let (py, level) = (level.py(), self.resolve(level)?.into());
        Ok(PyBytes::new(py, &self.read_one(py, id, move |sample| sample.jpeg(level))?))
    }

    #[pyo3(signature = (id, level, midpoint))]
    fn image<'py>(
        &self,
        id: u64,
        level: &Bound<'py, PyAny>,
        midpoint: Option<bool>,
    ) -> PyResult<Bound<'py, PyArray3<u8>>> {
        let (py, level) = (level.py(), self.resolve(level)?.into());
        let options = DecodeOptions::default().with(DecodeOptions::midpoint, midpoint);
        let image = self.read_one(py, id, move |sample| sample.image_with(level, options))?;
        let shape = [image.height as usize, image.width as usize, 3];
        PyArray1::from_vec(py, image.pixels).reshape(shape)
    }

    fn keys(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        self.read_all(py, |sample| sample.key().map(String::from))
    }

    fn labels<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<i64>>> {
        Ok(PyArray1::from_vec(py, self.read_all(py, |sample| Ok(sample.label().unwrap_or(-1)))?))
    }

    fn optional_labels(&self, py: Python<'_>) -> PyResult<Vec<Option<i64>>> {
        self.read_all(py, |sample| Ok(sample.label()))
    }

    fn sizes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<i64>>> {
        let dataset = self.0.clone();
        let sizes = interruptible(py, move || dataset.sizes())?.or_raise()?;
        let sides = sizes.iter().flat_map(|&(width, height)| [width, height].map(i64::from));
        PyArray1::from_iter(py, sides).reshape([sizes.len(), 2])
    }

    /// The bytes that all samples' values of each field take together.
    fn field_bytes(&self) -> Vec<u64> {
        let manifest = self.0.manifest();
        let total = |field: &Field| {
            let ranges = manifest.records().iter().map(|r| r.section_range(field.section()));
            ranges.map(|range| range.end - range.start).sum()
        };
        manifest.fields().iter().map(total).collect()
    }

    /// The field's type, and every sample's value.
    fn column<'py>(
        &self,
        py: Python<'py>,
        name: String,
    ) -> PyResult<(String, Vec<Bound<'py, PyAny>>)> {
        let (dataset, kind) = (self.0.clone(), self.0.manifest().field(&name).or_raise()?.kind());
        let column = interruptible(py, move || dataset.column(&name))?.or_raise()?;
        let values = column.into_iter().map(|value| values::to_python(py, value.as_ref()));
        Ok((kind.to_string(), values.collect::<PyResult<_>>()?))
    }

    fn ids<'py>(&self, py: Python<'py>, keys: Vec<String>) -> PyResult<Bound<'py, PyArray1<i64>>> {
        let dataset = self.0.clone();
        Ok(id_array(py, interruptible(py, move || dataset.ids(&keys))?.or_raise()?))
    }

    fn source_order<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<i64>>> {
        let dataset = self.0.clone();
        Ok(id_array(py, interruptible(py, move || dataset.source_order())?.or_raise()?))
    }
}

impl Dataset {
    fn read_one<T: Send + 'static>(
        &self,
        py: Python<'_>,
        id: u64,
        read: impl FnOnce(Sample<'_>) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let dataset = self.0.clone();
        let work = move || dataset.with_sample(id, read);
        // Only a store that waits is worth another thread.
        if self.0.reads_wait() {
            return read_thread::run(py, work)?.or_raise();
        }
        let value = py.detach(work);
        warnings::flush(py)?;
        value.or_raise()
    }

    fn read_all<T: Send + 'static>(
        &self,
        py: Python<'_>,
        read: fn(Sample<'_>) -> Result<T>,
    ) -> PyResult<Vec<T>> {
        let dataset = self.0.clone();
        let work = move || {
            let mut values = Vec::new();
            dataset.for_each_sample(|sample| read(sample).map(|value| values.push(value)))?;
            Ok::<_, Error>(values)
        };
        interruptible(py, work)?.or_raise()
    }
}

/// Ids are signed in Python, because torch cannot index with unsigned integers.
fn id_array(py: Python<'_>, ids: Vec<u64>) -> Bound<'_, PyArray1<i64>> {
    PyArray1::from_vec(py, ids.into_iter().map(u64::cast_signed).collect())
}
