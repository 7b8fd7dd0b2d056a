//! Waiting without the GIL, in a way that Ctrl-C can end.

use std::ops::ControlFlow;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use pcr_pack::Watcher;
use pcr_store::Cancel;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::error::OrRaise;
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

/// Runs a job that writes, on a thread of its own. If a signal handler raises, it sets `cancel` and
/// waits for the job to stop, so that the output is no longer claimed when the exception arrives.
pub fn watch<T: Send>(
    py: Python<'_>,
    cancel: &Cancel,
    job: impl FnOnce(&mut dyn Watcher) -> pcr_pack::Result<T> + Send,
) -> PyResult<T> {
    let mut interruption = None;
    let result = py.detach(|| {
        std::thread::scope(|scope| {
            let (running, ended) = channel::<()>();
            // A source may run Python code there, which expects a main thread's stack.
            let thread = std::thread::Builder::new().name("pcr-call".into()).stack_size(8 << 20);
            let thread = thread.spawn_scoped(scope, move || {
                let _running = running;
                job(&mut |_| cancel.check().map_or(ControlFlow::Break(()), ControlFlow::Continue))
            })?;
            while interruption.is_none()
                && ended.recv_timeout(SIGNAL_INTERVAL) == Err(RecvTimeoutError::Timeout)
            {
                interruption = Python::attach(attend).err().inspect(|_| cancel.set());
            }
            std::io::Result::Ok(
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            )
        })
    })?;
    interruption.or_else(|| attend(py).err()).map_or_else(|| result.or_raise(), Err)
}
