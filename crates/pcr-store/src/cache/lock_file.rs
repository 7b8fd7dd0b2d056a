//! A lock for file systems that have none: a file that only one process can create.
//!
//! The system does not release it when its holder dies. So the holder keeps the file's date fresh,
//! and others remove a file whose date has gone stale.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::files::age;

const STALE_AFTER: Duration = Duration::from_secs(10);
const REFRESH_INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct LockFile {
    path: PathBuf,
    file: File,
    refreshed: Cell<SystemTime>,
}

impl LockFile {
    /// Takes the lock if it is free or stale, without waiting.
    pub fn try_take(path: &Path) -> io::Result<Option<Self>> {
        if is_stale(path) {
            // All waiters see it go stale at once. Only one may remove it, or a slower one would
            // remove the lock that the first has just taken.
            let remover = path.with_extension("stale");
            match Self::create(&remover)? {
                Some(_only_remover) if is_stale(path) => _ = fs::remove_file(path),
                None if is_stale(&remover) => _ = fs::remove_file(&remover),
                _ => {}
            }
        }
        Self::create(path)
    }

    fn create(path: &Path) -> io::Result<Option<Self>> {
        let file = match File::create_new(path) {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => return Ok(None),
            created => created?,
        };
        // A file server dates a new file by its own clock, which may differ from this machine's.
        let now = SystemTime::now();
        let _ = file.set_modified(now);
        Ok(Some(Self { path: path.into(), file, refreshed: now.into() }))
    }

    /// Keeps the lock from going stale. Long work must call this often.
    pub fn refresh(&self) {
        if age(self.refreshed.get()) >= REFRESH_INTERVAL && !self.may_be_lost() {
            self.refreshed.set(SystemTime::now());
            let _ = self.file.set_modified(self.refreshed.get());
        }
    }

    /// Whether this process was paused for so long that another may have taken the lock.
    pub fn may_be_lost(&self) -> bool {
        age(self.refreshed.get()) >= STALE_AFTER - REFRESH_INTERVAL
    }
}

impl Drop for LockFile {
    fn drop(&mut self) {
        if !self.may_be_lost() {
            let _ = fs::remove_file(&self.path);
        }
    }
}

fn is_stale(path: &Path) -> bool {
    path.metadata().and_then(|found| found.modified()).is_ok_and(|date| age(date) > STALE_AFTER)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_holder_that_was_paused_loses_the_lock_and_leaves_the_new_one_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("used.lock");
        let take = || LockFile::try_take(&path).unwrap();
        let date_back = |lock: &LockFile, by| {
            lock.refreshed.set(SystemTime::now() - by);
            lock.file.set_modified(lock.refreshed.get()).unwrap();
        };
        let paused = take().unwrap();
        assert!(take().is_none());
        date_back(&paused, 2 * REFRESH_INTERVAL);
        paused.refresh();
        assert!(age(path.metadata().unwrap().modified().unwrap()) < 2 * REFRESH_INTERVAL);

        date_back(&paused, 2 * STALE_AFTER);
        let next = take().unwrap();
        paused.refresh();
        assert!(paused.may_be_lost() && !next.may_be_lost());
        drop(paused);
        assert!(take().is_none());
        drop(next);
        assert!(take().is_some());
    }
}
