//! Shows the warnings that the libraries send through `log`.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use log::{Level, LevelFilter, Log, Metadata, Record};

use crate::terminal::note;

/// The number of commands that are running in this process.
static RUNNING: AtomicUsize = AtomicUsize::new(0);

/// Runs `command` with warnings going to standard error.
///
/// A process has one logger. If the host has set its own, that one gets the warnings, and may pass
/// them to [`show_if_running`].
pub fn shown_during<T>(command: impl FnOnce() -> T) -> T {
    if log::set_logger(&Logger).is_ok() {
        log::set_max_level(LevelFilter::Warn);
    }
    RUNNING.fetch_add(1, Relaxed);
    let result = command();
    RUNNING.fetch_sub(1, Relaxed);
    result
}

/// Prints one of PCR's warnings if a command is running, and returns whether it did.
pub fn show_if_running(record: &Record<'_>) -> bool {
    let is_shown = Logger.enabled(record.metadata());
    if is_shown {
        note(format_args!("warning: {}", record.args()));
    }
    is_shown
}

struct Logger;

impl Log for Logger {
    /// Other crates' messages are left out, since they may hold a URL with its token.
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        RUNNING.load(Relaxed) > 0
            && metadata.level() <= Level::Warn
            && metadata.target().starts_with("pcr")
    }

    fn log(&self, record: &Record<'_>) {
        show_if_running(record);
    }

    fn flush(&self) {}
}
