//! The warning that says what a client is waiting for.

use std::fmt;
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// Shorter waits are everyday events on an object store.
const MIN_WAIT: Duration = Duration::from_secs(3);
const INTERVAL: Duration = Duration::from_secs(60);

/// Gives one warning a minute, however many requests are waiting.
pub(super) struct Notice {
    location: String,
    last: Mutex<Option<Instant>>,
}

impl Notice {
    pub fn new(location: &str) -> Self {
        Self { location: location.into(), last: Mutex::new(None) }
    }

    /// Warns of a wait that will have lasted `total` by the next try, if that is long.
    pub fn waiting(&self, total: Duration, why: fmt::Arguments<'_>) {
        let mut last = self.last.lock().expect("no holder panics");
        if total >= MIN_WAIT && last.is_none_or(|last| last.elapsed() >= INTERVAL) {
            *last = Some(Instant::now());
            drop(last);
            log::warn!("waiting for {}: {why}", self.location);
        }
    }
}

/// A time in whole seconds, such as `1m 30s`.
pub(super) fn rounded(time: Duration) -> impl fmt::Display {
    humantime::format_duration(Duration::from_secs(time.as_secs_f64().round() as u64))
}
