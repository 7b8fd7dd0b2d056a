//! The file `used`, which holds the total size of a cache folder and is locked while it changes.
//!
//! The total is raised before a file is made, so a crash can only leave it too high. It is counted
//! again when the cache seems full.

use std::fs::File;
use std::io::{self, ErrorKind, Seek, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use super::files::{open, size_of_tree};
use super::lock_file::LockFile;
use crate::cancel::Cancel;
use crate::local::read_range;
use crate::lock::{Lock, try_lock};

const MIN_POLL: Duration = Duration::from_micros(200);
const MAX_POLL: Duration = Duration::from_millis(5);

/// The total, locked. Each holder opens the file anew, so that threads exclude each other too.
pub(super) struct Usage<'a> {
    root: &'a Path,
    file: File,
    /// Stands in for the file's own lock where the file system has none.
    lock_file: Option<LockFile>,
    cancel: &'a Cancel,
}

impl<'a> Usage<'a> {
    /// Waits for the lock. It fails with `TimedOut` after `timeout`, and at once when cancelled.
    pub fn lock(root: &'a Path, timeout: Duration, cancel: &'a Cancel) -> io::Result<Self> {
        let (file, start) = (open(&root.join("used"))?, Instant::now());
        loop {
            match try_lock(&file)? {
                Lock::Taken => return Ok(Self { root, file, lock_file: None, cancel }),
                Lock::Busy => {}
                Lock::Unsupported => {
                    if let lock_file @ Some(_) = LockFile::try_take(&root.join("used.lock"))? {
                        // NFS shows the last holder's writes only to a file opened after them.
                        let file = open(&root.join("used"))?;
                        return Ok(Self { root, file, lock_file, cancel });
                    }
                }
            }
            cancel.check().map_err(io::Error::other)?;
            if start.elapsed() >= timeout {
                return Err(io::Error::new(ErrorKind::TimedOut, "another process has it locked"));
            }
            std::thread::sleep((start.elapsed() / 8).clamp(MIN_POLL, MAX_POLL));
        }
    }

    /// The stored total, or a new count if that is missing or damaged.
    pub fn get(&self) -> io::Result<u64> {
        self.stored().map_or_else(|| self.count(), Ok)
    }

    /// The number is followed by its complement, which shows damage.
    fn stored(&self) -> Option<u64> {
        let bytes = read_range(&self.file, 0..16).ok()?;
        let word = |at: usize| bytes[at..at + 8].try_into().ok().map(u64::from_le_bytes);
        word(0).filter(|&used| word(8) == Some(!used) && used < 1 << 62)
    }

    pub fn set(&self, used: u64) -> io::Result<()> {
        (&self.file).rewind()?;
        (&self.file).write_all([used, !used].map(u64::to_le_bytes).as_flattened())
    }

    /// Measures the folder, which may take long.
    pub fn count(&self) -> io::Result<u64> {
        size_of_tree(self.root, &|| {
            self.keep_locked();
            self.cancel.check().map_err(io::Error::other)
        })
    }

    /// Long work must call this often, so that nobody takes this process for dead.
    pub fn keep_locked(&self) {
        self.lock_file.iter().for_each(LockFile::refresh);
    }
}

impl Drop for Usage<'_> {
    fn drop(&mut self) {
        let _ = match &self.lock_file {
            // Closing is not enough, since a child forked meanwhile has the file open too.
            None => self.file.unlock(),
            // The total may lack what others added meanwhile, so the next holder must count.
            Some(lock_file) if lock_file.may_be_lost() => self.file.set_len(0),
            // The file is closed, and so flushed, before the lock file is removed.
            Some(_) => Ok(()),
        };
    }
}
