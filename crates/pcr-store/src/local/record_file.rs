//! Reading a range of a file, and naming what went wrong with a record's.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;

use bytes::Bytes;
use pcr_format::{Dataset, Manifest};

pub(crate) fn read_range(file: &File, range: Range<u64>) -> io::Result<Bytes> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    read_exact_at(file, &mut bytes, range.start)?;
    Ok(bytes.into())
}

/// Threads may share `file`, since this does not depend on its position.
#[cfg(unix)]
pub(super) fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(windows)]
pub(super) fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    let mut done = 0;
    while done < buffer.len() {
        let at = offset + done as u64;
        match std::os::windows::fs::FileExt::seek_read(file, &mut buffer[done..], at)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => done += count,
        }
    }
    Ok(())
}

/// The manifest that `folder` has now.
pub(super) fn current_manifest(folder: &Path) -> Option<Manifest> {
    Some(Dataset::open(folder).ok()?.manifest().clone())
}

/// A record that is gone or short is damage to the dataset. Anything else is the system's error.
pub(super) fn record_error(path: &Path, cause: io::Error) -> pcr_format::Error {
    let cause = match cause.kind() {
        io::ErrorKind::NotFound => "it is missing",
        io::ErrorKind::UnexpectedEof => "it became shorter while it was being read",
        _ => return pcr_format::Error::Io { path: path.into(), cause },
    };
    pcr_format::Error::Damaged { file: path.display().to_string(), cause: cause.into() }
}
