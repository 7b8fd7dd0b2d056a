//! Python's datasets as sources. `_sources.py` turns each into rows.

use std::collections::HashMap;
use std::iter;
use std::sync::{Arc, Mutex, PoisonError};

use pcr_pack::Error;
use pcr_pack::source::{Data, Row, Rows};
use pyo3::prelude::*;
use pyo3::types::PyIterator;

use crate::values;

/// The exception that a dataset raised while it was read, to be raised again by `pack`.
#[derive(Clone, Default)]
pub struct Raised(Arc<Mutex<Option<PyErr>>>);

impl Raised {
    pub fn take(&self) -> Option<PyErr> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    fn keep(&self, exception: PyErr) -> Error {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(exception);
        Error::Stopped
    }
}

/// `_sources.Rows`.
#[derive(FromPyObject)]
pub struct PythonRows {
    name: String,
    split: Option<String>,
    image_column: String,
    columns: Vec<String>,
    classes: HashMap<String, Vec<String>>,
    open: Py<PyAny>,
}

impl PythonRows {
    pub fn into_rows(self, raised: Raised) -> Rows {
        let Self { name, split, image_column, columns, classes, open } = self;
        let open = Arc::new(open);
        let open = move || -> Box<dyn Iterator<Item = _>> {
            let (open, raised, mut rows) = (open.clone(), raised.clone(), None::<Py<PyIterator>>);
            let mut next = move |py: Python<'_>| {
                let rows = match &rows {
                    Some(rows) => rows,
                    None => rows.insert(open.bind(py).call0()?.try_iter()?.unbind()),
                };
                rows.bind(py).clone().next().map(|item| row(&item?)).transpose()
            };
            Box::new(iter::from_fn(move || {
                Python::attach(&mut next).map_err(|exception| raised.keep(exception)).transpose()
            }))
        };
        Rows { name, split, image_column, columns, classes, open: Box::new(open) }
    }
}

fn row(item: &Bound<'_, PyAny>) -> PyResult<Row> {
    type Fields<'py> = Vec<(String, String, Bound<'py, PyAny>)>;
    let (name, image, typed): (Option<String>, Option<Bound<'_, PyAny>>, Fields<'_>) =
        item.extract()?;
    let data = image.map(|image| match image.extract::<&[u8]>() {
        Ok(bytes) => Ok(Data::Bytes(bytes.into())),
        Err(_) => image.extract().map(Data::File),
    });
    let field =
        |(name, kind, value): (String, String, _)| Ok((name, values::from_python(&kind, &value)?));
    Ok(Row {
        name,
        data: data.transpose()?,
        fields: typed.into_iter().map(field).collect::<PyResult<_>>()?,
    })
}
