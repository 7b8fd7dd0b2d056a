//! Reading the pieces of samples from the store, and checking them.

use std::sync::Mutex;

use pcr_format::Section;
use pcr_store::{Bytes, Cancel, Request};

use crate::plan::Draw;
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
    /// Where each sample's buffers start.
    starts: Vec<usize>,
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
        turn: &Mutex<()>,
        cancel: &Cancel,
    ) -> Result<Self> {
        let records = draws.iter().filter_map(|draw| dataset.manifest().locate(draw.id).ok());
        let turn = lock(turn);
        dataset.read_heads(records.map(|(record, _)| record), cancel)?;
        drop(turn);
        let mut pieces = Vec::new();
        for draw in draws {
            pieces.extend(dataset.sample(draw.id)?.pieces(draw.level));
        }
        Ok(Self::of_step(draws, dataset.reader().pieces(&pieces, cancel)?))
    }

    /// Takes one buffer for each level of each draw.
    pub fn of_step(draws: &[Draw], buffers: impl IntoIterator<Item = Bytes>) -> Self {
        let (mut fetched, mut buffers) = (Self::default(), buffers.into_iter());
        draws.iter().for_each(|draw| fetched.add(buffers.by_ref().take(draw.level.into())));
        fetched
    }

    /// Replaces the contents with one sample.
    pub fn read_one(&mut self, sample: &Sample<'_>, level: u8, cancel: &Cancel) -> Result<()> {
        self.requests.clear();
        self.buffers.clear();
        self.starts.clear();
        let read = if sample.dataset.is_cached() {
            let pieces: Vec<_> = sample.pieces(level).collect();
            sample.dataset.reader().pieces(&pieces, cancel).map(|buffers| self.add(buffers))
        } else {
            self.ask_for(sample, level);
            sample.dataset.store().read(&self.requests, &mut self.buffers, cancel)
        };
        read.map_err(|error| sample.blame(error))
    }

    /// Adds a sample that comes with its record's head.
    pub fn push(&mut self, head: Bytes, pieces: impl IntoIterator<Item = Bytes>) {
        self.heads.push(head);
        self.add(pieces);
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
        let mut buffers = self.buffers.iter().skip(self.starts[index]);
        for (piece, section) in room.iter_mut().zip((1..=level).map(Section::Level)) {
            let buffer = if sample.range(section).is_empty() { None } else { buffers.next() };
            *piece = buffer.map_or(&[], |buffer| buffer);
            sample
                .check(section, piece)
                .map_err(|error| sample.blame(sample.dataset.blame(error)))?;
        }
        Ok(&room[..level.into()])
    }

    fn add(&mut self, pieces: impl IntoIterator<Item = Bytes>) {
        self.starts.push(self.buffers.len());
        self.buffers.extend(pieces.into_iter().filter(|piece| !piece.is_empty()));
    }

    fn ask_for(&mut self, sample: &Sample<'_>, level: u8) {
        self.starts.push(self.requests.len());
        let ranges = (1..=level).map(|level| sample.range(Section::Level(level)));
        let request = |range| Request { record: sample.position, range };
        self.requests.extend(ranges.filter(|range| !range.is_empty()).map(request));
    }
}
