//! The prefix cache. It keeps each level of a sample apart, and when full it keeps what it has.

mod disk;
mod ledger;
mod memory;

use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use pcr_format::{Manifest, Record};

use crate::reader::Wanted;
use crate::{Error, Result};

/// Where a cache is kept, and how large it may grow.
#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct Cache(Place);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Place {
    Memory(u64),
    Disk(PathBuf, Option<u64>),
}

impl Cache {
    /// In a folder, which processes on one machine may share, or with a size alone, in memory.
    ///
    /// With a folder alone, the limit is half of the space that is free or already the cache's.
    pub fn new(folder: Option<PathBuf>, bytes: Option<u64>) -> Option<Self> {
        match folder {
            Some(folder) => Some(Self(Place::Disk(folder, bytes))),
            None => bytes.map(|bytes| Self(Place::Memory(bytes))),
        }
    }

    pub(crate) fn open(&self, manifest: &Manifest) -> Result<Arc<dyn Shelf>> {
        Ok(match &self.0 {
            Place::Memory(limit) => Arc::new(memory::Memory::new(manifest, *limit)),
            Place::Disk(path, limit) => {
                let disk = disk::Disk::open(path, *limit, manifest);
                Arc::new(disk.map_err(|cause| Error::Cache { path: path.clone(), cause })?)
            }
        })
    }
}

/// One dataset's view of a cache. It never fails: what it cannot give or keep is simply not cached.
///
/// It is given only intact bytes and gives only intact bytes. Pieces come sorted as in storage.
pub(crate) trait Shelf: Send + Sync {
    fn head(&self, position: usize, record: &Record) -> Option<Bytes>;

    fn keep_head(&self, position: usize, record: &Record, head: &[u8]);

    /// Sets the bytes of those pieces that it holds.
    fn find(&self, pieces: &mut [Wanted<'_>]);

    /// Returns whether there was room for all.
    fn keep(&self, pieces: &[Wanted<'_>]) -> bool;
}
