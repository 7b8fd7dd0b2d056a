//! Gathers samples in memory and writes them as one record.

use std::io::{self, Write};

use crate::checksum::crc32c;
use crate::entry::{Facts, encode_facts, entry_check, entry_len};
use crate::header::{Header, Tag, header_len};
use crate::originals::Originals;
use crate::{Digest, Error, MAX_FIELD_BYTES, MAX_FIELDS, Record, Result, Section, Value};

/// The longest key, in bytes of UTF-8.
pub const MAX_KEY_BYTES: usize = 4096;

/// A field whose pieces average more than this goes after the levels, where only asking reads it.
const SMALL_FIELD_BYTES: usize = 64;

/// The sections that have no number.
const SINGLE_SECTIONS: [Section; 5] =
    [Section::Key, Section::SourceSize, Section::Metadata, Section::Original, Section::Rebuild];

/// A sample on its way into a [`RecordWriter`]. Start from [`NewSample::new`] and set the other fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NewSample<'a> {
    /// The sample's name in its source.
    pub key: &'a str,
    /// Width and height as stored, from 1 to 65,535.
    pub size: (u32, u32),
    /// What each level adds. The first starts with SOI, and none ends with EOI.
    pub pieces: &'a [Vec<u8>],
    /// Whole APPn and COM segments.
    pub metadata: &'a [u8],
    /// The class index or integer label.
    pub label: Option<i64>,
    /// The value of each field, by its number. Those past the end have none.
    pub fields: &'a [Option<Value>],
    /// The EXIF orientation, from 1 to 8.
    pub orientation: u8,
    /// Whether the source had to be encoded again.
    pub reencoded: bool,
    /// Whether data after the source's end-of-image marker was left out.
    pub had_trailing_data: bool,
    /// The sample's place in its source, below 2⁴⁸.
    pub source_position: u64,
    /// The size of the source file.
    pub source_bytes: u64,
    /// The width and height in the source, before any orientation, if the image was shrunk.
    pub source_size: Option<(u32, u32)>,
    /// The piece of [`Section::Original`].
    pub original: &'a [u8],
    /// The piece of [`Section::Rebuild`].
    pub rebuild: &'a [u8],
}

/// The pieces of a sample that are not given as bytes.
struct Encoded {
    fields: Vec<Vec<u8>>,
    source_size: Vec<u8>,
}

impl<'a> NewSample<'a> {
    /// An upright sample without a label or metadata.
    pub fn new(key: &'a str, size: (u32, u32), pieces: &'a [Vec<u8>]) -> Self {
        Self {
            key,
            size,
            pieces,
            metadata: &[],
            label: None,
            fields: &[],
            orientation: 1,
            reencoded: false,
            had_trailing_data: false,
            source_position: 0,
            source_bytes: 0,
            source_size: None,
            original: &[],
            rebuild: &[],
        }
    }

    fn encode(&self) -> Encoded {
        let to_piece = |value: &Option<Value>| value.as_ref().map_or(vec![], Value::to_piece);
        let sides = self.source_size.into_iter().flat_map(|(width, height)| [width, height]);
        Encoded {
            fields: self.fields.iter().map(to_piece).collect(),
            source_size: sides.flat_map(u32::to_le_bytes).collect(),
        }
    }

    fn piece<'b>(&'b self, section: Section, encoded: &'b Encoded) -> &'b [u8] {
        match section {
            Section::Key => self.key.as_bytes(),
            Section::Level(level) => &self.pieces[usize::from(level) - 1],
            Section::Metadata => self.metadata,
            Section::Field(number) => {
                encoded.fields.get(usize::from(number)).map_or(&[], Vec::as_slice)
            }
            Section::SourceSize => &encoded.source_size,
            Section::Original => self.original,
            Section::Rebuild => self.rebuild,
        }
    }

    fn fault(&self, levels: u8) -> Option<String> {
        let sides = 1..=u32::from(u16::MAX);
        Some(if self.key.is_empty() || self.key.len() > MAX_KEY_BYTES {
            format!("a key must have 1 to {MAX_KEY_BYTES} bytes")
        } else if self.pieces.len() != usize::from(levels) {
            format!("it has {} pieces for {levels} levels", self.pieces.len())
        } else if !sides.contains(&self.size.0) || !sides.contains(&self.size.1) {
            "its sides must be from 1 to 65,535 pixels".into()
        } else if self.source_size.is_some_and(|(width, height)| width == 0 || height == 0) {
            "its source size must not be empty".into()
        } else if !(1..=8).contains(&self.orientation) {
            "its orientation must be from 1 to 8".into()
        } else if self.source_position >> 48 != 0 {
            "its source position must be below 2^48".into()
        } else if self.fields.len() > MAX_FIELDS {
            format!("it has over {MAX_FIELDS} fields")
        } else if self.fields.iter().flatten().any(|value| value.stored_len() > MAX_FIELD_BYTES) {
            "a field has over 64 MiB".into()
        } else {
            return None;
        })
    }
}

#[derive(Debug)]
struct Column {
    section: Section,
    bytes: Vec<u8>,
    /// Each piece's end and checksum.
    cells: Vec<[u32; 2]>,
}

impl Column {
    fn tag(&self) -> Tag {
        tag_of(self.section, self.bytes.len(), self.cells.len())
    }
}

/// Where a section of `len` bytes belongs in a record of this many samples.
pub(crate) fn tag_of(section: Section, len: usize, samples: usize) -> Tag {
    match section {
        Section::Field(number) if len > SMALL_FIELD_BYTES * samples => Tag::large_field(number),
        section => section.into(),
    }
}

/// The header, and its bytes with the index after them. `bodies` are the entries without their checks.
pub(crate) fn encode_head(
    bodies: &[u8],
    samples: usize,
    lengths: &[(Tag, u64)],
) -> (Header, Vec<u8>) {
    let header = Header::new(samples as u32, crc32c(bodies), lengths);
    let mut head = header.to_bytes();
    for (slot, body) in bodies.chunks_exact(bodies.len() / samples).enumerate() {
        head.extend(body);
        head.extend(entry_check(body, header.stamp, slot as u32).to_le_bytes());
    }
    (header, head)
}

/// Builds records, one at a time. It holds the current one in memory.
#[derive(Debug)]
pub struct RecordWriter {
    levels: u8,
    facts: Vec<Facts>,
    /// [`SINGLE_SECTIONS`], the levels, and then as many fields as any sample has had.
    columns: Vec<Column>,
    reencoded: u32,
    originals: Originals,
    source_bytes: u64,
}

impl RecordWriter {
    /// A writer for samples of `levels` pieces each.
    pub fn new(levels: u8) -> Self {
        let sections = SINGLE_SECTIONS.into_iter().chain((1..=levels).map(Section::Level));
        let columns =
            sections.map(|section| Column { section, bytes: vec![], cells: vec![] }).collect();
        Self {
            levels,
            facts: vec![],
            columns,
            reencoded: 0,
            originals: Originals::default(),
            source_bytes: 0,
        }
    }

    /// Adds a sample. After an error the record is as it was.
    pub fn push(&mut self, sample: &NewSample<'_>) -> Result<()> {
        let refuse = |cause| Error::Misuse(format!("cannot store {:?}: {cause}", sample.key));
        if let Some(cause) = sample.fault(self.levels) {
            return Err(refuse(cause));
        }
        let encoded = sample.encode();
        let known_fields = self.columns.len() - usize::from(self.levels) - SINGLE_SECTIONS.len();
        for number in known_fields..encoded.fields.len() {
            let (section, cells) = (Section::Field(number as u16), vec![[0; 2]; self.samples()]);
            self.columns.push(Column { section, bytes: vec![], cells });
        }
        let end =
            |column: &Column| column.bytes.len() + sample.piece(column.section, &encoded).len();
        if self.columns.iter().any(|column| u32::try_from(end(column)).is_err()) {
            return Err(refuse("a section would pass 4 GiB; use smaller records".into()));
        }
        for column in &mut self.columns {
            let piece = sample.piece(column.section, &encoded);
            column.bytes.extend_from_slice(piece);
            column.cells.push([column.bytes.len() as u32, crc32c(piece)]);
        }
        self.facts.push(encode_facts(sample));
        let sections = self.columns.iter().map(|column| column.section);
        self.originals.add(sections.map(|s| (s, sample.piece(s, &encoded).len() as u64)));
        self.reencoded += u32::from(sample.reencoded);
        self.source_bytes = self.source_bytes.saturating_add(sample.source_bytes);
        Ok(())
    }

    /// The number of samples in the current record.
    pub fn samples(&self) -> usize {
        self.facts.len()
    }

    /// The length that the current record would have if it were finished now.
    pub fn file_len(&self) -> u64 {
        let sections = self.stored().count();
        let pieces: usize = self.stored().map(|column| column.bytes.len()).sum();
        header_len(sections) + (self.samples() * entry_len(sections) + pieces) as u64
    }

    /// Writes the current record, which needs a sample or more, and starts an empty one.
    ///
    /// The file belongs at the returned record's [`name`](Record::name).
    pub fn finish(&mut self, mut out: impl Write) -> io::Result<Record> {
        if self.facts.is_empty() {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "a record needs a sample"));
        }
        let mut stored: Vec<_> = self.stored().collect();
        stored.sort_by_key(|column| column.tag());
        let lengths: Vec<_> = stored.iter().map(|c| (c.tag(), c.bytes.len() as u64)).collect();
        let (header, head) = encode_head(&self.entry_bodies(&stored), self.samples(), &lengths);

        let mut hasher = blake3::Hasher::new();
        for bytes in [&head].into_iter().chain(stored.iter().map(|column| &column.bytes)) {
            hasher.update(bytes);
            out.write_all(bytes)?;
        }
        out.flush()?;
        let digest = Digest(hasher.finalize().into());
        let record = Record::new(header, digest, self.reencoded, self.source_bytes);
        let record = Record { originals: self.originals, ..record };
        self.clear();
        Ok(record)
    }

    /// Keeps the memory: touching fresh pages costs more than filling them.
    fn clear(&mut self) {
        self.facts.clear();
        for column in &mut self.columns {
            column.bytes.clear();
            column.cells.clear();
        }
        (self.reencoded, self.originals, self.source_bytes) = Default::default();
    }

    /// An empty section gets no column, which keeps the index of tiny images small.
    fn stored(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().filter(|column| !column.bytes.is_empty())
    }

    fn entry_bodies(&self, stored: &[&Column]) -> Vec<u8> {
        let mut bodies = Vec::new();
        for (slot, facts) in self.facts.iter().enumerate() {
            bodies.extend(facts);
            bodies.extend(stored.iter().flat_map(|c| c.cells[slot]).flat_map(u32::to_le_bytes));
        }
        bodies
    }
}
