//! What a run needs from the place that it writes to.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pcr_format::{Record, RecordWriter};
use pcr_store::{Bytes, Store};

use crate::error::Result;
use crate::output::claim::Claim;

/// Gives the destination for a claim, or says why the run may not write there.
pub(crate) type Opener = Arc<dyn Fn(&Claim<'_>) -> Result<Box<dyn Destination>> + Send + Sync>;

/// The files of one dataset, held for one run. Dropping it lets the next run in.
///
/// It asks only for what an object store also gives: a file appears whole or not at all, and the
/// manifest is replaced on a condition. Nothing is renamed, and the journal may be kept elsewhere.
pub(crate) trait Destination: Send + Sync {
    /// For messages and the summary.
    fn location(&self) -> &Path;

    /// A local folder for temporary files.
    fn scratch_folder(&self) -> &Path;

    /// Where temporary data goes once there is too much for the scratch folder, if that is on another disk.
    fn scratch_objects(&self) -> Option<Arc<dyn ScratchObjects>>;

    /// Opens the dataset that is there, which must exist.
    fn open_dataset(&self) -> Result<Arc<dyn Store>>;

    fn list(&self) -> Result<Vec<String>>;

    /// A whole file, or `None` if there is none of that name.
    fn read(&self, name: &str) -> Result<Option<Vec<u8>>>;

    /// Stores the writer's samples as a record, and leaves the writer empty.
    fn put_record(&mut self, writer: &mut RecordWriter) -> Result<Record>;

    /// Stores a finished record.
    fn put_record_bytes(&mut self, record: &Record, bytes: Bytes) -> Result<()>;

    /// Stores a record of the dataset in the folder `from` without moving its bytes, or returns false.
    fn link_record(&mut self, record: &Record, from: &Path) -> Result<bool>;

    /// Waits until the records given so far are stored. Only then are their failures known.
    fn flush(&mut self) -> Result<()>;

    /// Whether no other run can be about to commit here. Only then is it safe, before this run's own
    /// commit, to remove records that it did not write.
    fn excludes_others(&self) -> bool;

    /// Replaces the manifest, once every record stored so far would outlast a crash.
    ///
    /// Returns false, and changes nothing, unless the present manifest is `expected`.
    fn put_manifest(&mut self, bytes: &[u8], expected: Option<&[u8]>) -> Result<bool>;

    /// Cuts the journal to its first `len` bytes, and makes it if there is none.
    fn start_journal(&mut self, len: u64) -> Result<()>;

    /// A crash may lose or tear what was added.
    fn extend_journal(&mut self, bytes: &[u8]) -> Result<()>;

    /// Removes a file, if it is there.
    fn remove(&mut self, name: &str) -> Result<()>;

    /// Removes the folder of a part. Its manifest goes first, so that a kill leaves no part that looks
    /// whole and lacks records.
    fn remove_part(&mut self, name: &str) -> Result<()>;

    /// Writes a file beside the dataset, with its name and `suffix`, and says where. `None` removes it.
    fn put_beside(&mut self, suffix: &str, bytes: Option<&[u8]>) -> Result<PathBuf>;
}

/// Numbered temporary objects in a destination, which last as long as it does.
pub(crate) trait ScratchObjects: Send + Sync {
    fn put(&self, number: usize, bytes: Bytes) -> Result<()>;

    fn get(&self, number: usize, range: Range<u64>) -> Result<Bytes>;
}
