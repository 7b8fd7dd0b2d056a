//! Reaching a location, whether it is a folder or a URL.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use pcr_store::objects::Objects;
use pcr_store::{Cancel, Options, Store};

use crate::error::Result;
use crate::output::bucket::{self, Bucket};
use crate::output::claim::refuse_url;
use crate::output::destination::Opener;
use crate::output::disk::{RealDisk, list};
use crate::output::folder::Folder;

/// Opens folders and buckets for writing. Setting `cancel` ends a wait for a server.
pub(crate) fn opener(storage: Options, cancel: Arc<Cancel>) -> Opener {
    Arc::new(move |claim| match url(claim.root) {
        Some(url) => Ok(Box::new(Bucket::claim(url, claim, &storage, cancel.clone())?)),
        None => Folder::opener(Arc::new(RealDisk))(claim),
    })
}

/// The names of the files and folders that lie directly in a folder or under a URL.
pub(crate) fn names_in(location: &Path, storage: &Options, cancel: &Cancel) -> Result<Vec<String>> {
    let Some(url) = url(location) else {
        return refuse_url(location).and_then(|()| list(location));
    };
    Ok(bucket::names_in(&Objects::open(url, storage)?, "", cancel)?)
}

/// Opens a dataset for reading. The options are for URLs, so a folder in the same run ignores them.
pub(crate) fn open_store(
    location: &Path,
    storage: &Options,
    cancel: &Cancel,
) -> Result<Arc<dyn Store>> {
    Ok(match pcr_store::is_url(location) {
        true => pcr_store::open_cancellable(location, storage, cancel)?,
        false => refuse_url(location).map(|()| pcr_store::open(location))??,
    })
}

/// Whether two locations are the same URL, or lead to the same folder.
pub(crate) fn is_same_place(a: &Path, b: &Path) -> bool {
    a == b || matches!((fs::canonicalize(a), fs::canonicalize(b)), (Ok(a), Ok(b)) if a == b)
}

fn url(location: &Path) -> Option<&str> {
    location.to_str().filter(|_| pcr_store::is_url(location))
}
