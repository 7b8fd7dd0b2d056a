use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::error::{Error, Result};

const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Tells reads in progress that their bytes are no longer wanted.
#[derive(Debug, Default)]
pub struct Cancel(AtomicBool);

impl Cancel {
    /// Asks the reads that were given this value to stop.
    pub fn set(&self) {
        self.0.store(true, Relaxed);
    }

    /// Fails once [`set`](Self::set) has been called.
    pub fn check(&self) -> Result<()> {
        if self.0.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Waits for `deadline`, unless cancelled first.
    #[doc(hidden)]
    pub fn sleep_until(&self, deadline: Instant) -> Result<()> {
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            self.check()?;
            std::thread::sleep(left.min(POLL_INTERVAL));
        }
        Ok(())
    }
}
