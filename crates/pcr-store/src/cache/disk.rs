//! A cache in a folder.
//!
//! Each file mirrors a segment of one record: its head, or one section of a range of its samples.
//! A file gets its full length when it is made, and its pieces as they are fetched. Nothing records
//! which pieces are there, because the record's own checksums tell. So a gap, a torn write and a
//! damaged byte are all just misses, and writers need no lock: they would write the same bytes.

use std::fs::File;
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use pcr_format::{Manifest, Record, Section};

use super::backend::CacheBackend;
use super::quota::Quota;
use crate::cancel::Cancel;
use crate::error::Result;
use crate::local::read_range;
use crate::piece::{LocatedPiece, extent};

/// A range of samples has about this size at full fidelity. Files are named by their place in the
/// record, so another value would only miss what this one stored.
const GROUP_BYTES: u64 = 4 << 20;
/// Originals and fields may be far larger than the levels, so their ranges go by their own size.
const TAIL_FILE_BYTES: u64 = 1 << 20;

/// Opening cannot be cancelled, so it waits only briefly for another process's lock.
const OPEN_TIMEOUT: Duration = Duration::from_millis(500);

pub(super) struct DiskCache {
    quota: Quota,
    /// Set once a write has failed. From then on the cache is only read.
    stopped: AtomicBool,
}

impl DiskCache {
    pub fn open(folder: &Path, limit: Option<u64>, manifest: &Manifest) -> io::Result<Self> {
        let quota = Quota::new(folder, limit, manifest)?;
        let disk = Self { quota, stopped: AtomicBool::new(false) };
        match disk.quota.register(OPEN_TIMEOUT) {
            Err(cause) if is_out_of_space(&cause) => disk.stop(&cause),
            registered => registered?,
        }
        Ok(disk)
    }

    fn path(&self, record: &Record, segment: &Range<u64>) -> PathBuf {
        self.quota.folder_of(record).join(format!("{}-{}", segment.start, segment.end))
    }

    /// Writes parts of a segment, each at its offset in the record. False if there is no room.
    fn write<'a>(
        &self,
        record: &Record,
        segment: &Range<u64>,
        parts: impl IntoIterator<Item = (u64, &'a [u8])>,
        cancel: &Cancel,
    ) -> Result<bool> {
        if self.stopped.load(Relaxed) {
            return Ok(false);
        }
        let write = || {
            let (path, len) = (self.path(record, segment), segment.end - segment.start);
            let Some(mut file) = self.quota.admit(&path, len, cancel)? else { return Ok(false) };
            for (offset, bytes) in parts {
                file.seek(SeekFrom::Start(offset - segment.start))?;
                file.write_all(bytes)?;
            }
            Ok(true)
        };
        write().or_else(|cause| {
            // A cancelled wait is no fault of the folder's, so later writes go on.
            cancel.check()?;
            self.stop(&cause);
            Ok(false)
        })
    }

    fn mark_used(&self) {
        if let Err(cause) = self.quota.mark_used() {
            self.stop(&cause);
        }
    }

    fn stop(&self, cause: &io::Error) {
        if !self.stopped.swap(true, Relaxed) {
            let folder = self.quota.root().display();
            log::warn!(
                "cannot write to the cache in {folder}: {cause}; loading goes on without adding to it"
            );
        }
    }
}

impl CacheBackend for DiskCache {
    fn head(&self, _: usize, record: &Record) -> Option<Bytes> {
        self.mark_used();
        let segment = 0..record.head_end();
        let head = read_range(&File::open(self.path(record, &segment)).ok()?, segment).ok()?;
        record.verify_head(&head).is_ok().then_some(head)
    }

    fn keep_head(&self, _: usize, record: &Record, head: &[u8], cancel: &Cancel) -> Result<()> {
        self.write(record, &(0..record.head_end()), [(0, head)], cancel).map(drop)
    }

    fn find(&self, pieces: &mut [LocatedPiece<'_>]) {
        self.mark_used();
        for group in pieces.chunk_by_mut(share_a_file) {
            let Some(segment) = segment_of(group) else { continue };
            let Ok(file) = File::open(self.path(group[0].record, &segment)) else { continue };
            for span in group.chunk_by_mut(LocatedPiece::touches) {
                let Range { start, end } = extent(span);
                let local = start - segment.start..end - segment.start;
                let Ok(bytes) = read_range(&file, local) else { continue };
                for wanted in span {
                    wanted.bytes = Some(wanted.cut(&bytes, start)).filter(|b| wanted.accepts(b));
                }
            }
        }
    }

    fn keep(&self, pieces: &[LocatedPiece<'_>], cancel: &Cancel) -> Result<bool> {
        let mut kept_all = true;
        for group in pieces.chunk_by(share_a_file) {
            let parts = group.iter().filter_map(|w| Some((w.range.start, w.bytes.as_deref()?)));
            kept_all &= match segment_of(group) {
                Some(segment) => self.write(group[0].record, &segment, parts, cancel)?,
                None => false,
            };
        }
        Ok(kept_all)
    }
}

fn is_out_of_space(cause: &io::Error) -> bool {
    use ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    matches!(cause.kind(), FileTooLarge | QuotaExceeded | StorageFull)
}

/// The range of samples that a piece is stored with.
fn slots_of(wanted: &LocatedPiece<'_>) -> Range<u32> {
    let samples = wanted.record.samples();
    let groups = match wanted.piece.section {
        Section::Level(_) => wanted.record.level_end(u8::MAX).div_ceil(GROUP_BYTES),
        section => {
            let Range { start, end } = wanted.record.section_range(section);
            (end - start).div_ceil(TAIL_FILE_BYTES)
        }
    };
    let each = u64::from(samples).div_ceil(groups) as u32;
    let start = wanted.piece.slot / each * each;
    start..start.saturating_add(each).min(samples)
}

fn share_a_file(a: &LocatedPiece<'_>, b: &LocatedPiece<'_>) -> bool {
    (a.piece.record, a.piece.section) == (b.piece.record, b.piece.section)
        && slots_of(a).contains(&b.piece.slot)
}

/// The bytes of the record that the group's file mirrors, unless the index is damaged.
fn segment_of(group: &[LocatedPiece<'_>]) -> Option<Range<u64>> {
    let (LocatedPiece { record, piece, .. }, slots) = (&group[0], slots_of(&group[0]));
    let entry = |slot| record.entry(slot, piece.head, 0).ok();
    let last = entry(slots.end - 1)?;
    let segment = entry(slots.start)?.range_through(&last, piece.section);
    let pieces = extent(group);
    (segment.start <= pieces.start && pieces.end <= segment.end).then_some(segment)
}
