//! What the caches in memory and on disk have in common.

use bytes::Bytes;
use pcr_format::Record;

use crate::cancel::Cancel;
use crate::error::Result;
use crate::piece::LocatedPiece;

/// One dataset's view of a cache. What it cannot give or keep is simply not cached, so its only
/// error is that the caller cancelled while it waited.
///
/// It is given only intact bytes and gives only intact bytes. Pieces come sorted as in storage.
pub(crate) trait CacheBackend: Send + Sync {
    fn head(&self, position: usize, record: &Record) -> Option<Bytes>;

    fn keep_head(
        &self,
        position: usize,
        record: &Record,
        head: &[u8],
        cancel: &Cancel,
    ) -> Result<()>;

    /// Sets the bytes of those pieces that it holds.
    fn find(&self, pieces: &mut [LocatedPiece<'_>]);

    /// Returns whether there was room for all.
    fn keep(&self, pieces: &[LocatedPiece<'_>], cancel: &Cancel) -> Result<bool>;
}
