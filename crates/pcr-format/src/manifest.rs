//! Everything that is true of a dataset as a whole.

use std::collections::HashSet;
use std::ops::Range;

use crate::history::Edit;
use crate::{Digest, Error, Field, FieldType, Level, MAX_FIELDS, Record, Result, Section};

/// The manifest's file name in a dataset's folder.
pub const MANIFEST_NAME: &str = "manifest.pcr";

/// How a dataset's images were split into levels. Start from [`Packing::new`] and set the other fields.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Packing {
    /// The ladder's name.
    pub ladder: String,
    /// The ladder's scan script, if it came from one.
    pub script: Option<String>,
    /// The number of levels, which is also the number of `full`.
    pub levels: u8,
    /// The level recommended for training.
    pub standard_level: u8,
    /// The side in pixels of the crops that the levels were fitted to.
    pub train_size: u32,
    /// The seed of the packer's shuffle.
    pub seed: u64,
    /// Images with a side longer than this were shrunk to it.
    pub max_side: Option<u32>,
    /// The red, green and blue that images with transparency were laid over.
    pub background: Option<[u8; 3]>,
    /// The values of a 16-bit image that became 0 and 255. The first is the smaller.
    pub window: Option<(u16, u16)>,
}

impl Packing {
    /// A ladder without a script, for 224-pixel crops, shuffled with seed 0.
    pub fn new(ladder: impl Into<String>, levels: u8, standard_level: u8) -> Self {
        Self {
            ladder: ladder.into(),
            script: None,
            levels,
            standard_level,
            train_size: 224,
            seed: 0,
            max_side: None,
            background: None,
            window: None,
        }
    }
}

/// Which share of its source a dataset holds, when several packers divided the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct Part {
    /// This share, counted from 0.
    pub index: u32,
    /// The number of shares.
    pub count: u32,
    /// A fingerprint of the whole source's listing, which all its shares have in common.
    pub listing: u64,
}

/// A manifest section from a later version, which may be skipped but is not lost on rewriting.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct UnknownSection {
    pub tag: [u8; 4],
    pub flags: u32,
    pub body: Vec<u8>,
}

/// A dataset's classes, levels and records. It does no I/O.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Manifest {
    packing: Packing,
    classes: Vec<String>,
    fields: Vec<Field>,
    part: Option<Part>,
    /// The edits that replaced records, from the oldest.
    pub(crate) history: Vec<Edit>,
    pub(crate) unknown: Vec<UnknownSection>,
    records: Vec<Record>,
    /// The id of each record's first sample, then the number of samples.
    first_ids: Vec<u64>,
    id: Digest,
}

impl Manifest {
    /// A manifest of `records`, whose samples get their ids in this order.
    pub fn new(packing: Packing, classes: Vec<String>, records: Vec<Record>) -> Result<Self> {
        let Packing { levels, standard_level, .. } = packing;
        if !(1..=levels).contains(&standard_level) {
            let cause = format!("standard level {standard_level} is not among the {levels} levels");
            return Err(Error::Misuse(cause));
        }
        if let Some((low, high)) = packing.window.filter(|(low, high)| low >= high) {
            return Err(Error::Misuse(format!("the window from {low} to {high} is empty")));
        }
        let (mut first_ids, mut id) = (vec![0], Digest::ZERO);
        let (mut samples, mut bytes) = (0u64, 0u64);
        for record in &records {
            let refuse = |cause| Error::Misuse(format!("record {:?} {cause}", record.name));
            if !is_safe_name(&record.name) {
                return Err(refuse("does not have a plain name inside the dataset"));
            }
            let mut sections = record.header.sections.iter().map(|extent| extent.tag.section());
            if sections.any(|found| matches!(found, Some(Section::Level(n)) if n > levels)) {
                return Err(refuse("has more levels than the dataset"));
            }
            // With this bound, no total over the records can overflow.
            bytes = bytes.saturating_add(record.file_len()).saturating_add(record.source_bytes);
            if bytes >> 63 != 0 {
                return Err(refuse("takes the dataset past 2^63 bytes"));
            }
            samples += u64::from(record.samples());
            first_ids.push(samples);
            id = id.chain(record.digest);
        }
        let (fields, history, unknown) = Default::default();
        Ok(Self { packing, classes, fields, part: None, history, unknown, records, first_ids, id })
    }

    /// The same dataset with these fields, which get their numbers in this order.
    pub fn with_fields(
        self,
        fields: impl IntoIterator<Item = (String, FieldType)>,
    ) -> Result<Self> {
        let field = |(number, (name, kind))| Field { number, name, kind };
        let fields: Vec<_> = (0..=MAX_FIELDS as u16).zip(fields).map(field).collect();
        let names: HashSet<_> = fields.iter().map(Field::name).collect();
        if fields.len() > MAX_FIELDS || names.len() < fields.len() {
            let cause = format!("a dataset has up to {MAX_FIELDS} fields, each with its own name");
            return Err(Error::Misuse(cause));
        }
        Ok(Self { fields, ..self })
    }

    /// The same dataset, with the history of `earlier`, and its sections that this version does not know.
    ///
    /// Whoever rewrites a manifest passes them on this way.
    #[must_use]
    #[doc(hidden)]
    pub fn with_unknown_sections_of(self, earlier: &Self) -> Self {
        Self { history: earlier.history.clone(), unknown: earlier.unknown.clone(), ..self }
    }

    /// Whether it, or one of its records, has a section that this version does not know.
    #[doc(hidden)]
    pub fn has_unknown_sections(&self) -> bool {
        let mut sections = self.records.iter().flat_map(|record| &record.header.sections);
        !self.unknown.is_empty() || sections.any(|extent| extent.tag.section().is_none())
    }

    /// The same dataset, marked as one share of its source.
    #[doc(hidden)]
    pub fn with_part(self, part: Part) -> Result<Self> {
        let Part { index, count, .. } = part;
        if index >= count {
            return Err(Error::Misuse(format!("there is no part {index} among {count}")));
        }
        Ok(Self { part: Some(part), ..self })
    }

    /// The dataset's id, which follows from its records' contents and order.
    pub fn id(&self) -> Digest {
        self.id
    }

    /// The manifest of the first records alone, if they once made the dataset `id`.
    ///
    /// A job saved before an append finds the samples that it began with this way.
    pub fn prefix_with_id(&self, id: Digest) -> Option<Self> {
        let mut chain = Digest::ZERO;
        let last = self.records.iter().position(|record| {
            chain = chain.chain(record.digest);
            chain == id
        })?;
        self.first_records(last + 1)
    }

    pub(crate) fn first_records(&self, count: usize) -> Option<Self> {
        let digests = self.records.get(..count)?.iter().map(Record::digest);
        let mut prefix = Self { id: digests.fold(Digest::ZERO, Digest::chain), ..self.clone() };
        prefix.records.truncate(count);
        prefix.first_ids.truncate(count + 1);
        Some(prefix)
    }

    /// How the images were split into levels.
    pub fn packing(&self) -> &Packing {
        &self.packing
    }

    /// The number of levels.
    #[inline]
    pub fn levels(&self) -> u8 {
        self.packing.levels
    }

    /// The level recommended for training.
    pub fn standard_level(&self) -> u8 {
        self.packing.standard_level
    }

    /// The number that `level` has in this dataset.
    #[inline]
    pub fn resolve(&self, level: Level) -> Result<u8> {
        let levels = self.levels();
        match level {
            Level::Standard => Ok(self.standard_level()),
            Level::Full => Ok(levels),
            Level::Number(number) if (1..=levels).contains(&number) => Ok(number),
            Level::Number(number) => Err(Error::Misuse(format!(
                "there is no level {number}; this dataset has levels 1 to {levels}"
            ))),
        }
    }

    /// The name of each class, by label. Empty when labels are plain integers or absent.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// The fields that samples may carry, by number.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The field of this name, or else the first that differs from it only in letter case.
    pub fn field(&self, name: &str) -> Result<&Field> {
        Field::position(&self.fields, name).map(|position| &self.fields[position]).ok_or_else(
            || {
                let names: Vec<_> = self.fields.iter().map(Field::name).collect();
                Error::Misuse(format!("there is no field {name:?}; this dataset has {names:?}"))
            },
        )
    }

    /// Which share of its source this is, unless it is the whole.
    #[doc(hidden)]
    pub fn part(&self) -> Option<Part> {
        self.part
    }

    /// The records, in the order of their samples' ids.
    #[inline]
    pub fn records(&self) -> &[Record] {
        &self.records
    }

    /// The number of samples.
    #[inline]
    pub fn samples(&self) -> u64 {
        self.first_ids[self.records.len()]
    }

    /// The ids in the record at this position of [`records`](Self::records).
    ///
    /// # Panics
    /// If there is no such record.
    #[inline]
    pub fn ids(&self, record: usize) -> Range<u64> {
        self.first_ids[record]..self.first_ids[record + 1]
    }

    /// The position of the record that holds `id`, and the sample's slot there.
    #[inline]
    pub fn locate(&self, id: u64) -> Result<(usize, u32)> {
        let samples = self.samples();
        if id >= samples {
            let cause = format!("there is no sample {id}; this dataset has {samples} samples");
            return Err(Error::Misuse(cause));
        }
        let record = self.first_ids.partition_point(|&first| first <= id) - 1;
        Ok((record, (id - self.first_ids[record]) as u32))
    }

    /// Splits a run of ids into a run of slots for each record that it touches.
    ///
    /// Ids past the last sample are left out.
    pub fn split(&self, ids: Range<u64>) -> impl Iterator<Item = (usize, Range<u32>)> + '_ {
        let (mut next, end) = (ids.start, ids.end.min(self.samples()));
        std::iter::from_fn(move || {
            let (record, slot) = (next < end).then(|| self.locate(next).ok())??;
            let held = self.ids(record);
            next = held.end.min(end);
            Some((record, slot..(next - held.start) as u32))
        })
    }

    /// The bytes to read for every sample up to `level`, the records' heads included.
    ///
    /// The last level reads [`Record::full_bytes`], which for kept PNGs may be less than the one below.
    pub fn level_bytes(&self, level: u8) -> u64 {
        (0..self.records.len()).map(|record| self.record_level_bytes(record, level)).sum()
    }

    /// The same, for the record at this position.
    #[doc(hidden)]
    pub fn record_level_bytes(&self, record: usize, level: u8) -> u64 {
        let record = &self.records[record];
        if level >= self.levels() { record.full_bytes() } else { record.level_end(level) }
    }

    /// The size of all records and of the manifest.
    pub fn dataset_bytes(&self) -> u64 {
        self.records.iter().map(Record::file_len).sum::<u64>() + self.to_bytes().len() as u64
    }

    /// The total size of the samples' source files.
    pub fn source_bytes(&self) -> u64 {
        self.records.iter().map(Record::source_bytes).sum()
    }

    /// The bytes that are spent on giving the source files back. It is 0 if the dataset holds no originals.
    pub fn original_bytes(&self) -> u64 {
        self.records.iter().map(Record::original_bytes).sum()
    }

    /// How many samples' source files can be given back bit for bit.
    pub fn originals(&self) -> u64 {
        self.records.iter().map(|record| u64::from(record.originals.kept)).sum()
    }

    /// How many samples are lossy at `full`: those that were re-encoded, and have no original.
    pub fn lossy(&self) -> u64 {
        let lossy = |record: &Record| record.reencoded.saturating_sub(record.originals.whole);
        self.records.iter().map(|record| u64::from(lossy(record))).sum()
    }

    /// How many samples have levels that were fitted for the decoder's `midpoint` option.
    ///
    /// Loaders use that option for these samples unless told otherwise.
    pub fn fitted_for_midpoint(&self) -> u64 {
        let fitted = self.records.iter().filter(|record| record.is_fitted_for_midpoint);
        fitted.map(|record| u64::from(record.samples())).sum()
    }

    /// How many samples were re-encoded, so that even their last level is lossy.
    pub fn reencoded(&self) -> u64 {
        self.records.iter().map(|record| u64::from(record.reencoded)).sum()
    }
}

/// Such a name means the same in a path and in a URL, and stays inside the dataset.
fn is_safe_name(name: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    name.split('/').all(|s| !s.is_empty() && !s.starts_with('.') && s.bytes().all(is_plain))
}
