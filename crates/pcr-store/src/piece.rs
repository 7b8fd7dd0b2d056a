//! The unit that is read and cached: one section of one sample.

use std::ops::Range;

use bytes::Bytes;
use pcr_format::{Entry, Record, Section};

/// What one level adds to one sample, its original, or its value of one field.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct Piece<'a> {
    /// The record's position in the manifest.
    pub record: usize,
    /// That record's head, from `PieceReader::heads`.
    pub head: &'a [u8],
    /// The sample's place in the record.
    pub slot: u32,
    /// Levels, originals and fields are cached. A piece that lies in the head is not read again, and
    /// comes back empty.
    pub section: Section,
}

impl Piece<'_> {
    /// Whether it has bytes outside the head, if it lies at `range` in its record.
    #[inline]
    pub fn needs_a_read(&self, range: &Range<u64>) -> bool {
        !range.is_empty() && range.end > self.head.len() as u64
    }
}

/// A piece that is not empty, with its place in the record and, once found, its bytes.
pub(crate) struct LocatedPiece<'a> {
    pub piece: Piece<'a>,
    pub record: &'a Record,
    pub range: Range<u64>,
    pub bytes: Option<Bytes>,
    pub entry: Entry<'a>,
    /// Its place in the caller's list.
    pub place: usize,
}

impl LocatedPiece<'_> {
    /// Whether it is of a section that loaders read in every epoch.
    pub fn is_cacheable(&self) -> bool {
        matches!(self.piece.section, Section::Level(_) | Section::Original | Section::Field(_))
    }

    /// A gap in a cache's file reads as zeros, and must not pass by a coincidence of checksums.
    pub fn accepts(&self, bytes: &[u8]) -> bool {
        bytes.iter().any(|&byte| byte != 0) && self.entry.check(self.piece.section, bytes).is_ok()
    }

    /// Whether one read gives both this piece and the next, and nothing else.
    pub fn touches(&self, next: &Self) -> bool {
        self.piece.record == next.piece.record && next.range.start <= self.range.end
    }

    /// This piece's part of `bytes`, which start at `offset` in the record.
    pub fn cut(&self, bytes: &Bytes, offset: u64) -> Bytes {
        bytes.slice((self.range.start - offset) as usize..(self.range.end - offset) as usize)
    }
}

/// The range that covers some sorted pieces.
pub(crate) fn extent(span: &[LocatedPiece<'_>]) -> Range<u64> {
    span[0].range.start..span.iter().map(|wanted| wanted.range.end).max().unwrap_or(0)
}
