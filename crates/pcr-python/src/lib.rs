//! `pcrecords._native`, which the Python source beside this crate turns into the public API.
//!
//! Defaults, documentation and conveniences belong there. `_native.pyi` describes what is here.

#![cfg(feature = "python")]

mod annotations;
mod batch;
mod blend;
mod copy;
mod dataset;
mod detection_steps;
mod edit;
mod epoch;
mod error;
mod exchange;
mod extract;
mod loader;
mod options;
mod pack;
mod pixels;
mod policy;
mod read_thread;
mod rows;
mod signals;
mod step_options;
mod steps;
mod transform;
mod values;
mod warnings;
mod writer;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        dataset::Dataset, epoch::Epoch, exchange::Exchange, loader::Loader, pack::pack,
        policy::Probe, policy::Tuner, transform::check_step, transform::output_sizes,
        writer::Writer,
    };

    #[pymodule_export]
    use crate::{blend::blend_classes, copy::copy, extract::extract};

    #[pymodule_export]
    use crate::edit::{edit, merge};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        crate::warnings::install(module)
    }

    #[pyfunction]
    fn default_threads() -> usize {
        pcr_loader::default_threads()
    }

    #[pyfunction]
    fn run_command(py: Python<'_>, args: Vec<OsString>) -> u8 {
        py.detach(|| pcr_cli::run(args))
    }
}
