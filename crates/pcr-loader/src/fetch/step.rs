//! One step's samples, and their bytes once those have arrived.

use std::sync::{Arc, OnceLock};

use pcr_store::{Bytes, Cancel, Parts};

use crate::dataset::{Dataset, SampleBytes, SampleReader};
use crate::error::{Error, Result};
use crate::plan::Draw;
use crate::recipe::Recipe;

pub(crate) struct Step {
    pub epoch: u64,
    pub number: u64,
    pub draws: Vec<Draw>,
    pub recipe: Arc<Recipe>,
    pub cancel: Cancel,
    /// Set by the fetchers that read whole steps.
    pub(super) bytes: OnceLock<StepBytes>,
}

/// The unchecked bytes of a step's samples.
#[derive(Default)]
pub(super) struct StepBytes {
    /// One for each piece that is not empty, sample by sample.
    buffers: Vec<Bytes>,
    /// Where each sample's buffers start, unless its read met damage.
    starts: Vec<Option<usize>>,
    /// The head of each sample's record, unless the dataset keeps them.
    heads: Vec<Bytes>,
}

impl Step {
    pub fn new((epoch, number): (u64, u64), draws: Vec<Draw>, recipe: Arc<Recipe>) -> Self {
        Self { epoch, number, draws, recipe, cancel: Cancel::default(), bytes: OnceLock::new() }
    }

    /// What is read of `draw`.
    pub(super) fn parts(&self, draw: &Draw, dataset: &Dataset) -> Parts<'_> {
        self.recipe.config.parts(dataset.manifest(), draw.level)
    }

    /// The bytes of the draw at `index`. If the fetcher has not brought them, they are read now.
    pub fn take<'a>(
        &'a self,
        index: usize,
        dataset: &'a Dataset,
        reader: &'a mut SampleReader,
    ) -> Result<SampleBytes<'a>> {
        let draw = self.draws[index];
        let fetched =
            self.bytes.get().and_then(|bytes| Some((bytes, (*bytes.starts.get(index)?)?)));
        let Some((bytes, start)) = fetched else { return self.read(draw, dataset, reader) };
        let sample = match bytes.heads.get(index) {
            Some(head) => dataset.sample_in(draw.id, head),
            None => dataset.sample_unless(draw.id, &self.cancel),
        };
        let sample = sample.map_err(|cause| unnamed(draw, cause))?;
        let is_original = self.parts(&draw, dataset).takes_original(&sample);
        Ok(SampleBytes { sample, is_original, buffers: &bytes.buffers[start..] })
    }

    /// Reads any draw on the calling thread, such as a stand-in for a damaged sample.
    pub fn read<'a>(
        &self,
        draw: Draw,
        dataset: &'a Dataset,
        reader: &'a mut SampleReader,
    ) -> Result<SampleBytes<'a>> {
        let sample = dataset.sample_through(draw.id, &mut reader.entry, &self.cancel);
        let sample = sample.map_err(|cause| unnamed(draw, cause))?;
        reader.pieces.read(sample, self.parts(&draw, dataset), &self.cancel)
    }
}

/// Blames a sample whose key cannot be read.
fn unnamed(draw: Draw, cause: Error) -> Error {
    Error::Sample { id: draw.id, key: None, cause: Box::new(cause) }
}

impl StepBytes {
    /// Takes the buffers of all samples in order. `ends` has where each sample's end among them.
    pub fn of(ends: &[usize], buffers: impl IntoIterator<Item = Bytes>) -> Self {
        let (mut bytes, mut buffers, mut start) = (Self::default(), buffers.into_iter(), 0);
        for &end in ends {
            bytes.add(buffers.by_ref().take(end - start));
            start = end;
        }
        bytes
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

    fn add(&mut self, pieces: impl IntoIterator<Item = Bytes>) {
        self.starts.push(Some(self.buffers.len()));
        self.buffers.extend(pieces.into_iter().filter(|piece| !piece.is_empty()));
    }
}
