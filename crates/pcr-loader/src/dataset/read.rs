//! Reading one sample's pieces from the store, and checking them.

use std::sync::{Arc, OnceLock};

use pcr_format::{Entry, Field, Level, Manifest, Section, Value, assemble_jpeg};
use pcr_store::{Bytes, Cancel, PieceReader, ReadScratch, ReadSession, Request};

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
        sections: impl IntoIterator<Item = Section>,
        cancel: &Cancel,
    ) -> Result<SampleBytes<'a>> {
        let Self { scratch, requests, buffers } = self;
        buffers.clear();
        let sections = sections.into_iter().filter(|&section| sample.needs_a_read(section));
        let read = if sample.reader.is_cached() {
            let pieces: Vec<_> = sections.map(|section| sample.piece_of(section)).collect();
            sample.reader.pieces(&pieces, cancel).map(|read| *buffers = read)
        } else {
            requests.clear();
            requests.extend(sections.map(|section| sample.request(section)));
            sample.reader.store().read_with(requests, scratch, buffers, cancel)
        };
        read.map_err(|error| sample.blame(error))?;
        Ok(SampleBytes { sample, buffers })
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
        let (mut buffer, mut room) = (PieceBuffer::default(), NO_PIECES);
        let bytes = buffer.read(*self, (1..=level).map(Section::Level), &Cancel::default())?;
        Ok(assemble_jpeg(bytes.checked_pieces(level, &mut room)?, &[]))
    }

    /// The sample's value of the field `name`, if it has one.
    pub fn field(&self, name: &str) -> Result<Option<Value>> {
        let (field, mut buffer) =
            (self.reader.store().manifest().field(name)?, PieceBuffer::default());
        let bytes = buffer.read(*self, [field.section()], &Cancel::default())?;
        Ok(bytes.values(0, std::slice::from_ref(field))?.remove(0))
    }
}
