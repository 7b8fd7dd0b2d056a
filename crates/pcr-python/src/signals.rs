//! Waiting without the GIL, in a way that Ctrl-C can end.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::warnings;

/// How long a wait goes on before it looks for signals.
pub const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// Gives the libraries' pending warnings and runs signal handlers. Either may raise.
pub fn attend(py: Python<'_>) -> PyResult<()> {
    warnings::flush(py)?;
    py.check_signals()
}

/// Runs `work` on a thread of its own. If a signal handler raises, that thread finishes unheard.
pub fn interruptible<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> T + Send + 'static,
) -> PyResult<T> {
    let (sender, mut receiver) = channel();
    let thread = std::thread::Builder::new().name("pcr-call".into()).spawn(move || {
        let _ = sender.send(work());
    })?;
    loop {
        let receiver = &mut receiver;
        match py.detach(move || receiver.recv_timeout(SIGNAL_INTERVAL)) {
            Ok(value) => {
                let _ = thread.join();
                return warnings::flush(py).map(|()| value);
            }
            Err(RecvTimeoutError::Timeout) => attend(py)?,
            Err(RecvTimeoutError::Disconnected) => {
                let message = "a thread failed; this is a bug in PCR, please report it";
                return Err(PyRuntimeError::new_err(message));
            }
        }
    }
}
