//! The parcels of peer exchange, which Python carries between ranks.

use pyo3::prelude::*;

#[pyclass(frozen, module = "pcrecords._native")]
pub struct Exchange(pub pcr_loader::Exchange);

#[pymethods]
impl Exchange {
    fn steps_ahead(&self) -> usize {
        pcr_loader::Exchange::STEPS_AHEAD
    }

    /// The ranks that send to this one, and the parcel for each rank that it sends to.
    fn post(&self, py: Python<'_>, step: u64) -> (Vec<usize>, Vec<(usize, Vec<u8>)>) {
        let post = py.detach(|| self.0.post(step));
        (post.sources, post.parcels)
    }

    fn deliver(&self, step: u64, parcels: Vec<Vec<u8>>) {
        self.0.deliver(step, parcels);
    }
}
