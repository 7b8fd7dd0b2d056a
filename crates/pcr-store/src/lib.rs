//! The one interface through which a dataset is read: a batch of ranges in, shared buffers out.
//!
//! [`open`] gives the [`Store`] for a folder or, with the feature `remote`, a URL. [`RateLimited`]
//! wraps any other store.

mod busy;
mod cache;
mod cancel;
mod error;
mod mapped;
mod options;
mod positioned;
mod rate_limit;
mod reader;
#[cfg(feature = "remote")]
mod remote;

use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

pub use bytes::Bytes;
use pcr_format::Manifest;

pub use cache::Cache;
pub use cancel::Cancel;
pub use error::{Error, Result};
use mapped::MappedStore;
pub use options::Options;
use positioned::PositionedStore;
pub use rate_limit::RateLimited;
pub use reader::{Piece, Reader};

/// Half of the mappings that Linux gives a process by default.
const MOST_MAPPED_RECORDS: usize = 32_768;

/// Opens the dataset in a folder or at a URL, with the store that suits it.
pub fn open(location: impl AsRef<Path>) -> Result<Arc<dyn Store>> {
    open_with(location, &Options::default())
}

/// As [`open`], with options such as an endpoint or a time-out.
pub fn open_with(location: impl AsRef<Path>, options: &Options) -> Result<Arc<dyn Store>> {
    let (location, settings) = (location.as_ref(), options.resolve()?);
    if let Some(url) = location.to_str().filter(|_| is_url(location)) {
        #[cfg(feature = "remote")]
        return Ok(Arc::new(remote::RemoteStore::open(url, settings)?));
        #[cfg(not(feature = "remote"))]
        return Err(Error::Remote {
            url: format!("{}://", url.split(':').next().unwrap_or_default()),
            cause: "this build reads no URLs; turn on the cargo feature `remote`".into(),
        });
    }
    // A mapped read that fails kills the process, and over a network reads do fail.
    let is_remote = positioned::is_on_network(location);
    if settings.mmap.unwrap_or(!is_remote) {
        let store = MappedStore::open(location)?;
        if settings.mmap.is_some() || store.manifest().records().len() <= MOST_MAPPED_RECORDS {
            return Ok(Arc::new(store));
        }
    }
    Ok(Arc::new(PositionedStore::open(location, is_remote)?))
}

/// Whether `location` starts with a scheme and `://`, and so names no folder.
#[doc(hidden)]
pub fn is_url(location: impl AsRef<Path>) -> bool {
    let scheme = location.as_ref().to_str().and_then(|text| text.split_once("://"));
    scheme
        .is_some_and(|(name, _)| name.len() > 1 && name.bytes().all(|b| b.is_ascii_alphanumeric()))
}

fn warn(message: std::fmt::Arguments<'_>) {
    let _ = writeln!(std::io::stderr(), "pcr: warning: {message}");
}

/// The files of one dataset. Many threads read through it at once.
///
/// A store does not check the bytes that it returns. Its caller does, with the record's index.
pub trait Store: Send + Sync {
    /// The dataset's folder or URL, for messages.
    fn location(&self) -> &str;

    /// The manifest, as it was when the store was opened.
    fn manifest(&self) -> &Manifest;

    /// Appends one buffer to `out` for each request, in their order, or fails as a whole.
    ///
    /// A store that waits gives up with [`Error::Cancelled`] soon after `cancel` is set.
    fn read(&self, requests: &[Request], out: &mut Vec<Bytes>, cancel: &Cancel) -> Result<()>;

    /// How many calls of [`read`](Self::read) should be under way ahead of the bytes' use.
    ///
    /// 0 means that reads do not wait, so each thread may as well read for itself.
    fn reads_ahead(&self) -> usize;

    /// Whether reads cross a network, so that a few large ones are better than many small ones.
    fn is_remote(&self) -> bool {
        false
    }

    /// Totals since the store was opened.
    fn stats(&self) -> Stats;
}

/// A range of bytes in one record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// The record's position in the manifest.
    pub record: usize,
    /// The bytes, counted from the start of its file.
    pub range: Range<u64>,
}

impl Request {
    /// The number of bytes asked for.
    pub fn bytes(&self) -> u64 {
        self.range.end.saturating_sub(self.range.start)
    }

    /// The record, if the manifest has it and the range lies inside it.
    #[doc(hidden)]
    pub fn record_in<'a>(&self, manifest: &'a Manifest) -> Result<&'a pcr_format::Record> {
        let Range { start, end } = self.range;
        let record = manifest.records().get(self.record);
        record
            .filter(|record| start <= end && end <= record.file_len())
            .ok_or_else(|| Error::OutOfRange(self.clone()))
    }
}

/// What a store has done so far.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// The bytes of records that came from storage.
    pub bytes_read: u64,
    /// The requests for them that were sent to a server or a network file system.
    pub requests: u64,
    /// The requests that failed and were sent again.
    pub retries: u64,
    /// The bytes that a loader found in its cache.
    pub bytes_from_cache: u64,
    /// For how long a loader had at least one read of storage under way.
    pub busy: Duration,
}
