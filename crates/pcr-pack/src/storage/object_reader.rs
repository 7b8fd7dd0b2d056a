//! Reads an object as a file, in blocks that grow while the reading goes forward.

use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;

use pcr_store::Bytes;

use crate::storage::bucket::Bucket;

const FIRST_BLOCK: u64 = 96 << 10;
/// The store fetches a block of this size in several requests at once.
const MAX_BLOCK: u64 = 32 << 20;
/// A skip of up to this much, as over a tar's member, still counts as reading on.
const MAX_SKIP: u64 = 2 << 20;

pub(crate) struct ObjectReader {
    bucket: Arc<Bucket>,
    name: String,
    len: u64,
    position: u64,
    /// The last block, and where it starts.
    block: (u64, Bytes),
    /// The size of the next block, if the caller has said it.
    wanted: Option<u64>,
}

impl ObjectReader {
    pub(super) fn open(bucket: Arc<Bucket>, name: String) -> io::Result<Self> {
        let len = bucket.version(&name)?.len;
        Ok(Self { bucket, name, len, position: 0, block: Default::default(), wanted: None })
    }

    pub(super) fn len(&self) -> u64 {
        self.len
    }

    pub(super) fn will_read(&mut self, len: u64) {
        self.wanted = Some(len);
    }
}

impl Read for ObjectReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.position >= self.len || buffer.is_empty() {
            return Ok(0);
        }
        let (start, last_len) = (self.block.0, self.block.1.len() as u64);
        let end = start + last_len;
        if !(start..end).contains(&self.position) {
            let is_onward = (end..=end + MAX_SKIP).contains(&self.position);
            let grown = FIRST_BLOCK.max(if is_onward { 4 * last_len } else { 0 });
            let size = self.wanted.take().unwrap_or(grown).max(buffer.len() as u64).min(MAX_BLOCK);
            let range = self.position..self.len.min(self.position + size);
            self.block = (self.position, self.bucket.read(&self.name, range)?);
        }
        let len = (&self.block.1[(self.position - self.block.0) as usize..]).read(buffer)?;
        self.position += len as u64;
        Ok(len)
    }
}

impl Seek for ObjectReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.len.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
