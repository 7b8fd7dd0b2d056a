//! A cache in a folder.
//!
//! Each file mirrors a stretch of one record: its head, or one level of a range of its samples. A
//! file gets its full length when it is made, and its pieces as they are fetched. Nothing records
//! which pieces are there, because the record's own checksums tell. So a gap, a torn write and a
//! damaged byte are all just misses, and writers need no lock: they would write the same bytes.

use std::fs::File;
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytes::Bytes;
use pcr_format::{Manifest, Record};

use super::backend::CacheBackend;
use super::quota::Quota;
use crate::cancel::Cancel;
use crate::error::Result;
use crate::piece::{LocatedPiece, extent};
use crate::positioned::read_range;

/// A range of samples has about this size at full fidelity. Files are named by their place in the
/// record, so another value would only miss what this one stored.
const GROUP_BYTES: u64 = 4 << 20;

pub(super) struct Disk {
    quota: Quota,
    stopped: AtomicBool,
}

impl Disk {
    pub fn open(folder: &Path, limit: Option<u64>, manifest: &Manifest) -> io::Result<Self> {
        let disk = Self { quota: Quota::new(folder)?, stopped: AtomicBool::new(false) };
        match disk.quota.join(limit, manifest) {
            Err(cause) if is_passing(&cause) => disk.stop(&cause),
            joined => joined?,
        }
        Ok(disk)
    }

    fn path(&self, record: &Record, stretch: &Range<u64>) -> PathBuf {
        self.quota.folder_of(record).join(format!("{}-{}", stretch.start, stretch.end))
    }

    /// Writes parts of a stretch, each at its offset in the record. False if there is no room.
    fn write<'a>(
        &self,
        record: &Record,
        stretch: &Range<u64>,
        parts: impl IntoIterator<Item = (u64, &'a [u8])>,
    ) -> bool {
        let write = || {
            let path = self.path(record, stretch);
            let Some(mut file) = self.quota.admit(&path, stretch.end - stretch.start)? else {
                return Ok(false);
            };
            for (offset, bytes) in parts {
                file.seek(SeekFrom::Start(offset - stretch.start))?;
                file.write_all(bytes)?;
            }
            Ok(true)
        };
        !self.stopped.load(Relaxed)
            && write().inspect_err(|cause| self.stop(cause)).unwrap_or(false)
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

impl CacheBackend for Disk {
    fn head(&self, _: usize, record: &Record) -> Option<Bytes> {
        let stretch = 0..record.head_end();
        let head = read_range(&File::open(self.path(record, &stretch)).ok()?, stretch).ok()?;
        record.verify_head(&head).is_ok().then_some(head)
    }

    fn keep_head(&self, _: usize, record: &Record, head: &[u8], _: &Cancel) -> Result<()> {
        self.write(record, &(0..record.head_end()), [(0, head)]);
        Ok(())
    }

    fn find(&self, pieces: &mut [LocatedPiece<'_>]) {
        for group in pieces.chunk_by_mut(share_a_file) {
            let Some(stretch) = stretch_of(group) else { continue };
            let Ok(file) = File::open(self.path(group[0].record, &stretch)) else { continue };
            for span in group.chunk_by_mut(LocatedPiece::touches) {
                let Range { start, end } = extent(span);
                let local = start - stretch.start..end - stretch.start;
                let Ok(bytes) = read_range(&file, local) else { continue };
                for wanted in span {
                    wanted.bytes = Some(wanted.cut(&bytes, start)).filter(|b| wanted.accepts(b));
                }
            }
        }
    }

    fn keep(&self, pieces: &[LocatedPiece<'_>], _: &Cancel) -> Result<bool> {
        let mut kept_all = true;
        for group in pieces.chunk_by(share_a_file) {
            let parts = group.iter().filter_map(|w| Some((w.range.start, w.bytes.as_deref()?)));
            kept_all &= stretch_of(group).is_some_and(|s| self.write(group[0].record, &s, parts));
        }
        Ok(kept_all)
    }
}

/// Whether the folder is a usable one that is only full or busy now.
fn is_passing(cause: &io::Error) -> bool {
    use ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull, TimedOut};
    matches!(cause.kind(), FileTooLarge | QuotaExceeded | StorageFull | TimedOut)
}

/// The range of samples that a piece is stored with.
fn slots_of(wanted: &LocatedPiece<'_>) -> Range<u32> {
    let samples = wanted.record.samples();
    let groups = wanted.record.level_end(u8::MAX).div_ceil(GROUP_BYTES);
    let each = u64::from(samples).div_ceil(groups) as u32;
    let start = wanted.piece.slot / each * each;
    start..start.saturating_add(each).min(samples)
}

fn share_a_file(a: &LocatedPiece<'_>, b: &LocatedPiece<'_>) -> bool {
    (a.piece.record, a.piece.section) == (b.piece.record, b.piece.section)
        && slots_of(a).contains(&b.piece.slot)
}

/// The bytes of the record that the group's file mirrors, unless the index is damaged.
fn stretch_of(group: &[LocatedPiece<'_>]) -> Option<Range<u64>> {
    let (LocatedPiece { record, piece, .. }, slots) = (&group[0], slots_of(&group[0]));
    let entry = |slot| record.entry(slot, piece.head, 0).ok();
    let last = entry(slots.end - 1)?;
    let stretch = entry(slots.start)?.range_through(&last, piece.section);
    let pieces = extent(group);
    (stretch.start <= pieces.start && pieces.end <= stretch.end).then_some(stretch)
}
