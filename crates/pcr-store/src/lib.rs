//! The one interface through which a dataset is read: a batch of ranges in, shared buffers out.
//!
//! [`MappedStore`] reads a local folder. [`RateLimited`] wraps any other [`Store`].

mod cancel;
mod error;
mod mapped;
mod rate_limit;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

pub use bytes::Bytes;
use pcr_format::Manifest;

pub use cancel::Cancel;
pub use error::{Error, Result};
pub use mapped::MappedStore;
pub use rate_limit::RateLimited;

/// Opens the dataset at `location` with the store that suits it.
pub fn open(location: impl AsRef<Path>) -> Result<Arc<dyn Store>> {
    Ok(Arc::new(MappedStore::open(location)?))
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
}
