//! Reading one sample's pieces from the store, and checking them.

use pcr_format::{Entry, Field, Level, Section, Value, assemble_jpeg};
use pcr_store::{Bytes, Cancel, Request};

use super::sample::Sample;
use crate::error::Result;

/// Room for one sample's pieces at any level, on the stack.
pub(crate) type Pieces<'a> = [&'a [u8]; u8::MAX as usize];
pub(crate) const NO_PIECES: Pieces<'static> = [&[]; _];

/// A sample with its bytes, which have not been checked yet.
#[derive(Clone, Copy)]
pub(crate) struct SampleBytes<'a> {
    pub sample: Sample<'a>,
    /// One for each piece that needed a read: first the levels, then the fields.
    pub buffers: &'a [Bytes],
}

/// Reads one sample at a time. Using it again allocates nothing.
#[derive(Default)]
pub(crate) struct SampleReader {
    requests: Vec<Request>,
    buffers: Vec<Bytes>,
}

impl SampleReader {
    pub fn read<'a>(
        &'a mut self,
        sample: Sample<'a>,
        sections: impl IntoIterator<Item = Section>,
        cancel: &Cancel,
    ) -> Result<SampleBytes<'a>> {
        self.buffers.clear();
        let sections = sections.into_iter().filter(|&section| sample.needs_a_read(section));
        let read = if sample.reader.is_cached() {
            let pieces: Vec<_> = sections.map(|section| sample.piece_of(section)).collect();
            sample.reader.pieces(&pieces, cancel).map(|buffers| self.buffers = buffers)
        } else {
            let request =
                |section| Request { record: sample.position, range: sample.range(section) };
            self.requests.clear();
            self.requests.extend(sections.map(request));
            sample.reader.store().read(&self.requests, &mut self.buffers, cancel)
        };
        read.map_err(|error| sample.blame(error))?;
        Ok(SampleBytes { sample, buffers: &self.buffers })
    }
}

impl<'a> SampleBytes<'a> {
    /// The pieces up to `level`, each of which has passed its checksum.
    pub fn checked_pieces<'p>(
        &self,
        level: u8,
        room: &'p mut Pieces<'a>,
    ) -> Result<&'p [&'a [u8]]> {
        let (sample, mut buffers) = (&self.sample, self.buffers.iter());
        for (piece, section) in room.iter_mut().zip((1..=level).map(Section::Level)) {
            let buffer = if sample.needs_a_read(section) { buffers.next() } else { None };
            *piece = buffer.map_or(&[], |buffer| buffer);
            sample.check(section, piece).map_err(|error| sample.blame(sample.locate(error)))?;
        }
        Ok(&room[..level.into()])
    }

    /// The values of `fields`, which were read after the pieces up to `level`.
    pub fn values(&self, level: u8, fields: &[Field]) -> Result<Vec<Option<Value>>> {
        if fields.is_empty() {
            return Ok(Vec::new());
        }
        let sample = &self.sample;
        let pieces = (1..=level).filter(|&level| sample.needs_a_read(Section::Level(level)));
        let mut buffers = self.buffers.iter().skip(pieces.count());
        let value = |field: &Field| {
            let section = field.section();
            let value = match sample.needs_a_read(section).then(|| buffers.next()).flatten() {
                Some(bytes) => Entry::field(sample, field, bytes, sample.range(section).start),
                None => Entry::field(sample, field, sample.head, 0),
            };
            value.map_err(|error| sample.blame(sample.locate(error)))
        };
        fields.iter().map(value).collect()
    }
}

impl Sample<'_> {
    /// The image at `level` as a JPEG file, without EXIF, ICC or other metadata.
    pub fn jpeg(&self, level: Level) -> Result<Vec<u8>> {
        let level = self.reader.store().manifest().resolve(level)?;
        let (mut reader, mut room) = (SampleReader::default(), NO_PIECES);
        let bytes = reader.read(*self, (1..=level).map(Section::Level), &Cancel::default())?;
        Ok(assemble_jpeg(bytes.checked_pieces(level, &mut room)?, &[]))
    }

    /// The sample's value of the field `name`, if it has one.
    pub fn field(&self, name: &str) -> Result<Option<Value>> {
        let (field, mut reader) =
            (self.reader.store().manifest().field(name)?, SampleReader::default());
        let bytes = reader.read(*self, [field.section()], &Cancel::default())?;
        Ok(bytes.values(0, std::slice::from_ref(field))?.remove(0))
    }
}
