//! Noticing a fork. The child has none of the parent's threads, and their locks may be held for good.

use crate::error::{Error, Result};

/// The process in which a value was made.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Process(u32);

impl Process {
    pub fn current() -> Self {
        Self(std::process::id())
    }

    pub fn has_forked(self) -> bool {
        self.0 != std::process::id()
    }

    pub fn check(self) -> Result<()> {
        if self.has_forked() { Err(Error::Forked) } else { Ok(()) }
    }
}
