//! A cache in the memory of one process. It takes no lock, so a forked child inherits it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::Bytes;
use once_cell::race::OnceBox;
use pcr_format::{Manifest, Record};

use super::backend::CacheBackend;
use crate::cancel::Cancel;
use crate::error::Result;
use crate::piece::LocatedPiece;

/// What a buffer costs apart from its bytes: its handle, its counter, and the allocator's headers.
const OVERHEAD: u64 = 96;

type Cell = OnceBox<Bytes>;

pub(super) struct MemoryCache {
    room: AtomicU64,
    levels: usize,
    heads: Vec<Cell>,
    /// For each record, a cell for each level of each sample.
    pieces: Vec<OnceBox<Vec<Cell>>>,
}

impl MemoryCache {
    pub fn new(manifest: &Manifest, limit: u64) -> Self {
        let (records, levels) = (manifest.records().len(), manifest.levels().into());
        Self { room: limit.into(), levels, heads: empty(records), pieces: empty(records) }
    }

    fn index(&self, wanted: &LocatedPiece<'_>) -> usize {
        wanted.piece.slot as usize * self.levels + usize::from(wanted.level()) - 1
    }

    /// Sets `cell` if there is room for `cost`.
    fn fill<'a, T>(
        &self,
        cell: &'a OnceBox<T>,
        cost: u64,
        make: impl FnOnce() -> T,
    ) -> Option<&'a T> {
        if cell.get().is_none() {
            self.room.fetch_update(Relaxed, Relaxed, |room| room.checked_sub(cost)).ok()?;
            if cell.set(Box::new(make())).is_err() {
                self.room.fetch_add(cost, Relaxed);
            }
        }
        cell.get()
    }

    /// A copy, since a slice would keep alive the whole read that it came from.
    fn copy_into(&self, cell: &Cell, bytes: &[u8]) -> Option<()> {
        self.fill(cell, bytes.len() as u64 + OVERHEAD, || Bytes::copy_from_slice(bytes)).map(drop)
    }
}

impl CacheBackend for MemoryCache {
    fn head(&self, position: usize, _: &Record) -> Option<Bytes> {
        self.heads[position].get().cloned()
    }

    fn keep_head(&self, position: usize, _: &Record, head: &[u8], _: &Cancel) -> Result<()> {
        self.copy_into(&self.heads[position], head);
        Ok(())
    }

    fn find(&self, pieces: &mut [LocatedPiece<'_>]) {
        for wanted in pieces {
            let cells = self.pieces[wanted.piece.record].get();
            wanted.bytes = cells.and_then(|cells| cells[self.index(wanted)].get().cloned());
        }
    }

    fn keep(&self, pieces: &[LocatedPiece<'_>], _: &Cancel) -> Result<bool> {
        let keep = |wanted: &LocatedPiece<'_>| {
            let count = wanted.record.samples() as usize * self.levels;
            let cost = (count * size_of::<Cell>()) as u64;
            let cells = self.fill(&self.pieces[wanted.piece.record], cost, || empty(count))?;
            self.copy_into(&cells[self.index(wanted)], wanted.bytes.as_ref()?)
        };
        Ok(pieces.iter().filter_map(keep).count() == pieces.len())
    }
}

fn empty<T>(count: usize) -> Vec<OnceBox<T>> {
    std::iter::repeat_with(OnceBox::new).take(count).collect()
}
