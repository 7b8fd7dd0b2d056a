//! Marks a dataset as in use, so that others do not evict its records.
//!
//! The file `datasets/ID` lists the dataset's records. Its users hold a shared lock on it, which the
//! system takes from a process that dies. Where there are no locks they rewrite it as they read, and
//! the dataset counts as in use for some minutes after the last write.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::files::{age, open};
use crate::lock::{Lock, try_lock, try_lock_shared};

/// How often a claim is renewed while its dataset is read.
pub(super) const RENEWAL_INTERVAL: Duration = Duration::from_secs(60);
/// For how long a claim without a lock holds after its last renewal.
const LEASE: Duration = Duration::from_secs(600);

/// This process's claim on a dataset.
pub(super) struct Claim {
    /// Holds the shared lock, if there is one.
    locked: Option<File>,
}

impl Claim {
    /// `records` has a digest on each line. Writing it each time also dates the last use.
    pub fn take(path: &Path, records: &str) -> io::Result<Self> {
        let mut file = open(path)?;
        let is_locked = try_lock_shared(&file)? == Lock::Taken;
        file.write_all(records.as_bytes())?;
        Ok(Self { locked: is_locked.then_some(file) })
    }

    /// Extends a claim that has no lock. If it has lapsed and was removed, this makes it anew.
    pub fn renew(&self, path: &Path, records: &str) -> io::Result<()> {
        match self.locked {
            Some(_) => Ok(()),
            None => open(path)?.write_all(records.as_bytes()),
        }
    }
}

/// What a claim's file says of any dataset.
pub(super) struct ClaimStatus {
    pub records: Vec<OsString>,
    pub is_in_use: bool,
    pub last_use: SystemTime,
}

impl ClaimStatus {
    pub fn read(path: &Path) -> io::Result<Self> {
        let records = String::from_utf8_lossy(&fs::read(path)?).lines().map(Into::into).collect();
        let file = open(path)?;
        let last_use = file.metadata()?.modified()?;
        let is_in_use = match try_lock(&file)? {
            Lock::Taken => file.unlock().map(|()| false)?,
            Lock::Busy => true,
            Lock::Unsupported => age(last_use) < LEASE,
        };
        Ok(Self { records, is_in_use, last_use })
    }
}
