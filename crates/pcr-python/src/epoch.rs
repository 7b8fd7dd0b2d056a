//! The iterator over one epoch.

use std::task::Poll;

use pcr_loader::Batch;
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
    /// The batch that is due, until it has reached the caller.
    held: Option<Attributes>,
    /// The batch after that, if the caller wants to see it early and it was ready.
    ahead: Option<Attributes>,
}

/// The attributes of a `pcrecords.Batch`, and its length.
struct Attributes(Py<PyDict>, usize);

impl From<pcr_loader::Epoch> for Epoch {
    fn from(epoch: pcr_loader::Epoch) -> Self {
        Self { inner: Some(epoch), held: None, ahead: None }
    }
}

impl Epoch {
    fn deliver<'py>(
        &mut self,
        convert: &Bound<'py, PyAny>,
        looks_ahead: bool,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let py = convert.py();
        loop {
            attend(py)?;
            let Some(epoch) = &mut self.inner else { return Ok(None) };
            if let Some(Attributes(attributes, images)) = &self.held {
                let item = convert.call1((attributes, self.ahead.as_ref().map(|next| &next.0)))?;
                py.check_signals()?;
                epoch.count_delivery(*images);
                self.held = None;
                return Ok(Some(item));
            }
            if let Poll::Ready(next) = py.detach(|| epoch.next_uncounted(SIGNAL_INTERVAL)) {
                let Some(batch) = next.transpose().or_raise()? else { return Ok(None) };
                let following = if looks_ahead { epoch.look_ahead() } else { None };
                if let Err(error) = self.hold(py, batch, following) {
                    self.inner.as_ref().inspect(|epoch| epoch.count_failure());
                    self.close(py);
                    return Err(error);
                }
            }
        }
    }

    /// With no `due` batch, the one that was seen early is due.
    fn hold(&mut self, py: Python<'_>, due: Option<Batch>, next: Option<Batch>) -> PyResult<()> {
        let attributes = |batch: Batch| {
            let images = batch.len();
            batch::into_attributes(py, batch).map(|dict| Attributes(dict.unbind(), images))
        };
        self.held = due.map(attributes).transpose()?.or(self.ahead.take());
        self.ahead = next.map(attributes).transpose()?;
        Ok(())
    }
}

#[pymethods]
impl Epoch {
    /// Takes the loader's upcoming epoch, unless it has or is closed. Gives that epoch, the first
    /// step, and whether that step has failed before.
    fn begin(&mut self, py: Python<'_>) -> Option<(u64, u64, bool)> {
        self.inner.as_mut().map(|epoch| py.detach(|| epoch.begin()))
    }

    /// What `convert(attributes, ahead)` makes of the next batch. The step is counted last of all,
    /// so that neither a signal nor an error in `convert` loses the batch.
    ///
    /// With `looks_ahead`, `ahead` has the attributes of the batch after it, if that is ready. The
    /// same object comes again in its turn, unless the level or size has changed by then.
    fn next_batch<'py>(
        &mut self,
        convert: &Bound<'py, PyAny>,
        looks_ahead: bool,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let item = self.deliver(convert, looks_ahead);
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
        (self.held, self.ahead) = (None, None);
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
