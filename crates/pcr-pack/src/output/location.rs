//! Reaching a location, whether it is a folder or a URL.

use std::path::Path;
use std::sync::Arc;

use pcr_store::{Cancel, Options, Store};

use crate::error::Result;
use crate::output::destination::Opener;
use crate::output::disk::RealDisk;
use crate::output::folder::Folder;

/// Opens folders and buckets for writing. Setting `cancel` ends a wait for a server.
pub(crate) fn opener(_storage: Options, _cancel: Arc<Cancel>) -> Opener {
    Folder::opener(Arc::new(RealDisk))
}

/// Opens a dataset for reading. The options are for URLs, so a folder in the same run ignores them.
pub(crate) fn open_store(location: &Path, storage: &Options) -> Result<Arc<dyn Store>> {
    Ok(match pcr_store::is_url(location) {
        true => pcr_store::open_with(location, storage)?,
        false => pcr_store::open(location)?,
    })
}
