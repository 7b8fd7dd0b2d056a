//! Uploads in the background, with a limit on the memory that they hold.

use std::collections::VecDeque;
use std::path::Path;
use std::thread::{self, JoinHandle};

use crate::error::{Context, Result};

/// One connection to an object store is often slower than the packer.
const MAX_UPLOADS: usize = 4;
/// A record that is larger than this goes alone.
const MAX_BYTES: usize = 512 << 20;

/// The uploads under way, from the oldest, each with its size.
#[derive(Default)]
pub(super) struct Uploads(VecDeque<(usize, JoinHandle<Result<()>>)>);

impl Uploads {
    /// Waits for room, and then starts `upload`. It fails if an earlier one has.
    pub fn start(
        &mut self,
        len: usize,
        upload: impl FnOnce() -> Result<()> + Send + 'static,
    ) -> Result<()> {
        while self.0.front().is_some_and(|(_, oldest)| oldest.is_finished() || !self.has_room(len))
        {
            self.finish_oldest()?;
        }
        let thread = thread::Builder::new().name("pcr-upload".into()).spawn(upload);
        self.0.push_back((len, thread.cannot("start", Path::new("a thread to upload with"))?));
        Ok(())
    }

    /// Waits for all of them, and gives the first failure.
    pub fn finish(&mut self) -> Result<()> {
        let results: Vec<_> = (0..self.0.len()).map(|_| self.finish_oldest()).collect();
        results.into_iter().collect()
    }

    fn has_room(&self, len: usize) -> bool {
        let held: usize = self.0.iter().map(|(len, _)| len).sum();
        self.0.len() < MAX_UPLOADS && held + len <= MAX_BYTES
    }

    fn finish_oldest(&mut self) -> Result<()> {
        let Some((_, thread)) = self.0.pop_front() else { return Ok(()) };
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}
