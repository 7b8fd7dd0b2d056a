//! The file system, behind a trait so that tests can make it fail.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use pcr_store::lock::{Lock, try_lock};

use crate::error::{Context, Error, Result};

/// The steps that change a dataset's folder. Tests fail each in turn.
pub(crate) trait Disk: Send + Sync {
    /// Called before each step.
    fn step(&self) -> io::Result<()> {
        Ok(())
    }

    /// Opens a file for appending, and makes it if need be.
    fn create(&self, path: &Path) -> io::Result<File> {
        self.step().and_then(|()| File::options().append(true).create(true).open(path))
    }

    fn sync(&self, file: &File) -> io::Result<()> {
        self.step().and_then(|()| file.sync_all())
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.step().and_then(|()| fs::rename(from, to))
    }

    fn link(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::hard_link(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }

    fn try_lock(&self, file: &File) -> io::Result<Lock> {
        try_lock(file)
    }
}

pub(crate) struct RealDisk;

impl Disk for RealDisk {}

/// A file whose every write is a step.
pub(crate) struct DiskFile<'a>(pub &'a dyn Disk, pub &'a File);

impl Write for DiskFile<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.step().and_then(|()| self.1.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) fn list(folder: &Path) -> Result<Vec<String>> {
    let name = |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into());
    fs::read_dir(folder).and_then(|entries| entries.map(name).collect()).cannot("list", folder)
}

/// The system drops the lock when its process ends, so a killed run never blocks the next.
pub(crate) fn lock(disk: &dyn Disk, folder: &Path, name: &str) -> Result<File> {
    let path = folder.join(name);
    let file = File::options().append(true).create(true).open(&path).cannot("write in", folder)?;
    match disk.try_lock(&file).cannot("lock", &path)? {
        Lock::Taken if is_still_at(&file, &path) => Ok(file),
        // Lustre and NFS are often mounted without locks. A second run is then found out at the commit.
        Lock::Unsupported => Ok(file),
        Lock::Taken | Lock::Busy => Err(Error::Occupied {
            path: folder.into(),
            cause: "another run is writing there; wait for it, or choose another folder",
        }),
    }
}

/// The last holder unlinks the lock file, perhaps between our opening it and locking it.
#[cfg(unix)]
fn is_still_at(file: &File, path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    matches!((file.metadata(), fs::metadata(path)), (Ok(held), Ok(named)) if held.ino() == named.ino())
}

#[cfg(not(unix))]
fn is_still_at(_: &File, path: &Path) -> bool {
    path.exists()
}
