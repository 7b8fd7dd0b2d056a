//! The folder that a dataset is written in.
//!
//! Each file is written under a temporary name, synced, and renamed. The manifest comes last, so at any
//! moment the folder holds the old dataset, or none, or the whole new one. Records are named by content,
//! so new ones never disturb the old. Every step that can fail goes through [`Disk`].

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use pcr_format::{MANIFEST_NAME, Manifest, Record, RecordWriter};

use crate::error::Context;
use crate::{Error, Result};

const LOCK_NAME: &str = ".pcr-lock";
const TEMPORARY_NAME: &str = ".pcr-partial";

/// The steps that change a dataset's folder. Tests fail each in turn.
pub(crate) trait Disk: Sync {
    fn create(&self, path: &Path) -> io::Result<File> {
        File::create(path)
    }

    fn write(&self, mut file: &File, bytes: &[u8]) -> io::Result<usize> {
        file.write(bytes)
    }

    fn sync(&self, file: &File) -> io::Result<()> {
        file.sync_all()
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }
}

pub(crate) struct RealDisk;

impl Disk for RealDisk {}

struct DiskFile<'a>(&'a dyn Disk, File);

impl Write for DiskFile<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(&self.1, bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Whether a folder holds a dataset, or one being written.
pub(crate) fn is_dataset_folder(path: &Path) -> bool {
    [MANIFEST_NAME, LOCK_NAME].iter().any(|name| path.join(name).exists())
}

/// A locked folder. Dropping it before [`commit`](Self::commit) takes back all that was written.
pub(crate) struct Output<'a> {
    disk: &'a dyn Disk,
    folder: PathBuf,
    made_folder: bool,
    new_records: Vec<PathBuf>,
    _lock: File,
}

impl<'a> Output<'a> {
    pub fn claim(disk: &'a dyn Disk, folder: &Path, overwrite: bool) -> Result<Self> {
        let made_folder = !folder.exists();
        fs::create_dir_all(folder).cannot("create the folder", folder)?;
        // Asked before the lock is made, so that a folder of other files is never touched.
        check_free(folder, overwrite)?;
        let _lock = lock(folder)?;
        let output = Self { disk, folder: folder.into(), made_folder, new_records: vec![], _lock };
        check_free(folder, overwrite)?;
        Ok(output)
    }

    pub fn add_record(&mut self, writer: &mut RecordWriter) -> Result<Record> {
        let record = self.write_temporary(|file| writer.finish(file))?;
        let path = self.folder.join(record.name());
        if !path.exists() {
            self.new_records.push(path.clone());
        }
        self.disk.rename(&self.folder.join(TEMPORARY_NAME), &path).cannot("write", &path)?;
        Ok(record)
    }

    /// Makes `manifest` the folder's dataset, and removes the records that it does not name.
    pub fn commit(mut self, manifest: &Manifest) -> Result<()> {
        self.write_temporary(|file| file.write_all(&manifest.to_bytes()))?;
        // The records' names must be on the disk before a manifest points to them.
        self.sync_folder()?;
        let path = self.folder.join(MANIFEST_NAME);
        self.disk.rename(&self.folder.join(TEMPORARY_NAME), &path).cannot("write", &path)?;
        self.new_records.clear();
        self.sync_folder()?;

        let named: HashSet<_> = manifest.records().iter().map(Record::name).collect();
        for name in list(&self.folder)? {
            if is_record_name(&name) && !named.contains(name.as_str()) {
                // The dataset is whole either way, and the next run tries again.
                let _ = fs::remove_file(self.folder.join(name));
            }
        }
        Ok(())
    }

    fn write_temporary<T>(&self, fill: impl FnOnce(&mut DiskFile) -> io::Result<T>) -> Result<T> {
        let write = || {
            let mut file =
                DiskFile(self.disk, self.disk.create(&self.folder.join(TEMPORARY_NAME))?);
            let filled = fill(&mut file)?;
            self.disk.sync(&file.1)?;
            Ok(filled)
        };
        write().cannot("write in", &self.folder)
    }

    fn sync_folder(&self) -> Result<()> {
        use io::ErrorKind::{InvalidInput, Unsupported};
        if cfg!(not(unix)) {
            return Ok(());
        }
        match File::open(&self.folder).and_then(|folder| self.disk.sync(&folder)) {
            // Some network file systems cannot sync a folder.
            Err(cause) if matches!(cause.kind(), InvalidInput | Unsupported) => Ok(()),
            result => result.cannot("sync", &self.folder),
        }
    }
}

impl Drop for Output<'_> {
    fn drop(&mut self) {
        // What cannot be removed is harmless, since no manifest names it.
        let own = [TEMPORARY_NAME, LOCK_NAME].map(|name| self.folder.join(name));
        for path in self.new_records.iter().chain(&own) {
            let _ = fs::remove_file(path);
        }
        if self.made_folder {
            // This succeeds only if it is empty.
            let _ = fs::remove_dir(&self.folder);
        }
    }
}

/// A folder is free if it holds only what an interrupted run leaves, or a dataset that may be replaced.
fn check_free(folder: &Path, overwrite: bool) -> Result<()> {
    let names = list(folder)?;
    let is_harmless = |n: &String| n.starts_with('.') || n == "lost+found" || is_record_name(n);
    let cause = match names.iter().any(|name| name == MANIFEST_NAME) {
        true if overwrite => return Ok(()),
        true => "a dataset is already there; choose another folder, or pass --overwrite",
        false if names.iter().all(is_harmless) => return Ok(()),
        false => "this folder holds other files; choose a new or empty one",
    };
    Err(Error::Occupied { path: folder.into(), cause })
}

/// The system drops the lock when its process ends, so a killed run never blocks the next.
fn lock(folder: &Path) -> Result<File> {
    let path = folder.join(LOCK_NAME);
    let file = File::options().append(true).create(true).open(&path).cannot("write in", folder)?;
    match file.try_lock() {
        Ok(()) if is_still_at(&file, &path) => Ok(file),
        // Lustre is often mounted without locks, and packing there must still work.
        Err(TryLockError::Error(cause)) if cause.kind() == io::ErrorKind::Unsupported => Ok(file),
        Err(TryLockError::Error(cause)) => Err(cause).cannot("lock", &path),
        Ok(()) | Err(TryLockError::WouldBlock) => Err(Error::Occupied {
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

fn list(folder: &Path) -> Result<Vec<String>> {
    let name = |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into());
    fs::read_dir(folder).and_then(|entries| entries.map(name).collect()).cannot("list", folder)
}

fn is_record_name(name: &str) -> bool {
    name.strip_suffix(".rec")
        .is_some_and(|stem| stem.len() == 32 && stem.bytes().all(|byte| byte.is_ascii_hexdigit()))
}
