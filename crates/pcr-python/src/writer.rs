//! Packing samples that Python hands over one at a time.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use numpy::{PyReadonlyArray3, PyUntypedArrayMethods};
use pcr_pack::PixelFormat;
use pcr_pack::source::{Data, Input, Label};
use pcr_store::Cancel;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::error::OrRaise;
use crate::options::{Options, convert};
use crate::pack::{packer, summarise};
use crate::signals::watch;
use crate::values;

/// The lock lets several Python threads add samples.
#[pyclass(frozen, module = "pcrecords._native")]
pub struct Writer(Mutex<Option<pcr_pack::Writer>>, Arc<Cancel>);

#[pymethods]
impl Writer {
    #[new]
    fn new(py: Python<'_>, output: PathBuf, options: Options<'_>) -> PyResult<Self> {
        let cancel = Arc::<Cancel>::default();
        let packer = packer(output, &options)?.cancel(cancel.clone());
        options.refuse_unknown()?;
        Ok(Self(Some(watch(py, &cancel, |_| packer.writer())?).into(), cancel))
    }

    fn add(
        &self,
        key: String,
        image: &Bound<'_, PyAny>,
        label: Option<&Bound<'_, PyAny>>,
        fields: Vec<(String, String, Bound<'_, PyAny>)>,
    ) -> PyResult<()> {
        let label = match label {
            None => Label::None,
            Some(name) if name.is_instance_of::<PyString>() => Label::Class(name.extract()?),
            Some(number) => Label::Integer(convert("label", number)?),
        };
        let mut input = Input::new(key, label, data(image)?);
        for (name, kind, value) in fields {
            input = input.field(name, values::from_python(&kind, &value)?);
        }
        let push = || self.with(|writer| writer.as_mut().map(|writer| writer.push(input)));
        image.py().detach(push).ok_or_else(closed)?.or_raise()
    }

    /// The width and height of an image file after its EXIF orientation, if it has a header.
    #[staticmethod]
    fn upright_size(image: &Bound<'_, PyAny>) -> PyResult<Option<(u32, u32)>> {
        let data = data(image)?;
        Ok(image.py().detach(|| pcr_pack::upright_size(&data)))
    }

    fn finish<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let writer = py.detach(|| self.with(Option::take)).ok_or_else(closed)?;
        summarise(py, &self.1, |watcher| writer.finish(watcher).map(|summary| vec![summary]))
    }

    fn abort(&self, py: Python<'_>) {
        py.detach(|| drop(self.with(Option::take)));
    }
}

impl Writer {
    fn with<T>(&self, work: impl FnOnce(&mut Option<pcr_pack::Writer>) -> T) -> T {
        work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// A file's bytes, a path, or contiguous pixels of one or three channels.
fn data(image: &Bound<'_, PyAny>) -> PyResult<Data> {
    if let Ok(bytes) = image.extract::<&[u8]>() {
        return Ok(Data::Bytes(bytes.into()));
    }
    if image.is_instance_of::<PyString>() {
        return Ok(Data::File(image.extract()?));
    }
    let pixels: PyReadonlyArray3<'_, u8> = image.extract()?;
    let side = |axis: usize| u32::try_from(pixels.shape()[axis]).unwrap_or(u32::MAX);
    let format = if side(2) == 1 { PixelFormat::Gray } else { PixelFormat::Rgb };
    Data::from_pixels(pixels.as_slice()?, side(1), side(0), format).or_raise()
}

fn closed() -> PyErr {
    PyValueError::new_err("this writer has been finished or aborted")
}
