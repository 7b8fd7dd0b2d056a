//! A cache in the memory of one process. It takes no lock, so a forked child inherits it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::Bytes;
use once_cell::race::OnceBox;
use pcr_format::{Manifest, Record, Section};

use super::backend::CacheBackend;
use crate::cancel::Cancel;
use crate::error::Result;
use crate::piece::{LocatedPiece, Piece};

/// What a buffer costs apart from its bytes: its handle, its counter, and the allocator's headers.
const OVERHEAD: u64 = 96;

type Cell = OnceBox<Bytes>;
/// A cell for each sample of a record, made when the first is needed.
type Column = OnceBox<Vec<Cell>>;

pub(super) struct MemoryCache {
    room: AtomicU64,
    levels: usize,
    /// The number of sections that can be cached: the levels, the original and the fields.
    sections: usize,
    heads: Vec<Cell>,
    /// For each record, a column for each of those sections.
    pieces: Vec<OnceBox<Vec<Column>>>,
}

impl MemoryCache {
    pub fn new(manifest: &Manifest, limit: u64) -> Self {
        let (records, levels) = (manifest.records().len(), manifest.levels().into());
        let sections = levels + 1 + manifest.fields().len();
        Self { room: limit.into(), levels, sections, heads: empty(records), pieces: empty(records) }
    }

    fn column<'a>(&self, columns: &'a [Column], section: Section) -> Option<&'a Column> {
        match section {
            Section::Level(level) => columns[..self.levels].get(usize::from(level) - 1),
            Section::Original => columns.get(self.levels),
            Section::Field(number) => columns.get(self.levels + 1 + usize::from(number)),
            _ => None,
        }
    }

    /// Gives `table` `len` empty cells, if it has none and there is room.
    fn table<'a, T>(
        &self,
        table: &'a OnceBox<Vec<OnceBox<T>>>,
        len: usize,
    ) -> Option<&'a Vec<OnceBox<T>>> {
        self.fill(table, (len * size_of::<OnceBox<T>>()) as u64, || empty(len))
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
        let held = |Piece { record, slot, section, .. }| {
            let cells = self.column(self.pieces[record].get()?, section)?.get()?;
            cells[slot as usize].get().cloned()
        };
        pieces.iter_mut().for_each(|wanted| wanted.bytes = held(wanted.piece));
    }

    fn keep(&self, pieces: &[LocatedPiece<'_>], _: &Cancel) -> Result<bool> {
        let keep = |wanted: &LocatedPiece<'_>| {
            let Piece { record, slot, section, .. } = wanted.piece;
            let column = self.column(self.table(&self.pieces[record], self.sections)?, section)?;
            let cells = self.table(column, wanted.record.samples() as usize)?;
            self.copy_into(&cells[slot as usize], wanted.bytes.as_ref()?)
        };
        Ok(pieces.iter().filter_map(keep).count() == pieces.len())
    }
}

fn empty<T>(count: usize) -> Vec<OnceBox<T>> {
    std::iter::repeat_with(OnceBox::new).take(count).collect()
}
