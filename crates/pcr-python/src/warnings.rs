//! Passing what the Rust libraries warn of through `log` on to Python's `warnings`.
//!
//! Worker threads must never take the GIL: its holder may be waiting for them to end, and the
//! interpreter may be shutting down. So they only queue a warning, and a Python thread gives it the
//! next time that it is in this module.

use std::sync::LazyLock;

use crossbeam::queue::ArrayQueue;
use log::{Level, LevelFilter, Log, Metadata, Record};
use pyo3::prelude::*;

/// Further warnings are dropped until Python has taken some.
const MAX_PENDING: usize = 256;

static PENDING: LazyLock<ArrayQueue<String>> = LazyLock::new(|| ArrayQueue::new(MAX_PENDING));

struct Logger;

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.level() <= Level::Warn && metadata.target().starts_with("pcr")
    }

    fn log(&self, record: &Record<'_>) {
        if !pcr_cli::show_if_running(record) && self.enabled(record.metadata()) {
            let _ = PENDING.push(record.args().to_string());
        }
    }

    fn flush(&self) {}
}

/// Starts to collect warnings, and has the last ones given when Python exits.
pub fn install(module: &Bound<'_, PyModule>) -> PyResult<()> {
    if log::set_logger(&Logger).is_ok() {
        log::set_max_level(LevelFilter::Warn);
    }
    let flush = wrap_pyfunction!(flush, module)?;
    module.py().import("atexit")?.call_method1("register", (flush,)).map(drop)
}

/// Gives the pending warnings. It raises if a filter turns one into an error.
#[pyfunction]
pub fn flush(py: Python<'_>) -> PyResult<()> {
    while let Some(message) = PENDING.pop() {
        py.import("pcrecords._errors")?.call_method1("warn", (message,))?;
    }
    Ok(())
}
