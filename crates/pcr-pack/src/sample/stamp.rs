//! Tells whether a source file has changed, without reading it.

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::error::{Context, Error, Result};
use crate::storage;

const RECENT: Duration = Duration::from_millis(2500);

/// A file's size and times. The times are in nanoseconds since 1970. An object has its version
/// in place of them, as it was when its folder was listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub len: u64,
    pub modified: u128,
    /// Unix's `ctime`, which moves on even when a copy keeps the modification time.
    pub changed: u128,
}

impl Stamp {
    pub fn of(path: &Path) -> Result<Self> {
        if let Some(version) = storage::version(path).cannot("open", path)? {
            return Ok(Self { len: version.len, modified: version.tag, changed: 0 });
        }
        let metadata = fs::metadata(path).cannot("open", path)?;
        let modified = metadata.modified().map_or(0, nanoseconds);
        #[cfg(unix)]
        let changed = {
            use std::os::unix::fs::MetadataExt;
            metadata.ctime().max(0) as u128 * 1_000_000_000 + metadata.ctime_nsec() as u128
        };
        #[cfg(not(unix))]
        let changed = modified;
        Ok(Self { len: metadata.len(), modified, changed })
    }

    /// Whether the file was written just now, by a clock that may tick as slowly as FAT's.
    pub fn is_recent(self) -> bool {
        self.changed.abs_diff(nanoseconds(SystemTime::now())) < RECENT.as_nanos()
    }

    /// Fails if the file at `path` is no longer as it was stamped.
    pub fn check(self, path: &Path) -> Result<()> {
        if Self::of(path)? == self {
            return Ok(());
        }
        let cause = "it changed during the run; run again once nothing is writing to it, or give a \
                     writer each image's bytes in place of its path";
        Err(Error::in_source(path, cause))
    }
}

fn nanoseconds(time: SystemTime) -> u128 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos()
}
