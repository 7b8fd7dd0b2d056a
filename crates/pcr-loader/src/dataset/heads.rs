//! The one owner of record heads: each record's header, index and keys.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use once_cell::race::OnceBox;
use pcr_store::{Bytes, Cancel, Reader};

use crate::error::Result;
use crate::sync::lock;

/// How often a thread looks whether another has finished reading a head.
const POLL_INTERVAL: Duration = Duration::from_micros(200);

/// The heads that have been needed so far. It takes no lock, so it keeps working after a fork.
pub(super) struct Heads(Box<[Slot]>);

#[derive(Default)]
struct Slot {
    head: OnceBox<Bytes>,
    /// The id of the process in which a thread is reading the head, or 0. A forked child sees its
    /// parent's id here, and so knows that there is nobody to wait for.
    reader: AtomicU32,
}

/// One thread's right to read a head, which ends when this is dropped.
struct Claim<'a>(&'a Slot);

impl Heads {
    pub fn new(records: usize) -> Self {
        Self(std::iter::repeat_with(Slot::default).take(records).collect())
    }

    /// The head of the record at `position`, which is read on first use and then kept.
    pub fn get(&self, reader: &Reader, position: usize, cancel: &Cancel) -> Result<&Bytes> {
        loop {
            match self.0[position].head.get() {
                Some(head) => return Ok(head),
                None => self.read(reader, [position], cancel)?,
            }
        }
    }

    /// Reads the missing heads in one call of the store, and waits for those that others are reading.
    pub fn read(
        &self,
        reader: &Reader,
        positions: impl IntoIterator<Item = usize>,
        cancel: &Cancel,
    ) -> Result<()> {
        let is_missing = |&position: &usize| self.0[position].head.get().is_none();
        let mut missing: Vec<_> = positions.into_iter().filter(is_missing).collect();
        missing.sort_unstable();
        missing.dedup();
        while !missing.is_empty() {
            cancel.check()?;
            let claim = |&position: &usize| Some((position, self.0[position].claim()?));
            let (ours, claims): (Vec<_>, Vec<_>) = missing.iter().filter_map(claim).unzip();
            if ours.is_empty() {
                std::thread::sleep(POLL_INTERVAL);
            }
            for (claim, head) in claims.iter().zip(reader.heads(&ours, cancel)?) {
                claim.0.head.get_or_init(|| Box::new(head));
            }
            missing.retain(is_missing);
        }
        Ok(())
    }

    /// The head of a lease's record. It is read once, and kept only by the lease.
    pub fn leased(&self, reader: &Reader, lease: &HeadLease, cancel: &Cancel) -> Result<Bytes> {
        if let Some(head) = self.0[lease.position].head.get() {
            return Ok(head.clone());
        }
        Ok(match &mut *lock(&lease.head) {
            Some(head) => head.clone(),
            none => none.insert(reader.heads(&[lease.position], cancel)?.remove(0)).clone(),
        })
    }
}

impl Slot {
    fn claim(&self) -> Option<Claim<'_>> {
        let process = std::process::id();
        let claim = (self.reader.swap(process, Ordering::Acquire) != process).then(|| Claim(self));
        claim.filter(|_| self.head.get().is_none())
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.0.reader.store(0, Ordering::Release);
    }
}

/// A hold on one record's head, for the `streaming` order, which needs each head only for a while.
pub(crate) struct HeadLease {
    position: usize,
    head: Mutex<Option<Bytes>>,
}

/// The leases that are in use, so that all reads of one record share one.
#[derive(Default)]
pub(crate) struct HeadLeases(HashMap<usize, Weak<HeadLease>>);

impl HeadLeases {
    pub fn lease(&mut self, position: usize) -> Arc<HeadLease> {
        let held = self.0.get(&position).and_then(Weak::upgrade);
        let lease =
            held.unwrap_or_else(|| Arc::new(HeadLease { position, head: Mutex::default() }));
        self.0.insert(position, Arc::downgrade(&lease));
        lease
    }

    pub fn forget_ended(&mut self) {
        self.0.retain(|_, lease| lease.strong_count() > 0);
    }
}
