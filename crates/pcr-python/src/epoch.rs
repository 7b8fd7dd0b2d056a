//! The iterator over one epoch.

use std::task::Poll;

use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::batch;
use crate::error::OrRaise;
use crate::exchange::Exchange;
use crate::signals::SIGNAL_INTERVAL;

#[pyclass(module = "pcrecords._native")]
pub struct Epoch(Option<pcr_loader::Epoch>);

impl From<pcr_loader::Epoch> for Epoch {
    fn from(epoch: pcr_loader::Epoch) -> Self {
        Self(Some(epoch))
    }
}

#[pymethods]
impl Epoch {
    /// An interrupted wait loses no batch.
    fn next_batch<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyDict>>> {
        let Some(epoch) = &mut self.0 else { return Ok(None) };
        loop {
            py.check_signals()?;
            if let Poll::Ready(next) = py.detach(|| epoch.next_timeout(SIGNAL_INTERVAL)) {
                return next.map(|batch| batch::into_fields(py, batch.or_raise()?)).transpose();
            }
        }
    }

    fn exchange(&self) -> Option<Exchange> {
        self.0.as_ref()?.exchange().map(Exchange)
    }

    fn remaining(&self) -> u64 {
        self.0.as_ref().map_or(0, pcr_loader::Epoch::remaining)
    }

    fn close(&mut self, py: Python<'_>) {
        let epoch = self.0.take();
        py.detach(|| drop(epoch));
    }
}

impl Drop for Epoch {
    /// Other Python threads go on while this waits for the epoch's threads to end.
    fn drop(&mut self) {
        Python::try_attach(|py| self.close(py));
    }
}
