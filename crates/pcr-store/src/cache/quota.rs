//! The size limit of a cache folder, which all processes that use it keep together.
//!
//! - `records/DIGEST/` holds one record's files.
//! - `datasets/ID` lists a dataset's records. Its users hold a shared lock on it, which the system
//!   takes from a process that dies.
//! - `used` is the total size, and is locked while it changes. It is raised before a file is made,
//!   so a crash can only leave it too high, and it is counted again when the cache seems full.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};

use pcr_format::{Manifest, Record};

use crate::positioned::read_range;

/// The cache deletes files, so it stays inside a folder that is surely its own.
const ROOT: &str = "pcr-cache-1";
/// Files take whole blocks on disk, and a folder takes one.
const BLOCK: u64 = 4096;
/// Long enough for another process to count a large cache.
const LOCK_PATIENCE: Duration = Duration::from_secs(60);
/// How long a full cache is taken to stay full before it is looked at again.
const FULL_MILLIS: u64 = 2000;

pub(super) struct Quota {
    root: PathBuf,
    /// The limit, and the file whose lock marks this dataset as in use.
    membership: OnceLock<(u64, File)>,
    counted: AtomicBool,
    opened: Instant,
    /// Until then, in milliseconds since `opened`, no more than `last_room` is free.
    full_until: AtomicU64,
    last_room: AtomicU64,
}

impl Quota {
    pub fn new(folder: &Path) -> io::Result<Self> {
        Ok(Self {
            root: std::path::absolute(folder)?.join(ROOT),
            membership: OnceLock::new(),
            counted: AtomicBool::new(false),
            opened: Instant::now(),
            full_until: AtomicU64::new(0),
            last_room: AtomicU64::new(0),
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn folder_of(&self, record: &Record) -> PathBuf {
        self.root.join("records").join(record.digest().to_string())
    }

    /// Marks the dataset as in use, and brings the cache under the limit.
    pub fn join(&self, limit: Option<u64>, manifest: &Manifest) -> io::Result<()> {
        fs::create_dir_all(self.root.join("records"))?;
        fs::create_dir_all(self.root.join("datasets"))?;
        let total = Total::lock(&self.root)?;
        let mut used = total.get().map_or_else(|| self.count(), Ok)?;

        let list: String = manifest.records().iter().map(|r| format!("{}\n", r.digest())).collect();
        let mut claim = open(&self.root.join("datasets").join(manifest.id().to_string()))?;
        claim.lock_shared()?;
        if claim.metadata()?.len() == 0 {
            used += blocks(list.len() as u64);
            total.set(used)?;
        }
        // Writing it each time also dates the last use.
        claim.write_all(list.as_bytes())?;

        let limit =
            limit.map_or_else(|| free_space(&self.root).map(|free| (free + used) / 2), Ok)?;
        if used > limit {
            used = self.evict_idle(self.count()?, limit)?;
            used = self.trim(used, limit)?;
        }
        self.membership.get_or_init(|| (limit, claim));
        total.set(used)
    }

    /// Opens a record's file for writing. It makes the file if there is room for it.
    pub fn admit(&self, path: &Path, len: u64) -> io::Result<Option<File>> {
        let existing = || {
            let file = File::options().write(true).open(path).ok()?;
            file.metadata().is_ok_and(|found| found.len() == len).then_some(file)
        };
        if let Some(file) = existing() {
            return Ok(Some(file));
        }
        let (Some((limit, _)), Some(folder)) = (self.membership.get(), path.parent()) else {
            return Ok(None);
        };
        let now = self.opened.elapsed().as_millis() as u64;
        if now < self.full_until.load(Relaxed) && blocks(len) > self.last_room.load(Relaxed) {
            return Ok(None);
        }

        let total = Total::lock(&self.root)?;
        if let Some(file) = existing() {
            return Ok(Some(file));
        }
        let cost = blocks(len) + if folder.exists() { 0 } else { BLOCK };
        let mut used = total.get().map_or_else(|| self.count(), Ok)?;
        if used + cost > *limit {
            if !self.counted.swap(true, Relaxed) {
                used = self.count()?;
            }
            used = self.evict_idle(used, limit.saturating_sub(cost))?;
        }
        if used + cost > *limit {
            self.last_room.store(limit.saturating_sub(used), Relaxed);
            self.full_until.store(now + FULL_MILLIS, Relaxed);
            return total.set(used).map(|()| None);
        }
        total.set(used + cost)?;
        fs::create_dir_all(folder)?;
        let file = open(path)?;
        file.set_len(len)?;
        Ok(Some(file))
    }

    fn count(&self) -> io::Result<u64> {
        size_of_tree(&self.root)
    }

    /// Removes records that no open dataset has, longest unused first, until `used` is at `goal`.
    fn evict_idle(&self, mut used: u64, goal: u64) -> io::Result<u64> {
        let (mut in_use, mut last_use, mut idle) = (HashSet::new(), HashMap::new(), Vec::new());
        for path in list(&self.root.join("datasets"))? {
            let names = String::from_utf8_lossy(&fs::read(&path)?).into_owned();
            let names: Vec<_> = names.lines().map(OsString::from).collect();
            let claim = open(&path)?;
            if claim.try_lock().is_err() {
                in_use.extend(names);
                continue;
            }
            claim.unlock()?;
            let date = claim.metadata()?.modified()?;
            for name in &names {
                let last = last_use.entry(name.clone()).or_insert(SystemTime::UNIX_EPOCH);
                *last = date.max(*last);
            }
            idle.push((path, names));
        }
        let name = |path: &PathBuf| path.file_name().unwrap_or_default().to_owned();
        let mut victims = list(&self.root.join("records"))?;
        victims.retain(|folder| !in_use.contains(&name(folder)));
        victims.sort_by_cached_key(|folder| last_use.get(&name(folder)).copied());
        for folder in victims {
            if used > goal {
                used = used.saturating_sub(remove(&folder)?);
            }
        }
        for (path, names) in idle {
            if !names.iter().any(|name| self.root.join("records").join(name).exists()) {
                used = used.saturating_sub(remove(&path)?);
            }
        }
        Ok(used)
    }

    /// Removes records of any dataset, for a limit that is lower than it was.
    fn trim(&self, mut used: u64, limit: u64) -> io::Result<u64> {
        for folder in list(&self.root.join("records"))? {
            for path in list(&folder).unwrap_or_default().iter().chain([&folder]) {
                if used <= limit {
                    return Ok(used);
                }
                used = used.saturating_sub(remove(path)?);
            }
        }
        Ok(used)
    }
}

/// The file `used`, locked. Each holder opens it anew, so that threads exclude each other too.
struct Total(File);

impl Total {
    fn lock(root: &Path) -> io::Result<Self> {
        let (file, start) = (open(&root.join("used"))?, Instant::now());
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Self(file)),
                Err(TryLockError::Error(cause)) => return Err(cause),
                Err(TryLockError::WouldBlock) if start.elapsed() > LOCK_PATIENCE => {
                    return Err(io::Error::new(
                        ErrorKind::TimedOut,
                        "another process has it locked",
                    ));
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_micros(200)),
            }
        }
    }

    /// The number is followed by its complement, which shows damage.
    fn get(&self) -> Option<u64> {
        let bytes = read_range(&self.0, 0..16).ok()?;
        let word = |at: usize| bytes[at..at + 8].try_into().ok().map(u64::from_le_bytes);
        word(0).filter(|&used| word(8) == Some(!used) && used < 1 << 62)
    }

    fn set(&self, used: u64) -> io::Result<()> {
        (&self.0).rewind()?;
        (&self.0).write_all([used, !used].map(u64::to_le_bytes).as_flattened())
    }
}

impl Drop for Total {
    /// Closing is not enough, since a child forked meanwhile has the file open too.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

fn open(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}

fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}

fn blocks(len: u64) -> u64 {
    len.max(1).next_multiple_of(BLOCK)
}

fn size_of_tree(path: &Path) -> io::Result<u64> {
    let found = path.symlink_metadata()?;
    if !found.is_dir() {
        return Ok(blocks(found.len()));
    }
    list(path)?.iter().try_fold(BLOCK, |sum, path| Ok(sum + size_of_tree(path)?))
}

/// Returns the space that it freed.
fn remove(path: &Path) -> io::Result<u64> {
    let size = size_of_tree(path)?;
    if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.map(|()| size)
}

#[cfg(unix)]
fn free_space(folder: &Path) -> io::Result<u64> {
    let found = rustix::fs::statvfs(folder)?;
    Ok(found.f_bavail.saturating_mul(found.f_frsize).min(1 << 62))
}

#[cfg(not(unix))]
fn free_space(_: &Path) -> io::Result<u64> {
    Err(io::Error::new(ErrorKind::Unsupported, "on this system a cache needs a stated size"))
}
