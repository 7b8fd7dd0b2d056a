//! What a thread keeps between many small reads of local files.

use std::fs::File;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use bytes::{Bytes, BytesMut};

/// Opening a file costs as much as a few reads, which shows only with tiny images. Those lie in
/// few records, so a small number is enough.
const MAX_OPEN_FILES: usize = 16;

/// One thread's memory for [`Store::read_with`](crate::Store::read_with).
///
/// It is used again once the buffers of the last read have been dropped.
#[doc(hidden)]
#[derive(Default)]
pub struct ReadScratch {
    pub(crate) buffer: Bytes,
    pub(crate) path: PathBuf,
    /// Without one, each read opens and closes its files.
    pub session: Option<Arc<ReadSession>>,
}

/// At least `len` bytes to write to: those of `buffer` if nothing else holds them.
///
/// They keep their old contents, since clearing them for every sample costs 1% of loading.
pub(crate) fn reuse(buffer: &mut Bytes, len: usize) -> BytesMut {
    match std::mem::take(buffer).try_into_mut() {
        Ok(memory) if memory.len() >= len => memory,
        // Splitting makes it reference-counted now, so that freezing it never allocates.
        _ => BytesMut::zeroed(len.next_power_of_two()).split(),
    }
}

/// What several threads share while they read one store, such as for an epoch.
///
/// Dropping it closes its files.
#[doc(hidden)]
#[derive(Default)]
pub struct ReadSession {
    /// A record's position, modulo their number, picks a slot. The first record to come keeps it.
    files: [OnceLock<(usize, File)>; MAX_OPEN_FILES],
    /// How many of the slots stay empty.
    unused: usize,
    misses: AtomicU64,
}

impl ReadSession {
    /// The session for one of this many stores that are read together. With many, each keeps fewer
    /// files open, so that the process does not run out.
    pub fn one_of(stores: usize) -> Self {
        let slots = (4 * MAX_OPEN_FILES / stores.max(1)).clamp(1, MAX_OPEN_FILES);
        Self { unused: MAX_OPEN_FILES - slots, ..Self::default() }
    }

    /// How often a read has found its bytes missing from the page cache.
    pub fn misses(&self) -> u64 {
        self.misses.load(Relaxed)
    }

    pub(crate) fn note_miss(&self) {
        self.misses.fetch_add(1, Relaxed);
    }

    pub(crate) fn file(&self, record: usize) -> Option<&File> {
        let (kept, file) = self.files[record % MAX_OPEN_FILES].get()?;
        (*kept == record).then_some(file)
    }

    /// Keeps the record's file open, or gives it back if its slot is taken.
    pub(crate) fn keep(&self, record: usize, file: File) -> Result<&File, File> {
        if record % MAX_OPEN_FILES + self.unused >= MAX_OPEN_FILES {
            return Err(file);
        }
        let slot = &self.files[record % MAX_OPEN_FILES];
        slot.set((record, file)).map_err(|(_, file)| file)?;
        Ok(&slot.get().expect("it was just set").1)
    }
}
