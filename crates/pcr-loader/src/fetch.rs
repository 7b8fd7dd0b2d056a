//! Reading the pieces of samples from the store, and checking them.

use std::sync::Mutex;

use pcr_format::{Entry, Field, Section, Value};
use pcr_store::{Bytes, Cancel, Request};

use crate::plan::Draw;
use crate::recipe::Output;
use crate::{Dataset, Result, Sample, lock};

/// Room for one sample's pieces at any level, on the stack.
pub(crate) type Pieces<'a> = [&'a [u8]; u8::MAX as usize];
pub(crate) const NO_PIECES: Pieces<'static> = [&[]; _];

/// The unchecked bytes of some samples. Using it again allocates nothing.
#[derive(Default)]
pub(crate) struct Fetched {
    requests: Vec<Request>,
    /// One for each piece that is not empty, sample by sample.
    buffers: Vec<Bytes>,
    /// Where each sample's buffers start, unless its read met damage.
    starts: Vec<Option<usize>>,
    /// The head of each sample's record, unless the dataset keeps them.
    heads: Vec<Bytes>,
}

impl Fetched {
    /// Reads a whole step in one call of the store, after one for any indexes that it lacks.
    ///
    /// Threads take turns at the indexes, or the first steps would all fetch the same ones.
    pub fn read_step(
        dataset: &Dataset,
        draws: &[Draw],
        output: &Output,
        turn: &Mutex<()>,
        cancel: &Cancel,
    ) -> Result<Self> {
        let records = draws.iter().filter_map(|draw| dataset.manifest().locate(draw.id).ok());
        let turn = lock(turn);
        dataset.read_heads(records.map(|(record, _)| record), cancel)?;
        drop(turn);
        let mut pieces = Vec::new();
        for draw in draws {
            let sample = dataset.sample(draw.id)?;
            pieces.extend(output.sections(draw.level).map(|section| sample.piece_of(section)));
        }
        Ok(Self::of_step(draws, output, dataset.reader().pieces(&pieces, cancel)?))
    }

    /// Takes one buffer for each section of each draw.
    pub fn of_step(
        draws: &[Draw],
        output: &Output,
        buffers: impl IntoIterator<Item = Bytes>,
    ) -> Self {
        let (mut fetched, mut buffers) = (Self::default(), buffers.into_iter());
        for draw in draws {
            fetched.add(buffers.by_ref().take(output.sections(draw.level).count()));
        }
        fetched
    }

    /// Replaces the contents with one sample.
    pub fn read_one(
        &mut self,
        sample: &Sample<'_>,
        sections: impl IntoIterator<Item = Section>,
        cancel: &Cancel,
    ) -> Result<()> {
        self.requests.clear();
        self.buffers.clear();
        self.starts.clear();
        let read = if sample.dataset.is_cached() {
            let pieces: Vec<_> =
                sections.into_iter().map(|section| sample.piece_of(section)).collect();
            sample.dataset.reader().pieces(&pieces, cancel).map(|buffers| self.add(buffers))
        } else {
            self.ask_for(sample, sections);
            sample.dataset.store().read(&self.requests, &mut self.buffers, cancel)
        };
        read.map_err(|error| sample.blame(error))
    }

    /// Adds a sample that comes with its record's head.
    pub fn push(&mut self, head: Bytes, pieces: impl IntoIterator<Item = Bytes>) {
        self.heads.push(head);
        self.add(pieces);
    }

    /// Adds a sample that could not be read.
    pub fn push_gap(&mut self) {
        self.heads.push(Bytes::new());
        self.starts.push(None);
    }

    /// Whether the sample at `index` was read.
    pub fn has(&self, index: usize) -> bool {
        self.starts.get(index).is_some_and(Option::is_some)
    }

    /// The head that came with the sample at `index`.
    pub fn head(&self, index: usize) -> Option<&[u8]> {
        self.heads.get(index).map(|head| &head[..])
    }

    /// The pieces of the sample that was read at `index`, each of which has passed its checksum.
    pub fn checked_pieces<'a, 'p>(
        &'a self,
        index: usize,
        sample: &Sample<'_>,
        level: u8,
        room: &'p mut Pieces<'a>,
    ) -> Result<&'p [&'a [u8]]> {
        let mut buffers = self.buffers_from(index);
        for (piece, section) in room.iter_mut().zip((1..=level).map(Section::Level)) {
            let buffer = if sample.needs_a_read(section) { buffers.next() } else { None };
            *piece = buffer.map_or(&[], |buffer| buffer);
            sample
                .check(section, piece)
                .map_err(|error| sample.blame(sample.dataset.blame(error)))?;
        }
        Ok(&room[..level.into()])
    }

    /// The values of `fields`, which were read after the sample's pieces up to `level`.
    pub fn values(
        &self,
        index: usize,
        sample: &Sample<'_>,
        level: u8,
        fields: &[Field],
    ) -> Result<Vec<Option<Value>>> {
        if fields.is_empty() {
            return Ok(Vec::new());
        }
        let pieces = (1..=level).filter(|&level| sample.needs_a_read(Section::Level(level)));
        let mut buffers = self.buffers_from(index).skip(pieces.count());
        let value = |field: &Field| {
            let value = match sample.needs_a_read(field.section()).then(|| buffers.next()).flatten()
            {
                Some(bytes) => {
                    Entry::field(sample, field, bytes, sample.range(field.section()).start)
                }
                None => Entry::field(sample, field, sample.head, 0),
            };
            value.map_err(|error| sample.blame(sample.dataset.blame(error)))
        };
        fields.iter().map(value).collect()
    }

    fn buffers_from(&self, index: usize) -> impl Iterator<Item = &Bytes> {
        self.starts[index].map_or(&[][..], |start| &self.buffers[start..]).iter()
    }

    fn add(&mut self, pieces: impl IntoIterator<Item = Bytes>) {
        self.starts.push(Some(self.buffers.len()));
        self.buffers.extend(pieces.into_iter().filter(|piece| !piece.is_empty()));
    }

    fn ask_for(&mut self, sample: &Sample<'_>, sections: impl IntoIterator<Item = Section>) {
        self.starts.push(Some(self.requests.len()));
        let request = |section| Request { record: sample.position, range: sample.range(section) };
        self.requests.extend(sections.into_iter().filter(|&s| sample.needs_a_read(s)).map(request));
    }
}
