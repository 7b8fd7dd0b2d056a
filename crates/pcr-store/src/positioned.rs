//! A folder read with ordinary reads, whose failures are errors and not signals.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::Bytes;
use pcr_format::{Dataset, Manifest};

use crate::cancel::Cancel;
use crate::error::Result;
use crate::mapped::record_error;
use crate::request::Request;
use crate::store::{Stats, Store};

const READS_AHEAD: usize = 8;

pub(crate) struct PositionedStore {
    /// Only its folder and manifest are used, so it maps nothing.
    dataset: Dataset,
    location: String,
    is_remote: bool,
    bytes_read: AtomicU64,
    requests: AtomicU64,
}

impl PositionedStore {
    pub fn open(folder: &Path, is_remote: bool) -> Result<Self> {
        let dataset = Dataset::open(folder)?;
        let location = dataset.path().display().to_string();
        Ok(Self { dataset, location, is_remote, bytes_read: 0.into(), requests: 0.into() })
    }
}

impl Store for PositionedStore {
    fn location(&self) -> &str {
        &self.location
    }

    fn manifest(&self) -> &Manifest {
        self.dataset.manifest()
    }

    fn read(&self, requests: &[Request], out: &mut Vec<Bytes>, cancel: &Cancel) -> Result<()> {
        for requests in requests.chunk_by(|a, b| a.record == b.record) {
            let record = requests[0].record_in(self.manifest())?;
            let path = self.dataset.path().join(record.name());
            let blame = |cause| record_error(&path, cause);
            let file = File::open(&path).map_err(blame)?;
            let len = file.metadata().map_err(blame)?.len();
            record.check_len(len).map_err(|error| error.within(&self.location))?;
            for request in requests {
                cancel.check()?;
                request.record_in(self.manifest())?;
                out.push(read_range(&file, request.range.clone()).map_err(blame)?);
                self.bytes_read.fetch_add(request.bytes(), Relaxed);
                self.requests.fetch_add(1, Relaxed);
            }
        }
        Ok(())
    }

    fn reads_ahead(&self) -> usize {
        READS_AHEAD
    }

    fn is_remote(&self) -> bool {
        self.is_remote
    }

    fn stats(&self) -> Stats {
        let (bytes_read, requests) = (self.bytes_read.load(Relaxed), self.requests.load(Relaxed));
        Stats { bytes_read, requests, ..Stats::default() }
    }
}

/// Reads from a file that no other thread is using.
pub(crate) fn read_range(mut file: &File, range: Range<u64>) -> io::Result<Bytes> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    file.seek(SeekFrom::Start(range.start))?;
    file.read_exact(&mut bytes)?;
    Ok(bytes.into())
}

#[cfg(target_os = "linux")]
pub(crate) fn is_on_network(folder: &Path) -> bool {
    const KINDS: [u32; 11] = [
        0x0000_6969, // NFS
        0x0bd0_0bd0, // Lustre
        0x4750_4653, // GPFS
        0x1983_0326, // BeeGFS
        0x00c3_6400, // Ceph
        0xff53_4d42, // CIFS
        0xfe53_4d42, // SMB2
        0x0102_1997, // 9P
        0x5346_414f, // AFS
        0x1803_1977, // WekaFS
        0x6573_5546, // FUSE, as which buckets are mounted
    ];
    rustix::fs::statfs(folder).is_ok_and(|found| KINDS.contains(&(found.f_type as u32)))
}

#[cfg(target_os = "macos")]
pub(crate) fn is_on_network(folder: &Path) -> bool {
    const MNT_LOCAL: u32 = 0x1000;
    rustix::fs::statfs(folder).is_ok_and(|found| found.f_flags & MNT_LOCAL == 0)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub(crate) fn is_on_network(_: &Path) -> bool {
    false
}
