//! The size limit of a cache folder, which all processes that use it keep together.
//!
//! The folder holds `records/DIGEST/` for each record, a claim in `datasets/` for each dataset, and
//! its total size in `used`.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use once_cell::race::OnceBox;
use pcr_format::{Manifest, Record};

use super::claim::{Claim, RENEWAL_INTERVAL};
use super::eviction::{evict_idle, trim};
use super::files::{BLOCK, disk_size, free_space, open};
use super::usage::Usage;
use crate::cancel::Cancel;

/// The cache deletes files, so it stays inside a folder that is surely its own.
const ROOT: &str = "pcr-cache-1";
/// Long enough for another process to count a large cache.
const LOCK_TIMEOUT: Duration = Duration::from_secs(60);
/// How long a cache that was full, or locked, is left alone before it is looked at again.
const RECHECK_MILLIS: u64 = 2000;

pub(super) struct Quota {
    root: PathBuf,
    /// The limit that the caller gave, if any.
    stated_limit: Option<u64>,
    claim_path: PathBuf,
    /// The digests of the dataset's records, one on each line.
    records: String,
    registration: OnceBox<Registration>,
    has_counted: AtomicBool,
    opened: Instant,
    /// Until then, in milliseconds since `opened`, no more than `last_room` is free.
    full_until: AtomicU64,
    last_room: AtomicU64,
    /// When the claim is next due, in milliseconds since `opened`.
    renew_at: AtomicU64,
}

/// What a dataset has once it has held the lock for the first time.
struct Registration {
    limit: u64,
    claim: Claim,
}

impl Quota {
    pub fn new(folder: &Path, stated_limit: Option<u64>, manifest: &Manifest) -> io::Result<Self> {
        let root = std::path::absolute(folder)?.join(ROOT);
        Ok(Self {
            claim_path: root.join("datasets").join(manifest.id().to_string()),
            root,
            stated_limit,
            records: manifest.records().iter().map(|r| format!("{}\n", r.digest())).collect(),
            registration: OnceBox::new(),
            has_counted: AtomicBool::new(false),
            opened: Instant::now(),
            full_until: AtomicU64::new(0),
            last_room: AtomicU64::new(0),
            renew_at: AtomicU64::new(0),
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn folder_of(&self, record: &Record) -> PathBuf {
        self.root.join("records").join(record.digest().to_string())
    }

    /// Marks the dataset as in use and brings the cache under the limit, if the lock comes free
    /// within `timeout`. If it does not, a later read or write does both.
    pub fn register(&self, timeout: Duration) -> io::Result<()> {
        fs::create_dir_all(self.root.join("records"))?;
        fs::create_dir_all(self.root.join("datasets"))?;
        match Usage::lock(&self.root, timeout, &Cancel::default()) {
            Err(cause) if cause.kind() == io::ErrorKind::TimedOut => Ok(()),
            usage => self.registration(&usage?).map(drop),
        }
    }

    /// Keeps the dataset marked as in use. It is cheap to call often, and never waits for the lock.
    pub fn mark_used(&self) -> io::Result<()> {
        let (now, registration) = (self.now(), self.registration.get());
        let next =
            now + registration.map_or(RECHECK_MILLIS, |_| RENEWAL_INTERVAL.as_millis() as u64);
        if self.renew_at.fetch_update(Relaxed, Relaxed, |due| (due <= now).then_some(next)).is_err()
        {
            return Ok(());
        }
        match registration {
            Some(Registration { claim, .. }) => claim.renew(&self.claim_path, &self.records),
            None => self.register(Duration::ZERO),
        }
    }

    /// Opens a record's file for writing. It makes the file if there is room for it.
    pub fn admit(&self, path: &Path, len: u64, cancel: &Cancel) -> io::Result<Option<File>> {
        let existing = || {
            let file = File::options().write(true).open(path).ok()?;
            file.metadata().is_ok_and(|found| found.len() == len).then_some(file)
        };
        if let Some(file) = existing() {
            return Ok(Some(file));
        }
        let Some(folder) = path.parent() else { return Ok(None) };
        let now = self.now();
        if now < self.full_until.load(Relaxed) && disk_size(len) > self.last_room.load(Relaxed) {
            return Ok(None);
        }

        // A claim that has lapsed would let the dataset evict its own records.
        self.mark_used()?;
        let usage = Usage::lock(&self.root, LOCK_TIMEOUT, cancel)?;
        let limit = self.registration(&usage)?.limit;
        if let Some(file) = existing() {
            return Ok(Some(file));
        }
        let cost = disk_size(len) + if folder.exists() { 0 } else { BLOCK };
        let mut used = usage.get()?;
        if used + cost > limit {
            if !self.has_counted.load(Relaxed) {
                used = usage.count()?;
                self.has_counted.store(true, Relaxed);
            }
            used = evict_idle(&self.root, &usage, used, limit.saturating_sub(cost))?;
        }
        if used + cost > limit {
            self.last_room.store(limit.saturating_sub(used), Relaxed);
            self.full_until.store(now + RECHECK_MILLIS, Relaxed);
            return usage.set(used).map(|()| None);
        }
        usage.set(used + cost)?;
        fs::create_dir_all(folder)?;
        let file = open(path)?;
        file.set_len(len)?;
        Ok(Some(file))
    }

    fn registration(&self, usage: &Usage<'_>) -> io::Result<&Registration> {
        self.registration.get_or_try_init(|| {
            let mut used = usage.get()?;
            if !self.claim_path.metadata().is_ok_and(|found| found.len() > 0) {
                used += disk_size(self.records.len() as u64);
                usage.set(used)?;
            }
            let claim = Claim::take(&self.claim_path, &self.records)?;
            let limit = match self.stated_limit {
                Some(limit) => limit,
                None => (free_space(&self.root)? + used) / 2,
            };
            if used > limit {
                used = evict_idle(&self.root, usage, usage.count()?, limit)?;
                used = trim(&self.root, usage, used, limit)?;
            }
            usage.set(used)?;
            Ok(Box::new(Registration { limit, claim }))
        })
    }

    fn now(&self) -> u64 {
        self.opened.elapsed().as_millis() as u64
    }
}
