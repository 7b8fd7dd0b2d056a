//! The one owner of record heads: each record's header, index and keys.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use once_cell::race::OnceBox;
use pcr_format::{Field, Manifest, Record, Section};
use pcr_store::{Bytes, Cancel, PieceReader};

use super::lease::HeadLease;
use crate::error::Result;
use crate::sync::lock;

/// How often a thread looks whether another has finished reading a head.
const POLL_INTERVAL: Duration = Duration::from_micros(200);

/// The heads that have been needed so far. It takes no lock, so it keeps working after a fork.
pub(super) struct Heads(Box<[Slot]>);

#[derive(Default)]
struct Slot {
    head: OnceBox<Head>,
    /// The id of the process in which a thread is reading the head, or 0. A forked child sees its
    /// parent's id here, and so knows that there is nobody to wait for.
    reader: AtomicU32,
}

/// One copy of a head. Samples borrow it, so a damaged copy is never replaced, only followed.
struct Head {
    bytes: Bytes,
    is_intact: bool,
    /// What reading a damaged head again gave, if that was different.
    next: OnceBox<Head>,
}

/// One thread's right to read a head, which ends when this is dropped.
struct Claim<'a>(&'a Slot);

impl Heads {
    pub fn new(records: usize) -> Self {
        Self(std::iter::repeat_with(Slot::default).take(records).collect())
    }

    /// The head of the record at `position`, for its sample `slot`. It is read on first use and kept.
    ///
    /// It is read again if that sample's part is damaged, since that may have happened on the way.
    pub fn get(
        &self,
        reader: &PieceReader,
        (position, slot): (usize, u32),
        cancel: &Cancel,
    ) -> Result<&Bytes> {
        let head = loop {
            match self.0[position].head.get() {
                Some(head) => break head.latest(),
                None => self.read(reader, [position], cancel)?,
            }
        };
        let manifest = reader.store().manifest();
        if head.is_intact || head.serves(manifest, position, slot) {
            return Ok(&head.bytes);
        }
        let again = reader.heads(&[position], cancel)?.remove(0);
        if again != head.bytes {
            head.next.get_or_init(|| Head::new(&manifest.records()[position], again));
        }
        Ok(&head.latest().bytes)
    }

    /// Reads the missing heads in one call of the store, and waits for those that others are reading.
    pub fn read(
        &self,
        reader: &PieceReader,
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
            let records = ours.iter().map(|&at| &reader.store().manifest().records()[at]);
            for ((claim, record), head) in
                claims.iter().zip(records).zip(reader.heads(&ours, cancel)?)
            {
                claim.0.head.get_or_init(|| Head::new(record, head));
            }
            missing.retain(is_missing);
        }
        Ok(())
    }

    /// The head of the record at `position`, if it has been read and is intact.
    pub fn kept(&self, position: usize) -> Option<&Bytes> {
        let head = self.0[position].head.get()?.latest();
        head.is_intact.then_some(&head.bytes)
    }

    /// The head of a lease's record. It is read once, and kept only by the lease.
    pub fn leased(
        &self,
        reader: &PieceReader,
        lease: &HeadLease,
        cancel: &Cancel,
    ) -> Result<Bytes> {
        if let Some(head) = self.kept(lease.position) {
            return Ok(head.clone());
        }
        Ok(match &mut *lock(&lease.head) {
            Some(head) => head.clone(),
            none => none.insert(reader.heads(&[lease.position], cancel)?.remove(0)).clone(),
        })
    }
}

impl Head {
    fn new(record: &Record, bytes: Bytes) -> Box<Self> {
        Box::new(Self {
            is_intact: record.verify_head(&bytes).is_ok(),
            bytes,
            next: OnceBox::new(),
        })
    }

    fn latest(&self) -> &Self {
        std::iter::successors(Some(self), |head| head.next.get()).last().unwrap_or(self)
    }

    /// Whether the entry, key, source size and small fields of the sample `slot` pass their checks.
    fn serves(&self, manifest: &Manifest, position: usize, slot: u32) -> bool {
        let fields = manifest.fields().iter().map(Field::section);
        let sections = fields.chain([Section::Key, Section::SourceSize]);
        manifest.records()[position].entry(slot, &self.bytes, 0).is_ok_and(|entry| {
            let mut in_head = sections.filter(|&s| entry.range(s).end <= self.bytes.len() as u64);
            in_head.all(|section| entry.piece(section, &self.bytes, 0).is_ok())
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
