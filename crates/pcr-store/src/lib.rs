//! The one interface through which a dataset is read: a batch of ranges in, shared buffers out.
//!
//! [`open`] gives the [`Store`] for a folder or, with the feature `remote`, a URL. [`RateLimited`]
//! wraps any other store.

mod busy;
mod cache;
mod cancel;
mod cause;
mod changes;
mod error;
mod local;
#[doc(hidden)]
pub mod lock;
mod object;
#[doc(hidden)]
pub mod objects;
mod option_names;
mod options;
mod parts;
mod piece;
mod rate_limit;
mod reader;
#[cfg(feature = "remote")]
mod remote;
mod request;
mod scratch;
mod store;

use std::path::Path;
use std::sync::Arc;

pub use bytes::Bytes;

pub use cache::Cache;
pub use cancel::Cancel;
pub use error::{Error, Result, format_error_kind};
pub use options::Options;
pub use parts::Parts;
pub use piece::Piece;
pub use rate_limit::RateLimited;
pub use reader::PieceReader;
pub use request::Request;
pub use scratch::{ReadScratch, ReadSession};
pub use store::{Stats, Store};

/// Opens the dataset in a folder or at a URL, with the store that suits it.
pub fn open(location: impl AsRef<Path>) -> Result<Arc<dyn Store>> {
    open_with(location, &Options::default())
}

/// As [`open`], with options such as an endpoint or a time-out.
pub fn open_with(location: impl AsRef<Path>, options: &Options) -> Result<Arc<dyn Store>> {
    open_cancellable(location, options, &Cancel::default())
}

/// As [`open_with`], but `cancel` ends the wait for a server, which may be minutes long.
#[doc(hidden)]
pub fn open_cancellable(
    location: impl AsRef<Path>,
    options: &Options,
    #[cfg_attr(not(feature = "remote"), allow(unused_variables))] cancel: &Cancel,
) -> Result<Arc<dyn Store>> {
    let (location, settings) = (location.as_ref(), options.resolve()?);
    if let Some(url) = location.to_str().filter(|_| is_url(location)) {
        #[cfg(feature = "remote")]
        return Ok(Arc::new(remote::RemoteStore::open(url, settings, cancel)?));
        #[cfg(not(feature = "remote"))]
        return Err(error::no_remote_feature(url));
    }
    option_names::check(&settings.provider)?;
    local::open(location, settings.mmap.unwrap_or(false))
}

/// Whether `location` starts with a scheme and `://`, and so names no folder.
#[doc(hidden)]
pub fn is_url(location: impl AsRef<Path>) -> bool {
    let scheme = location.as_ref().to_str().and_then(|text| text.split_once("://"));
    scheme
        .is_some_and(|(name, _)| name.len() > 1 && name.bytes().all(|b| b.is_ascii_alphanumeric()))
}
