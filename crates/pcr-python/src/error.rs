//! Which Python exception each error becomes.

use std::io::{self, ErrorKind};

use pcr_format::Error as FormatError;
use pcr_loader::Error as LoaderError;
use pcr_pack::Error as PackerError;
use pcr_store::Error as StoreError;
use pyo3::exceptions::{
    PyConnectionAbortedError, PyConnectionError, PyFileExistsError, PyFileNotFoundError,
    PyMemoryError, PyOSError, PyPermissionError, PyRuntimeError, PyTimeoutError, PyValueError,
};
use pyo3::prelude::*;

use crate::pack::rejections;

pyo3::import_exception!(pcrecords._errors, DatasetError);
pyo3::import_exception!(pcrecords._errors, PackError);

/// Turns the error of a result into an exception.
pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for Result<T, FormatError> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(from_format)
    }
}

impl<T> OrRaise<T> for Result<T, LoaderError> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(from_loader)
    }
}

impl<T> OrRaise<T> for Result<T, PackerError> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| {
            let message = error.to_string();
            match error {
                PackerError::Format(error) => from_format(error),
                PackerError::Store(error) => from_store(error),
                PackerError::Io { cause, .. } => from_io(&cause, message),
                PackerError::Occupied { .. } => PyFileExistsError::new_err(message),
                PackerError::Misuse(_) => PyValueError::new_err(message),
                PackerError::Rejected { rejected, .. } => {
                    PackError::new_err((message, rejections(&rejected)))
                }
                _ => PackError::new_err(message),
            }
        })
    }
}

fn from_loader(error: LoaderError) -> PyErr {
    let message = error.to_string();
    match error {
        LoaderError::Format(error) => from_format(error),
        LoaderError::Store(error) => from_store(error),
        LoaderError::Annotation { .. } => DatasetError::new_err(message),
        LoaderError::Decode { .. } => DatasetError::new_err(message),
        LoaderError::Sample { id, key, cause } => {
            sample_error(message, id, key, from_loader(*cause))
        }
        LoaderError::Option { .. } | LoaderError::State(_) => PyValueError::new_err(message),
        LoaderError::Agreement(cause) => match cause.downcast() {
            Ok(exception) => *exception,
            Err(_) => PyRuntimeError::new_err(message),
        },
        LoaderError::Memory { .. } => PyMemoryError::new_err(message),
        _ => PyRuntimeError::new_err(message),
    }
}

/// `_errors.py` chooses the subclass of `SampleError` by its cause.
fn sample_error(message: String, id: u64, key: Option<String>, cause: PyErr) -> PyErr {
    Python::attach(|py| {
        let arguments = (message, id, key, cause.into_value(py));
        let made =
            py.import("pcrecords._errors").and_then(|m| m.call_method1("sample_error", arguments));
        made.map_or_else(|failure| failure, PyErr::from_value)
    })
}

fn from_store(error: StoreError) -> PyErr {
    let message = error.to_string();
    match error {
        StoreError::Format(error) => from_format(error),
        StoreError::Changed { .. } => DatasetError::new_err(message),
        StoreError::Option(_) => PyValueError::new_err(message),
        StoreError::Cache { cause, .. } => from_io(&cause, message),
        error => match error.kind() {
            ErrorKind::PermissionDenied => PyPermissionError::new_err(message),
            ErrorKind::TimedOut => PyTimeoutError::new_err(message),
            ErrorKind::NotFound => PyFileNotFoundError::new_err(message),
            ErrorKind::NotConnected => PyConnectionError::new_err(message),
            ErrorKind::ConnectionAborted => PyConnectionAbortedError::new_err(message),
            _ => PyOSError::new_err(message),
        },
    }
}

fn from_format(error: FormatError) -> PyErr {
    let message = error.to_string();
    match error {
        FormatError::Io { cause, .. } => from_io(&cause, message),
        FormatError::NotADataset { .. } => PyFileNotFoundError::new_err(message),
        FormatError::Misuse(_) => PyValueError::new_err(message),
        _ => DatasetError::new_err(message),
    }
}

/// Keeps the subclass of `OSError`, with a message that names the file.
fn from_io(cause: &io::Error, message: String) -> PyErr {
    match cause.raw_os_error() {
        Some(errno) if cfg!(unix) => PyOSError::new_err((errno, message)),
        _ => io::Error::new(cause.kind(), message).into(),
    }
}
