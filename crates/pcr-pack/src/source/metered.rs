//! Limits on what a source may make us read.

use std::cell::Cell;
use std::io::{self, Read};
use std::path::Path;

use crate::error::{Error, Result};

const FREE_BYTES: u64 = 1 << 30;
const MAX_RATIO: u64 = 100;

/// Fails once it has given `allowance` bytes, which its owner renews for each row or header. That bounds
/// what a parser that we did not write can gather.
pub(super) struct Metered<'a, R> {
    pub inner: R,
    pub allowance: &'a Cell<u64>,
    pub complaint: &'static str,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.inner.read(buffer)?;
        let left = self.allowance.get().checked_sub(len as u64);
        self.allowance.set(left.ok_or_else(|| malformed(self.complaint))?);
        Ok(len)
    }
}

/// What a compressed file may still expand to.
pub(super) struct Expansion(u64);

impl Expansion {
    pub fn of(file_len: u64) -> Self {
        Self(file_len.saturating_mul(MAX_RATIO).saturating_add(FREE_BYTES))
    }

    /// Call this with a declared size, before reading that much.
    pub fn charge(&mut self, bytes: u64, path: &Path) -> Result<()> {
        self.0 = self.0.checked_sub(bytes).ok_or_else(|| {
            let limit = format!("{MAX_RATIO} times its size plus 1 GiB");
            Error::in_source(
                path,
                format!("it expands past the limit of {limit}; if you trust it, unpack it first"),
            )
        })?;
        Ok(())
    }
}

pub(super) fn malformed(cause: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause)
}

/// Sorts a failed read into the system's fault and the file's.
pub(super) fn unreadable(path: &Path, cause: io::Error) -> Error {
    match cause.raw_os_error() {
        Some(_) => Error::Io { action: "read", path: path.into(), cause },
        None => {
            Error::in_source(path, format!("it is damaged or cut short ({cause}); copy it again"))
        }
    }
}
