//! The files and folders of sources.

use std::ffi::OsString;
use std::path::Path;
use std::{fs, io};

pub(crate) use std::fs::File;

pub(crate) fn is_file(path: &Path) -> bool {
    path.is_file()
}

pub(crate) fn is_dir(path: &Path) -> bool {
    path.is_dir()
}

/// The names in a folder, in any order.
pub(crate) fn names(folder: &Path) -> io::Result<Vec<OsString>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect()
}

/// How many files to read at once. `None` is one for each core.
pub(crate) fn concurrency(_: &Path) -> Option<std::num::NonZero<usize>> {
    None
}
