//! Reading one sample's pieces from the store, and checking them.

use std::sync::{Arc, OnceLock};

use pcr_format::{Entry, Field, FieldType, Manifest, Section, Value};
use pcr_store::{Bytes, Cancel, Parts, PieceReader, ReadScratch, ReadSession, Request};

use super::sample::Sample;
use crate::error::Result;

/// Room for one sample's pieces at any level, on the stack.
pub(crate) type Pieces<'a> = [&'a [u8]; u8::MAX as usize];
pub(crate) const NO_PIECES: Pieces<'static> = [&[]; _];

/// A sample with its bytes, which have not been checked yet.
#[derive(Clone, Copy)]
pub(crate) struct SampleBytes<'a> {
    pub sample: Sample<'a>,
    /// Whether its original was read in place of its levels.
    pub is_original: bool,
    /// One for each piece that needed a read: first those of the image, then the fields.
    pub buffers: &'a [Bytes],
}

/// A sample's image, which has passed its checksums.
pub(crate) enum StoredImage<'p, 'a> {
    /// The pieces of a JPEG.
    Levels(&'p [&'a [u8]]),
    /// The source file, for [`Sample::decode_original`].
    Original(&'a [u8]),
}

/// One thread's memory for reading one sample at a time. Using it again allocates nothing.
#[derive(Default)]
pub(crate) struct SampleReader {
    pub entry: EntryBuffer,
    pub pieces: PieceBuffer,
}

/// Holds one sample's rows of the index, where the dataset keeps no heads.
#[derive(Default)]
pub(crate) struct EntryBuffer {
    scratch: ReadScratch,
    rows: Vec<Bytes>,
    key: OnceLock<Bytes>,
}

/// Holds one sample's pieces.
#[derive(Default)]
pub(crate) struct PieceBuffer {
    scratch: ReadScratch,
    requests: Vec<Request>,
    buffers: Vec<Bytes>,
}

impl SampleReader {
    /// Shares open files with the other threads of `session` from now on, or with `None`, stops that.
    pub fn join(&mut self, session: Option<Arc<ReadSession>>) {
        self.entry.scratch.session = session.clone();
        self.pieces.scratch.session = session;
    }
}

/// The rows of its record's index that hold the entry of the sample `id`.
pub(crate) fn entry_request(manifest: &Manifest, id: u64) -> Result<Request> {
    let (record, slot) = manifest.locate(id)?;
    Ok(Request { record, range: manifest.records()[record].index_range(slot..slot + 1) })
}

impl EntryBuffer {
    pub(super) fn read<'a>(
        &'a mut self,
        reader: &'a PieceReader,
        id: u64,
        cancel: &Cancel,
    ) -> Result<Sample<'a>> {
        let request = entry_request(reader.store().manifest(), id)?;
        let offset = request.range.start;
        self.rows.clear();
        self.key.take();
        reader.store().read_with(&[request], &mut self.scratch, &mut self.rows, cancel)?;
        Sample::in_rows(reader, id, (&self.rows[0], offset), &self.key)
    }
}

impl PieceBuffer {
    pub fn read<'a>(
        &'a mut self,
        sample: Sample<'a>,
        parts: Parts<'_>,
        cancel: &Cancel,
    ) -> Result<SampleBytes<'a>> {
        let buffers = self.read_sections(sample, parts.of(&sample), cancel)?;
        Ok(SampleBytes { sample, is_original: parts.takes_original(&sample), buffers })
    }

    /// The checked piece of each of `sections`, which are not in the head.
    pub(super) fn read_checked(
        &mut self,
        sample: Sample<'_>,
        sections: impl Iterator<Item = Section> + Clone,
    ) -> Result<Vec<&[u8]>> {
        let mut buffers = self.read_sections(sample, sections.clone(), &Cancel::default())?.iter();
        sections.map(|section| checked(&sample, section, &mut buffers)).collect()
    }

    /// One buffer for each of `sections` that needs a read.
    pub(super) fn read_sections(
        &mut self,
        sample: Sample<'_>,
        sections: impl Iterator<Item = Section>,
        cancel: &Cancel,
    ) -> Result<&[Bytes]> {
        let Self { scratch, requests, buffers } = self;
        buffers.clear();
        let sections = sections.filter(|&section| sample.needs_a_read(section));
        let read = if sample.reader.is_cached() {
            let pieces: Vec<_> = sections.map(|section| sample.piece_of(section)).collect();
            sample.reader.pieces(&pieces, cancel).map(|read| *buffers = read)
        } else {
            requests.clear();
            requests.extend(sections.map(|section| sample.request(section)));
            sample.reader.store().read_with(requests, scratch, buffers, cancel)
        };
        read.map_err(|error| sample.blame(error))?;
        Ok(buffers)
    }
}

/// The piece of `section`, which is not in the head. Unless it is empty, it is the next of `buffers`.
fn checked<'b>(
    sample: &Sample<'_>,
    section: Section,
    buffers: &mut impl Iterator<Item = &'b Bytes>,
) -> Result<&'b [u8]> {
    let buffer = if sample.needs_a_read(section) { buffers.next() } else { None };
    let piece = buffer.map_or(&[][..], |buffer| buffer);
    sample.check(section, piece).map_err(|error| sample.blame(sample.locate(error)))?;
    Ok(piece)
}

impl<'a> SampleBytes<'a> {
    /// The image, which was read at `level`.
    pub fn image<'p>(&self, level: u8, room: &'p mut Pieces<'a>) -> Result<StoredImage<'p, 'a>> {
        let (sample, mut buffers) = (&self.sample, self.buffers.iter());
        if self.is_original {
            return checked(sample, Section::Original, &mut buffers).map(StoredImage::Original);
        }
        for (piece, section) in room.iter_mut().zip((1..=level).map(Section::Level)) {
            *piece = checked(sample, section, &mut buffers)?;
        }
        Ok(StoredImage::Levels(&room[..level.into()]))
    }

    /// The values of `fields`, which were read after the image at `level`.
    pub fn values(&self, level: u8, fields: &[Field]) -> Result<Vec<Option<Value>>> {
        if fields.is_empty() {
            return Ok(Vec::new());
        }
        self.places(level, fields).map(|place| self.parse(place)).collect()
    }

    /// The value of `fields[index]` alone.
    pub fn value(&self, level: u8, fields: &[Field], index: usize) -> Result<Option<Value>> {
        self.places(level, fields).nth(index).map_or(Ok(None), |place| self.parse(place))
    }

    /// As [`value`](Self::value), without a copy. It is `None` too for a field of another type.
    pub fn field_bytes(
        &self,
        level: u8,
        fields: &[Field],
        index: usize,
    ) -> Result<Option<&'a [u8]>> {
        let Some(place @ (field, bytes, offset)) = self.places(level, fields).nth(index) else {
            return Ok(None);
        };
        match self.sample.piece(field.section(), bytes, offset) {
            Ok([kind, value @ ..]) if *kind == FieldType::Bytes as u8 => Ok(Some(value)),
            // The piece is empty or at fault, and parsing it says how.
            _ => self.parse(place).map(|_| None),
        }
    }

    /// Each field, with bytes that hold its piece and their offset in the record.
    fn places<'f>(
        &self,
        level: u8,
        fields: &'f [Field],
    ) -> impl Iterator<Item = (&'f Field, &'a [u8], u64)> {
        let sample = &self.sample;
        let levels = (1..=level).filter(|&level| sample.needs_a_read(Section::Level(level)));
        let mut buffers =
            self.buffers.iter().skip(if self.is_original { 1 } else { levels.count() });
        fields.iter().map(move |field| {
            match sample.needs_a_read(field.section()).then(|| buffers.next()).flatten() {
                Some(bytes) => (field, &bytes[..], sample.range(field.section()).start),
                None => (field, sample.head, 0),
            }
        })
    }

    fn parse(&self, (field, bytes, offset): (&Field, &[u8], u64)) -> Result<Option<Value>> {
        let sample = &self.sample;
        Entry::field(sample, field, bytes, offset)
            .map_err(|error| sample.blame(sample.locate(error)))
    }
}

impl Sample<'_> {
    /// The sample's value of the field `name`, if it has one.
    pub fn field(&self, name: &str) -> Result<Option<Value>> {
        let fields = std::slice::from_ref(self.manifest().field(name)?);
        let mut buffer = PieceBuffer::default();
        buffer.read(*self, Parts::jpeg(0, fields), &Cancel::default())?.value(0, fields, 0)
    }
}
