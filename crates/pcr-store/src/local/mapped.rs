//! A folder read through memory maps, for callers who ask for that.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::Bytes;
use memmap2::Mmap;
use once_cell::race::OnceBox;
use pcr_format::{Dataset, Manifest, Record};

use super::record_file::{current_manifest, record_error};
use crate::cancel::Cancel;
use crate::changes::ChangeCheck;
use crate::error::Result;
use crate::request::Request;
use crate::store::{Stats, Store};

const LARGE_READ: usize = 512 << 10;

/// A local folder. Each record is mapped on first use, and reads copy nothing.
///
/// Page faults read more than was asked for, and a file that shrinks kills the process with SIGBUS.
/// It takes no lock, so it keeps working in a forked process.
pub(super) struct MappedStore {
    folder: PathBuf,
    location: String,
    manifest: Manifest,
    maps: Vec<OnceBox<(Bytes, Map)>>,
    changes: ChangeCheck,
    bytes_read: AtomicU64,
}

impl MappedStore {
    /// Reads the manifest in `folder`.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let dataset = Dataset::open(folder)?;
        let manifest = dataset.manifest().clone();
        Ok(Self {
            folder: dataset.path().into(),
            location: dataset.path().display().to_string(),
            maps: manifest.records().iter().map(|_| OnceBox::new()).collect(),
            manifest,
            changes: ChangeCheck::new(),
            bytes_read: AtomicU64::new(0),
        })
    }

    #[cold]
    fn map(&self, record: &Record) -> Result<Box<(Bytes, Map)>> {
        let path = self.folder.join(record.name());
        let map = map_file(&path).map_err(|cause| record_error(&path, cause))?;
        record.check_len(map.len() as u64).map_err(|error| error.within(&self.location))?;
        let map = Map(Arc::new(map));
        Ok(Box::new((Bytes::from_owner(map.clone()), map)))
    }
}

#[derive(Clone)]
struct Map(Arc<Mmap>);

impl AsRef<[u8]> for Map {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Map {
    /// Has the system read a stretch in sequence, where page faults would read it in any order.
    #[cold]
    fn will_need(&self, _range: Range<usize>) {
        #[cfg(unix)]
        let _ = self.0.advise_range(memmap2::Advice::WillNeed, _range.start, _range.len());
    }
}

#[allow(unsafe_code)]
fn map_file(path: &Path) -> io::Result<Mmap> {
    // SAFETY: records are immutable. They get their names once complete, and are afterwards only
    // ever unlinked, which leaves a mapping intact.
    unsafe { Mmap::map(&File::open(path)?) }
}

impl Store for MappedStore {
    fn location(&self) -> &str {
        &self.location
    }

    fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    fn read(&self, requests: &[Request], out: &mut Vec<Bytes>, _: &Cancel) -> Result<()> {
        let explain = |error| self.changes.explain(error, self, || current_manifest(&self.folder));
        for request in requests {
            let record = request.record_in(&self.manifest)?;
            let mapped = self.maps[request.record].get_or_try_init(|| self.map(record));
            let (bytes, map) = mapped.map_err(explain)?;
            let range = request.range.start as usize..request.range.end as usize;
            if range.len() >= LARGE_READ {
                map.will_need(range.clone());
            }
            out.push(bytes.slice(range));
        }
        self.bytes_read.fetch_add(requests.iter().map(Request::bytes).sum(), Relaxed);
        Ok(())
    }

    fn reads_ahead(&self) -> usize {
        0
    }

    fn stats(&self) -> Stats {
        Stats { bytes_read: self.bytes_read.load(Relaxed), ..Stats::default() }
    }
}
