//! One run's change to a destination, in an order that survives a kill at any moment.
//!
//! Records are named by their content, so new ones never disturb the old. The manifest comes last. So
//! the destination always holds the old dataset, or none, or the whole new one.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use pcr_format::{MANIFEST_NAME, Manifest, Record, RecordWriter};
use pcr_store::Store;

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
}

impl Transaction {
    pub fn begin(destination: Box<dyn Destination>) -> Result<Self> {
        let old_manifest = destination.read(MANIFEST_NAME)?;
        Ok(Self { destination, old_manifest, has_empty_journal: false })
    }

    pub fn location(&self) -> &Path {
        self.destination.location()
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
        self.sweep(kept);
        Ok(())
    }

    pub fn add_record(&mut self, writer: &mut RecordWriter, mark: Mark) -> Result<Record> {
        let entry = Entry { mark, record: self.destination.put_record(writer)? };
        self.destination.extend_journal(&entry.to_bytes()?)?;
        self.has_empty_journal = false;
        Ok(entry.record)
    }

    /// Adds a record of the dataset in `from`.
    pub fn adopt_record(&mut self, record: &Record, from: &Path) -> Result<()> {
        match self.intact_record(record) {
            Some(_) => Ok(()),
            None => self.destination.copy_record(record, from),
        }
    }

    /// Makes `manifest` the destination's dataset, and removes the records that it does not name.
    pub fn commit(&mut self, manifest: &Manifest) -> Result<()> {
        // Without locks, another run may have swept this one's records away, or have committed first.
        let present: HashSet<_> = self.destination.list()?.into_iter().collect();
        let is_whole = manifest.records().iter().all(|record| present.contains(record.name()));
        let (bytes, expected) = (manifest.to_bytes(), self.old_manifest.as_deref());
        if !(is_whole && self.destination.put_manifest(&bytes, expected)?) {
            let cause = "something else changed this folder during the run; make sure that only one \
                         run writes there, and run again";
            return Err(Error::Occupied { path: self.location().into(), cause });
        }
        self.tidy(manifest);
        Ok(())
    }

    /// Removes what is no longer needed once `manifest` has been committed.
    pub fn tidy(&mut self, manifest: &Manifest) {
        self.sweep(manifest.records());
        self.discard(GROUP_NAME);
        // A launcher that restarts runs every part again, and the journal makes a finished one quick.
        if manifest.part().is_none() {
            self.discard(JOURNAL_NAME);
        }
    }

    /// Removes all that this run and any interrupted one wrote.
    pub fn roll_back(&mut self) {
        self.discard(JOURNAL_NAME);
        self.sweep(&[]);
    }

    /// Removes temporary files, and the records that are neither in `kept` nor in the present manifest.
    fn sweep(&mut self, kept: &[Record]) {
        let Ok(bytes) = self.destination.read(MANIFEST_NAME) else { return };
        let Ok(present) = bytes.as_deref().map(Manifest::parse).transpose() else { return };
        let named = present.iter().flat_map(Manifest::records).chain(kept);
        let named: HashSet<_> = named.map(Record::name).collect();
        for name in self.destination.list().unwrap_or_default() {
            if name.starts_with(TEMPORARY_NAME)
                || (is_record_name(&name) && !named.contains(&*name))
            {
                self.discard(&name);
            }
        }
    }

    /// What cannot be removed only takes space, and the next run tries again.
    fn discard(&mut self, name: &str) {
        if let Err(error) = self.destination.remove(name) {
            log::warn!("{error}; it is no longer needed");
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
