//! Reads whole samples from a store, with every piece checked.

use std::ops::Range;
use std::sync::Arc;

use pcr_format::{Dataset, Entry, Field, Manifest, Section, Value, assemble_jpeg};
use pcr_store::{Bytes, Cancel, Request, Store};

use crate::error::{Error, Result};

/// A sample as a dataset holds it, up to some level.
pub(crate) struct StoredSample<'a> {
    pub key: String,
    pub label: Option<i64>,
    pub is_reencoded: bool,
    /// One piece for each level.
    pub levels: Vec<Bytes>,
    pub metadata: Bytes,
    pub fields: Vec<(&'a Field, Value)>,
}

impl StoredSample<'_> {
    /// A JPEG file of the levels, with these metadata segments.
    pub fn jpeg(&self, metadata: &[u8]) -> Vec<u8> {
        assemble_jpeg(&self.levels.iter().map(|piece| &piece[..]).collect::<Vec<_>>(), metadata)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct SampleReader<'a> {
    store: &'a dyn Store,
}

/// The store of a dataset that is already open.
pub(crate) fn store_of(dataset: &Dataset) -> Result<Arc<dyn Store>> {
    let store = pcr_store::open(dataset.path())?;
    if store.manifest() != dataset.manifest() {
        let cause = "the dataset has changed since it was opened; open it again";
        return Err(Error::in_source(dataset.path(), cause));
    }
    Ok(store)
}

/// Reads some ranges of the record at `position` in the manifest. An empty one costs no request.
pub(crate) fn read(
    store: &dyn Store,
    position: usize,
    ranges: &[Range<u64>],
) -> pcr_store::Result<Vec<Bytes>> {
    let request = |range: &Range<u64>| Request { record: position, range: range.clone() };
    let requests: Vec<_> = ranges.iter().filter(|range| !range.is_empty()).map(request).collect();
    let mut found = Vec::new();
    store.read(&requests, &mut found, &Cancel::default())?;
    let mut found = found.into_iter();
    let bytes = |range: &Range<u64>| if range.is_empty() { None } else { found.next() };
    Ok(ranges.iter().map(bytes).map(Option::unwrap_or_default).collect())
}

/// As [`read`], for one range.
pub(crate) fn read_one(
    store: &dyn Store,
    position: usize,
    range: Range<u64>,
) -> pcr_store::Result<Bytes> {
    Ok(read(store, position, &[range])?.remove(0))
}

impl<'a> SampleReader<'a> {
    pub fn new(store: &'a dyn Store) -> Self {
        Self { store }
    }

    pub fn manifest(self) -> &'a Manifest {
        self.store.manifest()
    }

    /// Gives `visit` the id, key and label of every sample. It reads only the records' heads.
    pub fn for_each_key(self, mut visit: impl FnMut(u64, &str, Option<i64>)) -> Result<()> {
        for (position, record) in self.manifest().records().iter().enumerate() {
            let head = read_one(self.store, position, 0..record.head_end())?;
            self.blame(record.check_header(&head))?;
            for (slot, id) in (0..).zip(self.manifest().ids(position)) {
                let entry = self.blame(record.entry(slot, &head, 0))?;
                visit(id, self.blame(entry.key(&head, 0))?, entry.label());
            }
        }
        Ok(())
    }

    /// Gives `visit` the id and index entry of every sample. It reads only the records' indexes.
    pub fn for_each_entry(self, mut visit: impl FnMut(u64, &Entry<'_>)) -> Result<()> {
        for (position, record) in self.manifest().records().iter().enumerate() {
            let range = record.index_range(0..record.samples());
            let index = read_one(self.store, position, range.clone())?;
            for (slot, id) in (0..).zip(self.manifest().ids(position)) {
                visit(id, &self.blame(record.entry(slot, &index, range.start))?);
            }
        }
        Ok(())
    }

    /// Gives `visit` every sample up to `level`, with its id. Each record takes two large reads.
    pub fn for_each_sample(
        self,
        level: u8,
        mut visit: impl FnMut(u64, StoredSample<'a>) -> Result<()>,
    ) -> Result<()> {
        for (position, record) in self.manifest().records().iter().enumerate() {
            // Metadata and large fields lie after the last level.
            let tail_start = record.level_end(u8::MAX);
            let ranges = [0..record.level_end(level), tail_start..record.file_len()];
            let parts = read(self.store, position, &ranges)?;
            self.blame(record.check_header(&parts[0]))?;
            let cut = |range: &Range<u64>| match range.start.checked_sub(tail_start) {
                _ if range.is_empty() => Bytes::new(),
                Some(start) => parts[1].slice(start as usize..(range.end - tail_start) as usize),
                None => parts[0].slice(range.start as usize..range.end as usize),
            };
            for (slot, id) in (0..).zip(self.manifest().ids(position)) {
                let entry = self.blame(record.entry(slot, &parts[0], 0))?;
                let pieces = self.ranges(&entry, level).iter().map(cut).collect();
                visit(id, self.blame(self.assemble(&entry, level, pieces))?)?;
            }
        }
        Ok(())
    }

    /// One sample up to `level`, in a small read for each of its pieces.
    pub fn sample(self, id: u64, level: u8) -> Result<StoredSample<'a>> {
        let (position, slot) = self.manifest().locate(id)?;
        let record = &self.manifest().records()[position];
        let range = record.index_range(slot..slot + 1);
        let index = read_one(self.store, position, range.clone())?;
        let entry = self.blame(record.entry(slot, &index, range.start))?;
        let pieces = read(self.store, position, &self.ranges(&entry, level))?;
        self.blame(self.assemble(&entry, level, pieces))
    }

    /// Where a sample's pieces lie, in the order that [`assemble`](Self::assemble) takes them.
    fn ranges(self, entry: &Entry<'_>, level: u8) -> Vec<Range<u64>> {
        let fields = self.manifest().fields().iter().map(Field::section);
        let sections = [Section::Key, Section::Metadata].into_iter().chain(fields);
        sections.chain((1..=level).map(Section::Level)).map(|s| entry.range(s)).collect()
    }

    fn assemble(
        self,
        entry: &Entry<'_>,
        level: u8,
        pieces: Vec<Bytes>,
    ) -> pcr_format::Result<StoredSample<'a>> {
        let mut pieces = pieces.into_iter();
        let mut next = || pieces.next().unwrap_or_default();
        let key = entry.key(&next(), entry.range(Section::Key).start)?.into();
        let metadata = next();
        entry.check(Section::Metadata, &metadata)?;
        let mut fields = Vec::new();
        for field in self.manifest().fields() {
            let value = entry.field(field, &next(), entry.range(field.section()).start)?;
            fields.extend(value.map(|value| (field, value)));
        }
        let checked = |level| {
            let piece = next();
            entry.check(Section::Level(level), &piece).map(|()| piece)
        };
        let levels = (1..=level).map(checked).collect::<pcr_format::Result<_>>()?;
        let (label, is_reencoded) = (entry.label(), entry.is_reencoded());
        Ok(StoredSample { key, label, is_reencoded, levels, metadata, fields })
    }

    /// Puts the dataset's folder or URL before the name of the record at fault.
    fn blame<T>(self, result: pcr_format::Result<T>) -> Result<T> {
        Ok(result.map_err(|error| error.within(self.store.location()))?)
    }
}
