//! Measuring and removing the files of a cache folder.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// Files take whole blocks on disk, and a folder takes one.
pub(super) const BLOCK: u64 = 4096;

pub(super) fn open(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}

pub(super) fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}

/// The space that a file of this length takes.
pub(super) fn disk_size(len: u64) -> u64 {
    len.max(1).next_multiple_of(BLOCK)
}

/// The space that a file or a folder takes. `proceed` is called for each file, and may stop it.
pub(super) fn size_of_tree(path: &Path, proceed: &dyn Fn() -> io::Result<()>) -> io::Result<u64> {
    proceed()?;
    let measure = || {
        let found = path.symlink_metadata()?;
        if !found.is_dir() {
            return Ok(disk_size(found.len()));
        }
        list(path)?.iter().try_fold(BLOCK, |sum, path| Ok(sum + size_of_tree(path, proceed)?))
    };
    zero_if_gone(measure())
}

/// Removes a file or a folder, and returns the space that it took.
pub(super) fn remove(path: &Path) -> io::Result<u64> {
    let size = size_of_tree(path, &|| Ok(()))?;
    let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    zero_if_gone(removed.map(|()| size))
}

/// Lock files come and go while a folder is measured.
fn zero_if_gone(size: io::Result<u64>) -> io::Result<u64> {
    match size {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(0),
        size => size,
    }
}

/// How far a file's date is from now. A date in the future counts too, since clocks get set back.
pub(super) fn age(date: SystemTime) -> Duration {
    date.elapsed().unwrap_or_else(|ahead| ahead.duration())
}

#[cfg(unix)]
pub(super) fn free_space(folder: &Path) -> io::Result<u64> {
    let found = rustix::fs::statvfs(folder)?;
    Ok(found.f_bavail.saturating_mul(found.f_frsize).min(1 << 62))
}

#[cfg(not(unix))]
pub(super) fn free_space(_: &Path) -> io::Result<u64> {
    Err(io::Error::new(ErrorKind::Unsupported, "on this system a cache needs a stated size"))
}
