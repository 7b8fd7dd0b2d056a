//! A lasting thread for each Python thread's reads of slow storage, so that Ctrl-C can end them.
//!
//! A thread for each read would cost more than a read of a cache or a fast network does.

use std::cell::Cell;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::signals::{SIGNAL_INTERVAL, attend};
use crate::warnings;

type Task = Box<dyn FnOnce() + Send>;

thread_local! {
    /// Empty while a read is under way, and after one that was interrupted.
    static IDLE: Cell<Option<ReadThread>> = const { Cell::new(None) };
}

/// Dropping it lets its thread end.
struct ReadThread {
    tasks: Option<Sender<Task>>,
    process: u32,
}

impl ReadThread {
    fn start() -> std::io::Result<Self> {
        let (tasks, queue) = channel::<Task>();
        let work = move || queue.into_iter().for_each(|task| task());
        std::thread::Builder::new().name("pcr-call".into()).spawn(work)?;
        Ok(Self { tasks: Some(tasks), process: std::process::id() })
    }

    fn has_forked(&self) -> bool {
        self.process != std::process::id()
    }
}

impl Drop for ReadThread {
    /// A forked child must not touch the queue, whose lock the parent's thread may have held.
    fn drop(&mut self) {
        if self.has_forked() {
            std::mem::forget(self.tasks.take());
        }
    }
}

/// Runs `work` on the calling thread's read thread. If a signal handler raises, it finishes unheard.
pub fn run<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> T + Send + 'static,
) -> PyResult<T> {
    let idle = IDLE.take().filter(|thread| !thread.has_forked());
    let thread = idle.map_or_else(ReadThread::start, Ok)?;
    let (sender, mut receiver) = channel();
    let task: Task = Box::new(move || _ = sender.send(work()));
    // If this fails, the task is dropped and the wait below ends at once.
    let _ = thread.tasks.as_ref().map(|tasks| tasks.send(task).is_ok());
    loop {
        let receiver = &mut receiver;
        match py.detach(move || receiver.recv_timeout(SIGNAL_INTERVAL)) {
            Ok(value) => {
                IDLE.set(Some(thread));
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
