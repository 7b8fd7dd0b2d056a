//! The interface that every kind of storage implements.

use std::ops::Range;
use std::time::Duration;

use bytes::Bytes;
use pcr_format::Manifest;

use crate::cancel::Cancel;
use crate::error::{Error, Result};
use crate::request::Request;
use crate::scratch::{ReadScratch, ReadSession};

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

    /// As [`read`](Self::read), but it may put the bytes in `scratch` and so allocate nothing.
    #[doc(hidden)]
    fn read_with(
        &self,
        requests: &[Request],
        _scratch: &mut ReadScratch,
        out: &mut Vec<Bytes>,
        cancel: &Cancel,
    ) -> Result<()> {
        self.read(requests, out, cancel)
    }

    /// Says that these ranges will be read soon, so that a local disk can work on all of them at once.
    #[doc(hidden)]
    fn will_read(&self, _requests: &[Request], _session: &ReadSession) {}

    /// How many calls of [`read`](Self::read) should be under way ahead of the bytes' use.
    ///
    /// 0 means that reads are as quick as a local disk's, so each thread may read for itself.
    fn reads_ahead(&self) -> usize;

    /// Whether reads cross a network, so that a few large ones are better than many small ones.
    fn is_remote(&self) -> bool {
        false
    }

    /// Totals since the store was opened.
    fn stats(&self) -> Stats;
}

impl Request {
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
