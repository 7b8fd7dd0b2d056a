//! A prefix in an object store, as a destination.
//!
//! An object store has no lock that ends with its process. So the run that started last holds the
//! prefix: it writes a random token to the lock file, and an earlier run stops when it finds its own
//! token gone. A killed run therefore never blocks the next. The manifest is also written on the
//! condition that it has not changed, where the store has conditional writes.

mod prefix;
mod scratch;
mod uploads;

use std::hash::{BuildHasher, RandomState};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pcr_format::{MANIFEST_NAME, Record, RecordWriter};
use pcr_store::{Bytes, Cancel, Options, Store};

use self::prefix::Prefix;
pub(super) use self::prefix::names_in;
use self::scratch::Scratch;
use self::uploads::Uploads;
use crate::error::{Context, Error, Result};
use crate::layout::{DATASET_MARKS, GROUP_NAME, JOURNAL_NAME, LOCK_NAME};
use crate::output::claim::{Claim, check_free, check_group};
use crate::output::destination::{Destination, ScratchObjects};

/// An object cannot be appended to, so the journal is sent whole. Past this size it is sent only
/// when it has grown by a hundredth, which keeps its share of the upload small.
const SMALL_JOURNAL_BYTES: usize = 1 << 20;

const TAKEN_OVER: &str =
    "another run has begun to write there, so this one stopped; let only one run write at a time";

/// A claimed prefix.
pub(crate) struct Bucket {
    prefix: Prefix,
    scratch_folder: PathBuf,
    scratch: Arc<Scratch>,
    token: String,
    /// The manifest that the claim was checked against.
    claimed_manifest: Option<Bytes>,
    /// What was there then, sorted.
    found: Vec<String>,
    /// The groups around the dataset that this run began, from the outermost.
    made_groups: Vec<Prefix>,
    uploads: Uploads,
    journal: Vec<u8>,
    sent_journal_len: usize,
}

impl Bucket {
    pub fn claim(
        url: &str,
        claim: &Claim<'_>,
        storage: &Options,
        cancel: Arc<Cancel>,
    ) -> Result<Self> {
        let (mut prefix, mut made_groups) = (Prefix::open(url, storage, cancel)?, Vec::new());
        for member in claim.subfolders {
            let is_dataset = |name: &str| {
                let names = prefix.join(name).list().unwrap_or_default();
                names.iter().any(|name| DATASET_MARKS.contains(&&**name))
            };
            let names = prefix.list()?;
            check_group(prefix.location(), &names, member, claim.overwrite, is_dataset)?;
            // Parts start together, and some stores limit how often one object may be written.
            if !names.iter().any(|name| name == GROUP_NAME) {
                prefix.put(GROUP_NAME, Bytes::new())?;
            }
            made_groups.extend(names.is_empty().then(|| prefix.clone()));
            prefix = prefix.join(member);
        }
        // Asked before the lock is written, so that a prefix of other files is never touched.
        let mut found = prefix.list()?;
        check_free(prefix.location(), &found, claim.replace)?;
        found.sort();
        let random = [0, 1].map(|half| RandomState::new().hash_one((std::process::id(), half)));
        let token = format!("{:016x}{:016x}", random[0], random[1]);
        prefix.put(LOCK_NAME, token.clone().into())?;
        let mut bucket = Self {
            scratch: Scratch::new(prefix.clone(), token.clone()).into(),
            prefix,
            scratch_folder: std::env::temp_dir(),
            token,
            claimed_manifest: None,
            found,
            made_groups,
            uploads: Uploads::default(),
            journal: Vec::new(),
            sent_journal_len: 0,
        };
        // Another run may have committed since the listing.
        bucket.claimed_manifest = bucket.prefix.get(MANIFEST_NAME)?.map(|(bytes, _)| bytes);
        if bucket.claimed_manifest.is_some() {
            check_free(bucket.location(), &[MANIFEST_NAME.into()], claim.replace)?;
        }
        Ok(bucket)
    }

    fn check_lock(&self) -> Result<()> {
        match self.prefix.get(LOCK_NAME)? {
            Some((token, _)) if token == self.token => Ok(()),
            _ => Err(Error::Occupied { path: self.location().into(), cause: TAKEN_OVER }),
        }
    }

    fn send_journal(&mut self) -> Result<()> {
        self.prefix.put(JOURNAL_NAME, self.journal.clone().into())?;
        self.sent_journal_len = self.journal.len();
        Ok(())
    }
}

impl Destination for Bucket {
    fn location(&self) -> &Path {
        self.prefix.location()
    }

    fn scratch_folder(&self) -> &Path {
        &self.scratch_folder
    }

    fn scratch_objects(&self) -> Option<Arc<dyn ScratchObjects>> {
        Some(self.scratch.clone())
    }

    fn open_dataset(&self) -> Result<Arc<dyn Store>> {
        self.prefix.open_dataset()
    }

    fn list(&self) -> Result<Vec<String>> {
        self.prefix.list()
    }

    fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.prefix.get(name)?.map(|(bytes, _)| bytes.into()))
    }

    fn put_record(&mut self, writer: &mut RecordWriter) -> Result<Record> {
        let mut bytes = Vec::with_capacity(writer.file_len() as usize);
        let record = writer.finish(&mut bytes).cannot("write in", self.location())?;
        self.put_record_bytes(&record, bytes.into()).map(|()| record)
    }

    fn put_record_bytes(&mut self, record: &Record, bytes: Bytes) -> Result<()> {
        self.check_lock()?;
        let (prefix, name) = (self.prefix.clone(), record.name().to_owned());
        let may_be_there = self.found.binary_search(&name).is_ok();
        self.uploads.start(bytes.len(), move || {
            // The present dataset may use it, and some servers damage an object while they replace it.
            if may_be_there && prefix.get(&name)?.is_some_and(|(there, _)| there == bytes) {
                return Ok(());
            }
            prefix.put(&name, bytes)
        })
    }

    fn link_record(&mut self, _: &Record, _: &Path) -> Result<bool> {
        Ok(false)
    }

    fn flush(&mut self) -> Result<()> {
        self.uploads.finish()
    }

    fn excludes_others(&self) -> bool {
        false
    }

    fn put_manifest(&mut self, bytes: &[u8], expected: Option<&[u8]>) -> Result<bool> {
        self.flush()?;
        let (bytes, mut has_tried) = (Bytes::copy_from_slice(bytes), false);
        // Some servers ignore a write's condition, so it is checked here too, before every try.
        let is_written = self.prefix.retry_write(|put_once| {
            let (present, version) = self.prefix.get(MANIFEST_NAME)?.unzip();
            if std::mem::replace(&mut has_tried, true) && present.as_ref() == Some(&bytes) {
                return Ok(Some(true));
            }
            if present.as_deref() != expected || present != self.claimed_manifest {
                return Ok(Some(false));
            }
            self.check_lock()?;
            put_once(MANIFEST_NAME, bytes.clone(), version.as_ref())
        })?;
        if is_written {
            self.claimed_manifest = Some(bytes);
        }
        Ok(is_written)
    }

    fn start_journal(&mut self, len: u64) -> Result<()> {
        self.journal =
            if len > 0 { self.read(JOURNAL_NAME)?.unwrap_or_default() } else { Vec::new() };
        self.journal.truncate(len as usize);
        self.sent_journal_len = self.journal.len();
        Ok(())
    }

    fn extend_journal(&mut self, bytes: &[u8]) -> Result<()> {
        self.journal.extend(bytes);
        let (len, unsent) = (self.journal.len(), self.journal.len() - self.sent_journal_len);
        if len <= SMALL_JOURNAL_BYTES || unsent >= len / 100 { self.send_journal() } else { Ok(()) }
    }

    fn remove(&mut self, name: &str) -> Result<()> {
        self.check_lock()?;
        self.prefix.delete(name)
    }

    fn remove_part(&mut self, name: &str) -> Result<()> {
        self.check_lock()?;
        let part = self.prefix.join(name);
        part.delete(MANIFEST_NAME)?;
        part.list()?.iter().try_for_each(|name| part.delete(name))
    }

    fn put_beside(&mut self, suffix: &str, bytes: Option<&[u8]>) -> Result<PathBuf> {
        let beside = self.prefix.beside(suffix)?;
        let done = match bytes {
            Some(bytes) => beside.put("", Bytes::copy_from_slice(bytes)),
            // Keys that only open the dataset's own prefix never wrote beside it.
            None => beside.delete("").or_else(|error| match error.kind() {
                ErrorKind::PermissionDenied => Ok(()),
                _ => Err(error),
            }),
        };
        done.map(|()| beside.location().into())
    }
}

impl Drop for Bucket {
    fn drop(&mut self) {
        // What is uploaded now need not be by the next run.
        let _ = self.flush();
        let _ = self.scratch.remove();
        if self.remove(LOCK_NAME).is_err() {
            return;
        }
        for group in self.made_groups.iter().rev() {
            if group.list().is_ok_and(|names| names == [GROUP_NAME]) {
                let _ = group.delete(GROUP_NAME);
            }
        }
    }
}
