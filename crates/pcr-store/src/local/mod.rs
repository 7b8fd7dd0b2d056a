//! Datasets in a folder, on a local disk or a network file system.

mod files;
mod mapped;
mod network;
mod page_cache;
mod record_file;

use std::path::Path;
use std::sync::Arc;

use crate::error::Result;
use crate::store::Store;
use files::FileStore;
use mapped::MappedStore;
pub(crate) use record_file::read_range;

/// Maps the records only if asked to, since a mapped read that fails kills the process.
pub(crate) fn open(folder: &Path, mmap: bool) -> Result<Arc<dyn Store>> {
    Ok(match mmap {
        true => Arc::new(MappedStore::open(folder)?),
        false => Arc::new(FileStore::open(folder, network::is_on_network(folder))?),
    })
}
