//! Neighbouring samples of one record, which the `streaming` order reads together.

use std::sync::{Arc, Mutex};

use pcr_format::Section;
use pcr_store::{Bytes, Cancel, Piece};

use super::source::Source;
use super::step::{Step, StepBytes};
use crate::dataset::HeadLease;
use crate::error::{Error, Result};
use crate::recipe::Recipe;
use crate::sync::{contain_panic, lock};

/// Planning a read takes memory for each piece, and a run of tiny images has tens of thousands.
const MAX_SAMPLES_AT_ONCE: usize = 1024;

pub(super) struct RecordRead {
    source: Arc<Source>,
    epoch: u64,
    record: usize,
    ids: Vec<u64>,
    head: Arc<HeadLease>,
    /// Locked while it is being read, so that whoever needs it waits.
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    /// The last recipe for which all has been read.
    recipe: Option<Arc<Recipe>>,
    head: Bytes,
    /// How many levels each sample has so far.
    depths: Vec<u8>,
    /// For each level, each sample's piece. Tiny images leave most levels empty, and those take no room.
    levels: Vec<Vec<Bytes>>,
    /// For each field that was asked for, each sample's piece unless the head has it.
    fields: Vec<Vec<Bytes>>,
    /// A failure of reading ahead, for the batch that needs the bytes.
    failure: Option<Error>,
}

impl RecordRead {
    pub fn new(
        source: Arc<Source>,
        epoch: u64,
        record: usize,
        mut ids: Vec<u64>,
        head: Arc<HeadLease>,
    ) -> Self {
        // A few samples too many cost less than a request for each gap in a subset.
        let span = ids[0]..ids[ids.len() - 1] + 1;
        if 4 * ids.len() as u64 >= 3 * (span.end - span.start) && !source.dataset.is_cached() {
            ids = span.collect();
        }
        Self { source, epoch, record, ids, head, contents: Mutex::default() }
    }

    /// About how much it takes to read.
    pub fn bytes(&self, recipe: &Recipe) -> u64 {
        let record = &self.source.dataset.manifest().records()[self.record];
        let each = record.level_end(self.level(recipe, self.ids[0])) / u64::from(record.samples());
        each * self.ids.len() as u64
    }

    pub fn read_ahead(&self, recipe: &Arc<Recipe>, cancel: &Cancel) {
        let mut contents = lock(&self.contents);
        let failure = contain_panic(|| self.read(&mut contents, recipe, cancel)).err();
        contents.failure = failure.filter(|_| cancel.check().is_ok());
    }

    /// Waits for the bytes of each draw in its read.
    pub fn gather(step: &Step, reads: &[Arc<Self>]) -> Result<StepBytes> {
        let mut fetched = StepBytes::default();
        for (draw, read) in step.draws.iter().zip(reads) {
            let mut contents = lock(&read.contents);
            if contents.failure.is_none() {
                contents.failure = read.read(&mut contents, &step.recipe, &step.cancel).err();
            }
            if let Some(error) = contents.failure.take_if(|error| !step.recipe.config.skips(error))
            {
                return Err(error);
            }
            if contents.failure.is_some() {
                fetched.push_gap();
                continue;
            }
            let index = read.ids.partition_point(|&id| id < draw.id);
            let sections = contents.levels[..draw.level.into()].iter().chain(&contents.fields);
            fetched.push(contents.head.clone(), sections.filter_map(|all| all.get(index).cloned()));
        }
        Ok(fetched)
    }

    fn level(&self, recipe: &Recipe, id: u64) -> u8 {
        recipe.level_of((self.source.schedule.seed, self.epoch), self.record, id)
    }

    /// Reads only the pieces that are missing.
    fn read(&self, contents: &mut Contents, recipe: &Arc<Recipe>, cancel: &Cancel) -> Result<()> {
        if contents.recipe.as_ref().is_some_and(|done| Arc::ptr_eq(done, recipe)) {
            return Ok(());
        }
        let (dataset, record) = (&self.source.dataset, self.record);
        cancel.check()?;
        contents.head = dataset.leased_head(&self.head, cancel)?;
        let Contents { head, depths, levels, fields, .. } = contents;
        depths.resize(self.ids.len(), 0);
        levels.resize(levels.len().max(recipe.level.into()), Vec::new());
        for (level, pieces) in (1..=recipe.level).zip(levels.iter_mut()) {
            if !dataset.manifest().records()[record].section_range(Section::Level(level)).is_empty()
            {
                pieces.resize(self.ids.len(), Bytes::new());
            }
        }
        let first = dataset.manifest().ids(record).start;
        let piece = |index: usize, section| Piece {
            record,
            head,
            slot: (self.ids[index] - first) as u32,
            section,
        };
        for start in (0..self.ids.len()).step_by(MAX_SAMPLES_AT_ONCE) {
            let lacking = |index: usize| {
                (depths[index]..self.level(recipe, self.ids[index]))
                    .map(move |below| (index, below + 1))
            };
            let exists = |&(_, level): &(usize, u8)| !levels[usize::from(level) - 1].is_empty();
            let indexes = (start..self.ids.len()).take(MAX_SAMPLES_AT_ONCE);
            let missing: Vec<_> = indexes.flat_map(lacking).filter(exists).collect();
            let pieces: Vec<_> =
                missing.iter().map(|&(index, level)| piece(index, Section::Level(level))).collect();
            for (&(index, level), bytes) in
                missing.iter().zip(dataset.reader().pieces(&pieces, cancel)?)
            {
                (levels[usize::from(level) - 1][index], depths[index]) = (bytes, level);
            }
        }
        for field in &recipe.config.fields[fields.len()..] {
            let pieces: Vec<_> =
                (0..self.ids.len()).map(|index| piece(index, field.section())).collect();
            fields.push(dataset.reader().pieces(&pieces, cancel)?);
        }
        contents.recipe = Some(recipe.clone());
        Ok(())
    }
}
