//! Reading the pieces of samples from the store, and checking them.

use pcr_format::Section;
use pcr_store::{Bytes, Cancel, Request};

use crate::plan::Draw;
use crate::{Dataset, Result, Sample};

/// Room for one sample's pieces at any level, on the stack.
pub(crate) type Pieces<'a> = [&'a [u8]; u8::MAX as usize];
pub(crate) const NO_PIECES: Pieces<'static> = [&[]; _];

/// The unchecked bytes of some samples. Using it again allocates nothing.
#[derive(Default)]
pub(crate) struct Fetched {
    /// One for each piece that is not empty, sample by sample.
    requests: Vec<Request>,
    buffers: Vec<Bytes>,
    /// Where each sample's buffers start.
    starts: Vec<usize>,
}

impl Fetched {
    /// Reads a whole step in one call of the store, after one for any indexes that it lacks.
    pub fn read_step(dataset: &Dataset, draws: &[Draw], cancel: &Cancel) -> Result<Self> {
        let records = draws.iter().filter_map(|draw| dataset.manifest().locate(draw.id).ok());
        dataset.read_heads(records.map(|(record, _)| record), cancel)?;
        let mut fetched = Self::default();
        for draw in draws {
            fetched.ask_for(&dataset.sample(draw.id)?, draw.level);
        }
        dataset.store().read(&fetched.requests, &mut fetched.buffers, cancel)?;
        Ok(fetched)
    }

    /// Replaces the contents with one sample.
    pub fn read_one(&mut self, sample: &Sample<'_>, level: u8, cancel: &Cancel) -> Result<()> {
        self.requests.clear();
        self.buffers.clear();
        self.starts.clear();
        self.ask_for(sample, level);
        let read = sample.dataset.store().read(&self.requests, &mut self.buffers, cancel);
        read.map_err(|error| sample.blame(error))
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

    fn ask_for(&mut self, sample: &Sample<'_>, level: u8) {
        self.starts.push(self.requests.len());
        let ranges = (1..=level).map(|level| sample.range(Section::Level(level)));
        let request = |range| Request { record: sample.position, range };
        self.requests.extend(ranges.filter(|range| !range.is_empty()).map(request));
    }
}
