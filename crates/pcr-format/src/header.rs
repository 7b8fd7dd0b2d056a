//! A record's header: its sample count and table of sections. The manifest holds a copy.

use std::fmt;
use std::ops::Range;

use crate::checksum::{crc32c, matches};
use crate::entry::entry_len;
use crate::wire::Reader;
use crate::{Error, FORMAT_VERSION, READABLE_VERSIONS, Result};

const MAGIC: [u8; 4] = *b"PCRr";
const MUST_UNDERSTAND: u8 = 1;

// A kind also says where its section lies: below LEVEL in the head, above it in the tail.
const KEY: u8 = 0x01;
const SMALL_FIELD: u8 = 0x10;
const SOURCE_SIZE: u8 = 0x20;
const LEVEL: u8 = 0x40;
const METADATA: u8 = 0x80;
const LARGE_FIELD: u8 = 0x90;
const ORIGINAL: u8 = 0xA0;
const REBUILD: u8 = 0xB0;

/// A stretch of a record that holds one piece for each sample, in the samples' order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Section {
    /// The samples' names in their source, in UTF-8.
    Key,
    /// What this level, counted from 1, adds to each image.
    Level(u8),
    /// The JPEG segments that pixels do not depend on: EXIF, ICC, XMP and comments.
    Metadata,
    /// The values of the field with this number. A record keeps them in its head if they are small,
    /// and otherwise after the last level.
    Field(u16),
    /// The width and height that a shrunk image had in its source. It lies in the head.
    SourceSize,
    /// The source file of an image that was not a JPEG. At `full` it is the image, in place of the levels.
    Original,
    /// What it takes, beside the levels and the metadata, to give a source JPEG back bit for bit.
    Rebuild,
}

/// A section's kind and number. Sections lie in the order of their tags.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Tag(u8, u16);

impl From<Section> for Tag {
    #[inline]
    fn from(section: Section) -> Self {
        match section {
            Section::Key => Self(KEY, 0),
            Section::Level(level) => Self(LEVEL, level.into()),
            Section::Metadata => Self(METADATA, 0),
            Section::Field(number) => Self(SMALL_FIELD, number),
            Section::SourceSize => Self(SOURCE_SIZE, 0),
            Section::Original => Self(ORIGINAL, 0),
            Section::Rebuild => Self(REBUILD, 0),
        }
    }
}

impl Tag {
    pub fn large_field(number: u16) -> Self {
        Self(LARGE_FIELD, number)
    }

    pub fn section(self) -> Option<Section> {
        match self {
            Self(KEY, 0) => Some(Section::Key),
            Self(LEVEL, level @ 1..=255) => Some(Section::Level(level as u8)),
            Self(METADATA, 0) => Some(Section::Metadata),
            Self(SMALL_FIELD | LARGE_FIELD, number) => Some(Section::Field(number)),
            Self(SOURCE_SIZE, 0) => Some(Section::SourceSize),
            Self(ORIGINAL, 0) => Some(Section::Original),
            Self(REBUILD, 0) => Some(Section::Rebuild),
            _ => None,
        }
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.section() {
            Some(Section::Key) => write!(f, "the key"),
            Some(Section::Level(level)) => write!(f, "level {level}"),
            Some(Section::Metadata) => write!(f, "the metadata"),
            Some(Section::Field(number)) => write!(f, "field {number}"),
            Some(Section::SourceSize) => write!(f, "the source size"),
            Some(Section::Original) => write!(f, "the original"),
            Some(Section::Rebuild) => write!(f, "the data that rebuilds the original"),
            None => write!(f, "section {:#04x}/{}", self.0, self.1),
        }
    }
}

/// Where one section lies in the file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Extent {
    pub tag: Tag,
    flags: u8,
    pub range: Range<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Header {
    /// The format version that the record was written in. A later release must give back these
    /// very bytes, since the manifest's copy of a header is compared with the record's own.
    version: u16,
    pub samples: u32,
    /// Part of every entry's check, so that an entry from another record does not pass.
    pub stamp: u32,
    pub sections: Vec<Extent>,
}

impl Header {
    /// Lays out sections of the given lengths, which come in the order of their tags.
    pub fn new(samples: u32, stamp: u32, lengths: &[(Tag, u64)]) -> Self {
        let table = lengths.iter().map(|&(tag, len)| {
            let flags = if matches!(tag.0, KEY | LEVEL) { MUST_UNDERSTAND } else { 0 };
            (tag, flags, len)
        });
        Self::lay_out(FORMAT_VERSION, samples, stamp, table.collect())
    }

    fn lay_out(version: u16, samples: u32, stamp: u32, table: Vec<(Tag, u8, u64)>) -> Self {
        let mut end = header_len(table.len()) + u64::from(samples) * entry_len(table.len()) as u64;
        let sections = table.into_iter().map(|(tag, flags, len)| {
            end += len;
            Extent { tag, flags, range: end - len..end }
        });
        Self { version, samples, stamp, sections: sections.collect() }
    }

    /// Where the entry of `slot` starts, or the index ends.
    #[inline]
    pub fn entry_offset(&self, slot: u32) -> u64 {
        header_len(self.sections.len()) + u64::from(slot) * entry_len(self.sections.len()) as u64
    }

    /// The section's column in the index. Sections without bytes are left out of a record.
    #[inline]
    pub fn column(&self, section: Section) -> Option<usize> {
        let find = |tag| self.sections.binary_search_by_key(&tag, |extent| extent.tag).ok();
        match section {
            Section::Field(number) => find(section.into()).or(find(Tag::large_field(number))),
            _ => find(section.into()),
        }
    }

    /// Where the last section up to and including `tag` ends.
    pub fn end_of(&self, tag: Tag) -> u64 {
        match self.sections.partition_point(|extent| extent.tag <= tag) {
            0 => self.entry_offset(self.samples),
            count => self.sections[count - 1].range.end,
        }
    }

    pub fn file_len(&self) -> u64 {
        self.end_of(Tag(u8::MAX, u16::MAX))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = MAGIC.to_vec();
        out.extend(self.version.to_le_bytes());
        out.extend((self.sections.len() as u16).to_le_bytes());
        out.extend(self.samples.to_le_bytes());
        out.extend(self.stamp.to_le_bytes());
        for Extent { tag, flags, range } in &self.sections {
            out.extend([tag.0, *flags]);
            out.extend(tag.1.to_le_bytes());
            out.extend((range.end - range.start).to_le_bytes());
        }
        out.extend(crc32c(&out).to_le_bytes());
        out
    }

    pub fn parse(reader: &mut Reader<'_>) -> Result<Self> {
        let start = reader.rest;
        if reader.array()? != MAGIC {
            return Err(reader.damaged("a record header has the wrong magic number"));
        }
        let (version, count) = (reader.u16()?, reader.u16()?);
        let (samples, stamp) = (reader.u32()?, reader.u32()?);
        let mut rows = Reader { file: reader.file, rest: reader.take(u64::from(count) * 12)? };
        let checked = &start[..start.len() - reader.rest.len()];
        if !matches(crc32c(checked), reader.u32()?) {
            return Err(reader.damaged("a record header fails its checksum"));
        }
        if !READABLE_VERSIONS.contains(&version) {
            return Err(Error::unsupported(reader.file, format!("record version {version}")));
        }
        if samples == 0 {
            return Err(reader.damaged("a record has no samples"));
        }
        let mut table: Vec<(Tag, u8, u64)> = Vec::with_capacity(count.into());
        for _ in 0..count {
            let (kind, flags) = (rows.u8()?, rows.u8()?);
            let (tag, len) = (Tag(kind, rows.u16()?), rows.u64()?);
            if tag.section().is_none() && flags & MUST_UNDERSTAND != 0 {
                return Err(Error::unsupported(reader.file, tag.to_string()));
            }
            if len > u32::MAX.into() || table.last().is_some_and(|last| last.0 >= tag) {
                return Err(reader.damaged(format!("{tag} is too long or out of order")));
            }
            table.push((tag, flags, len));
        }
        Ok(Self::lay_out(version, samples, stamp, table))
    }
}

#[inline]
pub(crate) fn header_len(sections: usize) -> u64 {
    20 + 12 * sections as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_is_written_in_its_own_version_and_not_the_current_one() {
        let current = Header::new(1, 0, &[(Section::Key.into(), 3)]);
        let other = Header { version: 7, ..current.clone() };
        assert_eq!(other.to_bytes()[4..6], [7, 0]);
        let bytes = current.to_bytes();
        let parsed = Header::parse(&mut Reader { file: "a.rec", rest: &bytes }).unwrap();
        assert_eq!((parsed.version, parsed.to_bytes()), (1, bytes));
    }
}
