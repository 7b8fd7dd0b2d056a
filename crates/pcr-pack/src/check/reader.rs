//! Reads whole samples from a store, with every piece checked.

use std::ops::Range;
use std::sync::Arc;

use pcr_format::{Dataset, Entry, Field, Manifest, Record, Section, Value};
use pcr_jpeg::Transcoder;
use pcr_store::{Bytes, Cancel, Request, Store};

use crate::error::{Error, Result};
use crate::sample::stored::Stored;

/// A sample as a dataset holds it, up to some level.
pub(crate) struct StoredSample<'a> {
    pub key: String,
    pub label: Option<i64>,
    pub image: Stored,
    pub fields: Vec<(&'a Field, Value)>,
}

#[derive(Clone, Copy)]
pub(crate) struct SampleReader<'a> {
    store: &'a dyn Store,
    reads_originals: bool,
}

/// The sections that are read for every sample, in the order that they are taken.
const ALWAYS: [Section; 3] = [Section::Key, Section::SourceSize, Section::Metadata];
const ORIGINALS: [Section; 2] = [Section::Original, Section::Rebuild];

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
        Self { store, reads_originals: false }
    }

    /// A reader whose samples come with their originals.
    pub fn with_originals(self) -> Self {
        Self { reads_originals: true, ..self }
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

    /// Every sample up to `level`, with its id. Each record takes two large reads, when it is reached.
    pub fn samples(self, level: u8) -> impl Iterator<Item = Result<(u64, StoredSample<'a>)>> {
        (0..self.manifest().records().len()).flat_map(move |position| {
            match self.record(position, level) {
                Ok(samples) => self.manifest().ids(position).zip(samples).map(Ok).collect(),
                Err(error) => vec![Err(error)],
            }
        })
    }

    /// The samples of the record at `position` in the manifest, up to `level`.
    pub fn record(self, position: usize, level: u8) -> Result<Vec<StoredSample<'a>>> {
        let record = &self.manifest().records()[position];
        // Metadata and large fields lie after the last level, and originals after those.
        let tail_start = record.level_end(u8::MAX);
        let tail_end = match self.reads_originals {
            true => record.file_len(),
            false => record.section_range(Section::Original).start,
        };
        let parts =
            read(self.store, position, &[0..record.level_end(level), tail_start..tail_end])?;
        self.blame(record.check_header(&parts[0]))?;
        let cut = |range: &Range<u64>| match range.start.checked_sub(tail_start) {
            _ if range.is_empty() => Bytes::new(),
            Some(start) => parts[1].slice(start as usize..(range.end - tail_start) as usize),
            None => parts[0].slice(range.start as usize..range.end as usize),
        };
        let sample = |slot| {
            let entry = record.entry(slot, &parts[0], 0)?;
            self.assemble(
                record,
                &entry,
                level,
                self.ranges(&entry, level).iter().map(cut).collect(),
            )
        };
        self.blame((0..record.samples()).map(sample).collect())
    }

    /// The source file of the sample `id`, if it was kept. `sample` has all levels and its original.
    pub fn original(
        self,
        transcoder: &mut Transcoder,
        id: u64,
        sample: &StoredSample<'_>,
    ) -> Result<Option<Vec<u8>>> {
        let record = &self.manifest().records()[self.manifest().locate(id)?.0];
        let original = sample.image.original(transcoder);
        self.blame(original.map_err(|error| not_rebuilt(record, &sample.key, &error)))
    }

    /// One sample up to `level`, in a small read for each of its pieces.
    pub fn sample(self, id: u64, level: u8) -> Result<StoredSample<'a>> {
        let (position, slot) = self.manifest().locate(id)?;
        let record = &self.manifest().records()[position];
        let range = record.index_range(slot..slot + 1);
        let index = read_one(self.store, position, range.clone())?;
        let entry = self.blame(record.entry(slot, &index, range.start))?;
        let pieces = read(self.store, position, &self.ranges(&entry, level))?;
        self.blame(self.assemble(record, &entry, level, pieces))
    }

    /// Where a sample's pieces lie, in the order that [`assemble`](Self::assemble) takes them.
    fn ranges(self, entry: &Entry<'_>, level: u8) -> Vec<Range<u64>> {
        let fields = self.manifest().fields().iter().map(Field::section);
        let originals = ORIGINALS.into_iter().filter(|_| self.reads_originals);
        let sections = ALWAYS.into_iter().chain(fields).chain(originals);
        sections.chain((1..=level).map(Section::Level)).map(|s| entry.range(s)).collect()
    }

    fn assemble(
        self,
        record: &Record,
        entry: &Entry<'_>,
        level: u8,
        pieces: Vec<Bytes>,
    ) -> pcr_format::Result<StoredSample<'a>> {
        let mut pieces = pieces.into_iter();
        let mut next = || pieces.next().unwrap_or_default();
        let key = entry.key(&next(), entry.range(Section::Key).start)?.into();
        let source_size = entry.source_size(&next(), entry.range(Section::SourceSize).start)?;
        let metadata = next();
        entry.check(Section::Metadata, &metadata)?;
        let mut fields = Vec::new();
        for field in self.manifest().fields() {
            let value = entry.field(field, &next(), entry.range(field.section()).start)?;
            fields.extend(value.map(|value| (field, value)));
        }
        let mut checked = |section| {
            let piece = next();
            entry.check(section, &piece).map(|()| piece)
        };
        let [whole, rebuild] = ORIGINALS
            .map(|kept| if self.reads_originals { checked(kept) } else { Ok(Bytes::new()) });
        let levels = (1..=level).map(Section::Level).map(checked).collect::<Result<_, _>>()?;
        let ((width, height), is_reencoded) = (entry.size(), entry.is_reencoded());
        let fits_exactly = self.manifest().packing().max_side == Some(width.max(height));
        let image = Stored {
            levels,
            metadata,
            whole: whole?,
            rebuild: rebuild?,
            is_reencoded,
            had_trailing_data: entry.had_trailing_data(),
            source_size,
            is_size_lost: is_reencoded && fits_exactly && source_size.is_none(),
            source_bytes: source_share(record, entry),
            order_offset: 0,
        };
        Ok(StoredSample { key, label: entry.label(), image, fields })
    }

    /// Puts the dataset's folder or URL before the name of the record at fault.
    fn blame<T>(self, result: pcr_format::Result<T>) -> Result<T> {
        Ok(result.map_err(|error| error.within(self.store.location()))?)
    }
}

/// A sample's share of its record's source bytes, by the length of its first level. The shares add up
/// to the record's total.
fn source_share(record: &Record, entry: &Entry<'_>) -> u64 {
    let (all, own) = (record.section_range(Section::Level(1)), entry.range(Section::Level(1)));
    let total = u128::from(record.source_bytes());
    let up_to =
        |end: u64| total * u128::from(end - all.start) / u128::from(all.end - all.start).max(1);
    (up_to(own.end) - up_to(own.start)) as u64
}

/// The error for an original that does not come back as it was packed.
pub(crate) fn not_rebuilt(
    record: &Record,
    key: &str,
    error: &pcr_jpeg::Error,
) -> pcr_format::Error {
    let cause = match error {
        pcr_jpeg::Error::Corrupt(cause) => (*cause).into(),
        other => other.to_string(),
    };
    let cause = format!("its sample {key:?} cannot be given back: {cause}");
    pcr_format::Error::Damaged { file: record.name().into(), cause }
}
