//! The iterator over one epoch.

use std::task::Poll;

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::batch;
use crate::error::OrRaise;
use crate::exchange::Exchange;
use crate::signals::{SIGNAL_INTERVAL, attend};

#[pyclass(module = "pcrecords._native")]
pub struct Epoch {
    inner: Option<pcr_loader::Epoch>,
    /// The attributes and length of a batch that has not reached the caller yet.
    held: Option<(Py<PyDict>, usize)>,
}

impl From<pcr_loader::Epoch> for Epoch {
    fn from(epoch: pcr_loader::Epoch) -> Self {
        Self { inner: Some(epoch), held: None }
    }
}

impl Epoch {
    fn deliver<'py>(&mut self, convert: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let (py, Some(epoch)) = (convert.py(), &mut self.inner) else { return Ok(None) };
        loop {
            attend(py)?;
            if let Some((attributes, images)) = &self.held {
                let item = convert.call1((attributes,))?;
                py.check_signals()?;
                epoch.count_delivery(*images);
                self.held = None;
                return Ok(Some(item));
            }
            if let Poll::Ready(next) = py.detach(|| epoch.next_uncounted(SIGNAL_INTERVAL)) {
                let Some(batch) = next.transpose().or_raise()? else { return Ok(None) };
                let images = batch.len();
                let attributes =
                    batch::into_attributes(py, batch).inspect_err(|_| epoch.count_failure());
                match attributes {
                    Ok(attributes) => self.held = Some((attributes.unbind(), images)),
                    Err(error) => {
                        self.close(py);
                        return Err(error);
                    }
                }
            }
        }
    }
}

#[pymethods]
impl Epoch {
    /// What `convert` makes of the next batch's attributes. The step is counted last of all, so that
    /// neither a signal nor an error in `convert` loses the batch.
    fn next_batch<'py>(
        &mut self,
        convert: &Bound<'py, PyAny>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let item = self.deliver(convert);
        // Ctrl-C is no error: like `break`, it leaves the epoch.
        if let (Err(error), Some(epoch)) = (&item, &self.inner)
            && error.is_instance_of::<PyException>(convert.py())
        {
            epoch.count_failure();
        }
        item
    }

    fn exchange(&self) -> Option<Exchange> {
        self.inner.as_ref()?.exchange().map(Exchange)
    }

    fn remaining(&self) -> u64 {
        self.inner.as_ref().map_or(0, pcr_loader::Epoch::remaining).max(self.held.is_some().into())
    }

    fn close(&mut self, py: Python<'_>) {
        self.held = None;
        let epoch = self.inner.take();
        py.detach(|| drop(epoch));
    }
}

impl Drop for Epoch {
    /// Other Python threads go on while this waits for the epoch's threads to end.
    fn drop(&mut self) {
        Python::try_attach(|py| self.close(py));
    }
}
