//! Asking the system what it holds of a file, and telling it what to read.
//!
//! All of this is advice. Where the system cannot follow it, reads are slower and no less right.

use std::fs::File;
use std::io;
use std::ops::Range;

/// Linux reads no more for one piece of advice than its read-ahead size, which is this by default.
const MAX_ADVICE_BYTES: u64 = 128 << 10;

/// Stops the system from reading past what is asked for: next to a piece lie other samples' pieces.
pub(super) fn turn_off_read_ahead(file: &File) {
    let _ = system::turn_off_read_ahead(file);
}

/// Starts to read `range` into the page cache, without waiting for it.
pub(super) fn start_reading(file: &File, range: Range<u64>) {
    for start in range.clone().step_by(MAX_ADVICE_BYTES as usize) {
        let _ = system::start_reading(file, start, MAX_ADVICE_BYTES.min(range.end - start));
    }
}

/// Fills `buffer` from `offset` if that needs no wait for the disk, and returns whether it did.
///
/// It fails where the system or the file system cannot tell.
pub(super) fn read_if_cached(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<bool> {
    let len = buffer.len();
    match system::read_without_waiting(file, buffer, offset) {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(false),
        result => Ok(result? == len),
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::fs::File;
    use std::io::{IoSliceMut, Result};

    use rustix::fs::{Advice, fadvise};
    use rustix::io::{ReadWriteFlags, preadv2};

    pub fn turn_off_read_ahead(file: &File) -> Result<()> {
        Ok(fadvise(file, 0, None, Advice::Random)?)
    }

    pub fn start_reading(file: &File, offset: u64, len: u64) -> Result<()> {
        Ok(fadvise(file, offset, len.try_into().ok(), Advice::WillNeed)?)
    }

    pub fn read_without_waiting(file: &File, buffer: &mut [u8], offset: u64) -> Result<usize> {
        Ok(preadv2(file, &mut [IoSliceMut::new(buffer)], offset, ReadWriteFlags::NOWAIT)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::fs::File;
    use std::io::{ErrorKind, Result};

    pub fn turn_off_read_ahead(_: &File) -> Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    #[cfg(target_os = "macos")]
    pub fn start_reading(file: &File, offset: u64, len: u64) -> Result<()> {
        Ok(rustix::fs::fcntl_rdadvise(file, offset, len)?)
    }

    #[cfg(not(target_os = "macos"))]
    pub fn start_reading(_: &File, _: u64, _: u64) -> Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    pub fn read_without_waiting(_: &File, _: &mut [u8], _: u64) -> Result<usize> {
        Err(ErrorKind::Unsupported.into())
    }
}
