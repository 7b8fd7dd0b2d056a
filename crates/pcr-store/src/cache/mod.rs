//! The prefix cache. It keeps a sample's levels, original and large fields apart, and when full it
//! keeps what it has.

mod backend;
mod claim;
mod disk;
mod eviction;
mod files;
mod lock_file;
mod memory;
mod quota;
mod usage;

use std::path::PathBuf;
use std::sync::Arc;

use pcr_format::Manifest;

use crate::error::{Error, Result};
pub(crate) use backend::CacheBackend;

/// Where a cache is kept, and how large it may grow.
#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct Cache(Medium);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Medium {
    Memory(u64),
    Disk(PathBuf, Option<u64>),
}

impl Cache {
    /// In a folder, which processes on one machine may share, or with a size alone, in memory.
    ///
    /// With a folder alone, the limit is half of the space that is free or already the cache's.
    pub fn new(folder: Option<PathBuf>, bytes: Option<u64>) -> Option<Self> {
        match folder {
            Some(folder) => Some(Self(Medium::Disk(folder, bytes))),
            None => bytes.map(|bytes| Self(Medium::Memory(bytes))),
        }
    }

    pub(crate) fn open(&self, manifest: &Manifest) -> Result<Arc<dyn CacheBackend>> {
        Ok(match &self.0 {
            Medium::Memory(limit) => Arc::new(memory::MemoryCache::new(manifest, *limit)),
            Medium::Disk(path, limit) => {
                let disk = disk::DiskCache::open(path, *limit, manifest);
                Arc::new(disk.map_err(|cause| Error::Cache { path: path.clone(), cause })?)
            }
        })
    }
}
