//! One sample's row in a record's index, used in place.

use std::ops::Range;

use byteorder::{ByteOrder, LE};

use crate::checksum::{crc32c, matches};
use crate::header::Tag;
use crate::{Error, Field, NewSample, Record, Result, Section, Value};

const FACTS_LEN: usize = 20;
const COLUMN_LEN: usize = 8;
const CHECK_LEN: usize = 4;

const LABELLED: u8 = 1;
const REENCODED: u8 = 2;
const TRAILING_DATA: u8 = 4;

#[inline]
pub(crate) fn entry_len(sections: usize) -> usize {
    FACTS_LEN + COLUMN_LEN * sections + CHECK_LEN
}

/// Ties an entry to its record and its place there.
#[inline]
pub(crate) fn entry_check(body: &[u8], stamp: u32, slot: u32) -> u32 {
    crc32c(body).wrapping_add(stamp).wrapping_add(slot)
}

/// The start of an entry, before its columns.
pub(crate) type Facts = [u8; FACTS_LEN];

pub(crate) fn encode_facts(sample: &NewSample<'_>) -> Facts {
    let mut facts = [0; FACTS_LEN];
    LE::write_u16(&mut facts[0..], sample.size.0 as u16);
    LE::write_u16(&mut facts[2..], sample.size.1 as u16);
    facts[4] = sample.orientation;
    facts[5] = (u8::from(sample.label.is_some()) * LABELLED)
        | (u8::from(sample.reencoded) * REENCODED)
        | (u8::from(sample.had_trailing_data) * TRAILING_DATA);
    LE::write_u48(&mut facts[6..], sample.source_position);
    LE::write_i64(&mut facts[12..], sample.label.unwrap_or(0));
    facts
}

pub(crate) fn set_label(facts: &mut Facts, label: Option<i64>) {
    facts[5] = (facts[5] & !LABELLED) | (u8::from(label.is_some()) * LABELLED);
    LE::write_i64(&mut facts[12..], label.unwrap_or(0));
}

/// A sample's checked index entry: its facts, and where its pieces lie.
///
/// Nothing here allocates, except to return a field's value or an error.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    record: &'a Record,
    slot: u32,
    row: &'a [u8],
    /// A piece starts where the one before it ends. The first sample has no such row.
    previous: Option<&'a [u8]>,
}

impl<'a> Entry<'a> {
    /// `rows` are the bytes of `record.index_range(slot..slot + 1)`.
    pub(crate) fn parse(record: &'a Record, slot: u32, rows: &'a [u8]) -> Result<Self> {
        let header = &record.header;
        let (previous, row) = rows.split_at(rows.len() - entry_len(header.sections.len()));
        let check = |row: &[u8], slot| {
            let (body, check) = row.split_at(row.len() - CHECK_LEN);
            if matches(entry_check(body, header.stamp, slot), LE::read_u32(check)) {
                return Ok(());
            }
            Err(Error::damaged(record.name(), format!("index entry {slot} fails its checksum")))
        };
        check(row, slot)?;
        if slot > 0 {
            check(previous, slot - 1)?;
        }
        let entry = Self { record, slot, row, previous: (slot > 0).then_some(previous) };
        for (column, extent) in header.sections.iter().enumerate() {
            let piece = entry.column_range(column);
            let is_last = slot + 1 == header.samples;
            let slack = extent.range.end.checked_sub(piece.end);
            if piece.start > piece.end || slack.is_none_or(|slack| is_last && slack > 0) {
                let cause = format!("index entry {slot} misplaces {}", extent.tag);
                return Err(Error::damaged(record.name(), cause));
            }
        }
        Ok(entry)
    }

    pub(crate) fn facts(&self) -> Facts {
        std::array::from_fn(|at| self.row[at])
    }

    /// Width and height as stored, before any EXIF orientation.
    #[inline]
    pub fn size(&self) -> (u32, u32) {
        (LE::read_u16(self.row).into(), LE::read_u16(&self.row[2..]).into())
    }

    /// The EXIF orientation, from 1 (upright) to 8.
    #[inline]
    pub fn orientation(&self) -> u8 {
        self.row[4]
    }

    /// The class index or integer label, if the sample has one.
    #[inline]
    pub fn label(&self) -> Option<i64> {
        (self.row[5] & LABELLED != 0).then(|| LE::read_i64(&self.row[12..]))
    }

    /// Whether the source had to be encoded again, so that even the last level is lossy.
    pub fn is_reencoded(&self) -> bool {
        self.row[5] & REENCODED != 0
    }

    /// Whether the source file can be given back bit for bit.
    pub fn has_original(&self) -> bool {
        [Section::Original, Section::Rebuild].into_iter().any(|kept| !self.range(kept).is_empty())
    }

    /// Whether the source had data after its end-of-image marker, which was left out.
    pub fn had_trailing_data(&self) -> bool {
        self.row[5] & TRAILING_DATA != 0
    }

    /// The sample's place in its source. Sorting by [`Record::run`], then this, gives source order.
    pub fn source_position(&self) -> u64 {
        LE::read_u48(&self.row[6..])
    }

    /// Where the sample's piece of `section` lies in the record. It may be empty, and then needs no read.
    #[inline]
    pub fn range(&self, section: Section) -> Range<u64> {
        match self.record.header.column(section) {
            Some(column) => self.column_range(column),
            None => self.record.section_range(section),
        }
    }

    /// The one range that holds the pieces of `section` for every sample from this one to `last`.
    ///
    /// `last` is of the same record, and not earlier in it.
    pub fn range_through(&self, last: &Entry<'_>, section: Section) -> Range<u64> {
        self.range(section).start..last.range(section).end
    }

    /// Checks that `piece` is what was written at [`range`](Self::range).
    #[inline]
    pub fn check(&self, section: Section, piece: &[u8]) -> Result<()> {
        match self.record.header.column(section) {
            Some(column) => self.check_column(column, piece),
            None if piece.is_empty() => Ok(()),
            None => Err(self.bad_piece(section.into())),
        }
    }

    /// Cuts the piece of `section` out of `bytes`, which start at `offset` in the record, and checks it.
    #[inline]
    pub fn piece<'b>(&self, section: Section, bytes: &'b [u8], offset: u64) -> Result<&'b [u8]> {
        match self.record.header.column(section) {
            Some(column) => self.column_piece(column, bytes, offset),
            None => Ok(&[]),
        }
    }

    /// As [`piece`](Self::piece), for the key.
    pub fn key<'b>(&self, bytes: &'b [u8], offset: u64) -> Result<&'b str> {
        str::from_utf8(self.piece(Section::Key, bytes, offset)?).map_err(|_| {
            Error::damaged(self.record.name(), format!("key {} is not UTF-8", self.slot))
        })
    }

    /// As [`piece`](Self::piece), for the width and height in the source, before any EXIF orientation.
    ///
    /// It is `None` unless the image was shrunk. Version 0.1 shrank images without recording this.
    pub fn source_size(&self, bytes: &[u8], offset: u64) -> Result<Option<(u32, u32)>> {
        let piece = self.piece(Section::SourceSize, bytes, offset)?;
        let size = (piece.len() == 8).then(|| (LE::read_u32(piece), LE::read_u32(&piece[4..])));
        let size = size.filter(|&(width, height)| width > 0 && height > 0);
        if size.is_some() || piece.is_empty() {
            return Ok(size);
        }
        let cause = format!("the source size of its sample {} is not a size", self.slot);
        Err(Error::damaged(self.record.name(), cause))
    }

    /// As [`piece`](Self::piece), for the value of a field. It is `None` if the sample has none.
    pub fn field(&self, field: &Field, bytes: &[u8], offset: u64) -> Result<Option<Value>> {
        let piece = self.piece(field.section(), bytes, offset)?;
        let value = Value::from_piece(piece).filter(|value| value.kind() == field.kind());
        if value.is_some() || piece.is_empty() {
            return Ok(value);
        }
        let (name, slot, kind) = (field.name(), self.slot, field.kind());
        let cause = format!("field {name:?} of its sample {slot} is not of type {kind}");
        Err(Error::damaged(self.record.name(), cause))
    }

    #[inline]
    pub(crate) fn column_piece<'b>(
        &self,
        column: usize,
        bytes: &'b [u8],
        offset: u64,
    ) -> Result<&'b [u8]> {
        let piece = self.record.cut(self.column_range(column), bytes, offset)?;
        self.check_column(column, piece)?;
        Ok(piece)
    }

    #[inline]
    fn column_range(&self, column: usize) -> Range<u64> {
        let base = self.record.header.sections[column].range.start;
        let end = |row: &[u8]| u64::from(LE::read_u32(&row[FACTS_LEN + COLUMN_LEN * column..]));
        base + self.previous.map_or(0, end)..base + end(self.row)
    }

    #[inline]
    fn check_column(&self, column: usize, piece: &[u8]) -> Result<()> {
        let range = self.column_range(column);
        let expected = LE::read_u32(&self.row[FACTS_LEN + COLUMN_LEN * column + 4..]);
        if piece.len() as u64 == range.end - range.start && matches(crc32c(piece), expected) {
            return Ok(());
        }
        Err(self.bad_piece(self.record.header.sections[column].tag))
    }

    #[cold]
    fn bad_piece(&self, tag: Tag) -> Error {
        let cause = format!("{tag} of its sample {} fails its checksum", self.slot);
        Error::damaged(self.record.name(), cause)
    }
}
