//! Reading a dictionary of options, with errors that name the option.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fmt::Display;
use std::str::FromStr;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMapping, PyString};

/// A missing option and `None` both mean the default.
pub struct Options<'py> {
    given: Bound<'py, PyDict>,
    asked_for: RefCell<HashSet<String>>,
}

impl<'py> FromPyObject<'_, 'py> for Options<'py> {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(Self { given: value.cast::<PyDict>()?.to_owned(), asked_for: RefCell::default() })
    }
}

impl<'py> Options<'py> {
    /// Refuses any option that has not been asked for, which would otherwise be silently ignored.
    pub fn refuse_unknown(&self) -> PyResult<()> {
        for name in self.given.keys() {
            if !self.asked_for.borrow().contains(&name.to_string()) {
                return Err(PyTypeError::new_err(format!("unknown option {name:?}")));
            }
        }
        Ok(())
    }

    pub fn get<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<Option<T>> {
        self.asked_for.borrow_mut().insert(name.into());
        let value = self.given.get_item(name)?.filter(|value| !value.is_none());
        value.map(|value| convert(name, &value)).transpose()
    }

    pub fn required<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<T> {
        self.get(name)?.ok_or_else(|| PyTypeError::new_err(format!("{name} cannot be None")))
    }

    /// A choice given by its name, or a level.
    pub fn parsed<T: FromStr<Err: Display>>(&self, name: &str) -> PyResult<Option<T>> {
        self.get(name)?.map(|value| parse(&value)).transpose()
    }

    /// A mapping of storage options, whose values may be numbers or booleans.
    pub fn storage(&self, name: &str) -> PyResult<Option<pcr_store::Options>> {
        let Some(value) = self.get::<Bound<'_, PyMapping>>(name)? else { return Ok(None) };
        let pairs: Vec<(String, Bound<'_, PyAny>)> = convert(name, value.items()?.as_any())?;
        let given = pairs.into_iter().filter(|(_, value)| !value.is_none());
        Ok(Some(given.map(|(key, value)| (key, value.to_string())).collect()))
    }

    /// A number of bytes, or text such as `64MiB`, which may end in `suffix`.
    pub fn bytes(&self, name: &str, suffix: &str) -> PyResult<Option<u64>> {
        let Some(value) = self.get::<Bound<'_, PyAny>>(name)? else { return Ok(None) };
        let text = value.str()?.to_string();
        let bytes = pcr_cli::parse_bytes(text.strip_suffix(suffix).unwrap_or(&text));
        bytes.map(Some).map_err(|problem| invalid(name, problem))
    }
}

/// Passes a builder through one of its methods, if there is a value for it.
pub trait With: Sized {
    fn with<T>(self, method: impl FnOnce(Self, T) -> Self, value: Option<T>) -> Self {
        match value {
            Some(value) => method(self, value),
            None => self,
        }
    }
}

impl<B> With for B {}

pub fn convert<'py, T: FromPyObjectOwned<'py>>(
    name: &str,
    value: &Bound<'py, PyAny>,
) -> PyResult<T> {
    value.extract::<T>().map_err(|error| {
        let (py, error): (_, PyErr) = (value.py(), error.into());
        match error.is_instance_of::<PyTypeError>(py) {
            true => PyTypeError::new_err(format!("invalid {name}: {}", error.value(py))),
            false => invalid(name, format!("{value:?}: {}", error.value(py))),
        }
    })
}

pub fn parse<T: FromStr<Err: Display>>(value: &Bound<'_, PyAny>) -> PyResult<T> {
    // `str` of a string enum is the member's name, not its value.
    let text = value.cast::<PyString>().cloned().or_else(|_| value.str())?;
    text.to_cow()?.parse().map_err(|error: T::Err| PyValueError::new_err(error.to_string()))
}

pub fn invalid(name: &str, problem: impl Display) -> PyErr {
    PyValueError::new_err(format!("invalid {name}: {problem}"))
}
