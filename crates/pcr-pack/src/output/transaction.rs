//! One run's change to a destination, in an order that survives a kill at any moment.
//!
//! Records are named by their content, so new ones never disturb the old. The manifest comes last. So
//! the destination always holds the old dataset, or none, or the whole new one.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use pcr_format::{MANIFEST_NAME, Manifest, Record, RecordWriter};
use pcr_store::{Bytes, Cancel, Request, Store};

use crate::error::{Error, Result};
use crate::layout::{GROUP_NAME, JOURNAL_NAME, TEMPORARY_NAME, is_record_name};
use crate::output::destination::Destination;
use crate::output::journal::{Entry, Mark};

/// Dropping it before [`commit`](Self::commit) leaves the finished records for the next run.
pub(crate) struct Transaction {
    pub destination: Box<dyn Destination>,
    /// The manifest that was there when the run began.
    old_manifest: Option<Vec<u8>>,
    has_empty_journal: bool,
    /// The names of the records that this run has stored.
    stored: HashSet<String>,
}

impl Transaction {
    pub fn begin(destination: Box<dyn Destination>) -> Result<Self> {
        let old_manifest = destination.read(MANIFEST_NAME)?;
        Ok(Self { destination, old_manifest, has_empty_journal: false, stored: HashSet::new() })
    }

    pub fn location(&self) -> &Path {
        self.destination.location()
    }

    /// The bytes of the manifest that was there when the run began.
    pub fn old_manifest(&self) -> Option<&[u8]> {
        self.old_manifest.as_deref()
    }

    /// The dataset that is there, if there is one.
    pub fn old_dataset(&self) -> Result<Option<Arc<dyn Store>>> {
        self.old_manifest.as_ref().map(|_| self.dataset()).transpose()
    }

    /// The dataset that is there now.
    pub fn dataset(&self) -> Result<Arc<dyn Store>> {
        self.destination.open_dataset()
    }

    /// What an interrupted run left. It is only a hint, so one that cannot be read counts as empty.
    pub fn read_journal(&self) -> Vec<u8> {
        self.destination.read(JOURNAL_NAME).ok().flatten().unwrap_or_default()
    }

    /// The record's bytes, if it is there and intact.
    pub fn intact_record(&self, record: &Record) -> Option<Vec<u8>> {
        self.destination.read(record.name()).ok()?.filter(|bytes| record.verify(bytes).is_ok())
    }

    /// Keeps the journal's first `len` bytes, which name `kept`, and frees the space of other leftovers.
    pub fn start_journal(&mut self, len: u64, kept: &[Record]) -> Result<()> {
        self.destination.start_journal(len)?;
        self.has_empty_journal = len == 0;
        self.sweep_before_commit(kept);
        Ok(())
    }

    pub fn add_record(&mut self, writer: &mut RecordWriter, mark: Mark) -> Result<Record> {
        let entry = Entry { mark, record: self.destination.put_record(writer)? };
        self.destination.extend_journal(&entry.to_bytes()?)?;
        self.has_empty_journal = false;
        self.stored.insert(entry.record.name().into());
        Ok(entry.record)
    }

    /// Adds a finished record.
    pub fn store_record(&mut self, record: &Record, bytes: Bytes) -> Result<()> {
        self.stored.insert(record.name().into());
        self.destination.put_record_bytes(record, bytes)
    }

    /// Adds the record at this position of `from`, unless it is there. It is hard-linked if it can be.
    pub fn adopt_record(
        &mut self,
        position: usize,
        from: &dyn Store,
        cancel: &Cancel,
    ) -> Result<()> {
        let record = &from.manifest().records()[position];
        let folder = Some(Path::new(from.location())).filter(|folder| !pcr_store::is_url(folder));
        if self.intact_record(record).is_some()
            || folder.map_or(Ok(false), |folder| self.destination.link_record(record, folder))?
        {
            return Ok(());
        }
        self.store_record(record, read_record(from, position, cancel)?)
    }

    /// Waits until the records added so far are stored.
    pub fn flush(&mut self) -> Result<()> {
        self.destination.flush()
    }

    /// Makes `manifest` the destination's dataset, and removes the records that it does not name.
    pub fn commit(&mut self, manifest: &Manifest) -> Result<()> {
        self.publish(manifest).map(|()| self.tidy(manifest))
    }

    /// Makes `manifest` the destination's dataset, and removes nothing.
    pub fn publish(&mut self, manifest: &Manifest) -> Result<()> {
        self.flush()?;
        // Without locks, another run may have swept this one's records away, or have committed first.
        let present: HashSet<_> = self.destination.list()?.into_iter().collect();
        let is_whole = manifest.records().iter().all(|record| present.contains(record.name()));
        let (bytes, expected) = (manifest.to_bytes(), self.old_manifest().map(<[u8]>::to_vec));
        if !(is_whole && self.destination.put_manifest(&bytes, expected.as_deref())?) {
            let cause = "something else changed this folder during the run; make sure that only one \
                         run writes there, and run again";
            return Err(Error::Occupied { path: self.location().into(), cause });
        }
        Ok(())
    }

    /// Removes what is no longer needed once `manifest` has been committed.
    pub fn tidy(&mut self, manifest: &Manifest) {
        let leftovers = self.leftovers(manifest.records()).unwrap_or_default();
        leftovers.iter().for_each(|name| self.discard(name));
        self.discard(GROUP_NAME);
        // A launcher that restarts runs every part again, and the journal makes a finished one quick.
        if manifest.part().is_none() {
            self.discard(JOURNAL_NAME);
        }
    }

    /// Removes all that this run and any interrupted one wrote.
    pub fn roll_back(&mut self) {
        self.discard(JOURNAL_NAME);
        self.sweep_before_commit(&[]);
    }

    /// Removes every temporary file, and every record that the present manifest does not name, or fails.
    pub fn remove_unnamed(&mut self) -> Result<()> {
        self.leftovers(&[])?.iter().try_for_each(|name| self.destination.remove(name))
    }

    /// Where another run may be about to commit, its records stay.
    fn sweep_before_commit(&mut self, kept: &[Record]) {
        // A failed upload leaves nothing to remove.
        let _ = self.flush();
        for name in self.leftovers(kept).unwrap_or_default() {
            if self.destination.excludes_others() || self.stored.contains(&name) {
                self.discard(&name);
            }
        }
    }

    /// Temporary files, and the records that are neither in `kept` nor in the present manifest.
    fn leftovers(&self, kept: &[Record]) -> Result<Vec<String>> {
        // Listed first, so that the records of a commit in between are known to be named.
        let mut names = self.destination.list()?;
        let bytes = self.destination.read(MANIFEST_NAME)?;
        let present = bytes.as_deref().map(Manifest::parse).transpose()?;
        let named = present.iter().flat_map(Manifest::records).chain(kept);
        let named: HashSet<_> = named.map(Record::name).collect();
        names.retain(|name| {
            name.starts_with(TEMPORARY_NAME) || (is_record_name(name) && !named.contains(&**name))
        });
        Ok(names)
    }

    /// What cannot be removed only takes space, and the next run tries again.
    fn discard(&mut self, name: &str) {
        match self.destination.remove(name) {
            // A run that was stopped, or has given way to another, says so in its own error.
            Ok(()) | Err(Error::Occupied { .. } | Error::Store(pcr_store::Error::Cancelled)) => {}
            Err(error) => log::warn!("{error}; it is no longer needed"),
        }
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        if self.has_empty_journal {
            self.roll_back();
        }
    }
}

/// The whole record at this position of `store`, checked against its digest.
pub(crate) fn read_record(store: &dyn Store, position: usize, cancel: &Cancel) -> Result<Bytes> {
    let bytes = read_unchecked_record(store, position, cancel)?;
    let record = &store.manifest().records()[position];
    record.verify(&bytes).map_err(|error| error.within(store.location()))?;
    Ok(bytes)
}

/// The same without the check, for a `RecordEditor`, which makes its own.
pub(crate) fn read_unchecked_record(
    store: &dyn Store,
    position: usize,
    cancel: &Cancel,
) -> Result<Bytes> {
    let (range, mut read) = (0..store.manifest().records()[position].file_len(), Vec::new());
    store.read(&[Request { record: position, range }], &mut read, cancel)?;
    Ok(read.pop().unwrap_or_default())
}
