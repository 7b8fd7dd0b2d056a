//! Neighbouring samples of one record, which the `streaming` order reads together.

use std::sync::{Arc, Mutex};

use pcr_format::{Field, Record, Section};
use pcr_store::{Bytes, Cancel, Parts, Piece};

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
    /// Which samples have an original. It is empty until that matters.
    has_original: Vec<bool>,
    /// The sections that the record has past its head, in the order in which they are passed on.
    columns: Vec<Column>,
    /// A failure of reading ahead, for the batch that needs the bytes.
    failure: Option<Error>,
}

struct Column {
    section: Section,
    /// Each sample's piece, once it has been read. It takes no room until one is wanted.
    pieces: Vec<Option<Bytes>>,
}

impl Contents {
    /// Whether `parts` has `section` of the sample at `index`.
    fn wants(&self, index: usize, parts: &Parts<'_>, section: Section) -> bool {
        let is_original = parts.takes_originals && self.has_original.get(index) == Some(&true);
        match section {
            Section::Level(level) => level <= parts.level && !is_original,
            Section::Original => is_original,
            _ => true,
        }
    }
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
        let all = self.parts(recipe, self.ids[0]).bytes_in(self.record());
        all / u64::from(self.record().samples()) * self.ids.len() as u64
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
            let parts = step.parts(draw, &read.source.dataset);
            let columns = contents.columns.iter();
            let wanted = columns.filter(|column| contents.wants(index, &parts, column.section));
            let pieces = wanted.filter_map(|column| column.pieces.get(index)?.clone());
            fetched.push(contents.head.clone(), pieces);
        }
        Ok(fetched)
    }

    fn record(&self) -> &Record {
        &self.source.dataset.manifest().records()[self.record]
    }

    fn parts<'a>(&self, recipe: &'a Recipe, id: u64) -> Parts<'a> {
        let level = recipe.level_of((self.source.schedule.seed, self.epoch), self.record, id);
        recipe.config.parts(self.source.dataset.manifest(), level)
    }

    fn slot(&self, index: usize) -> u32 {
        (self.ids[index] - self.source.dataset.manifest().ids(self.record).start) as u32
    }

    /// Reads only the pieces that are missing.
    fn read(&self, contents: &mut Contents, recipe: &Arc<Recipe>, cancel: &Cancel) -> Result<()> {
        if contents.recipe.as_ref().is_some_and(|done| Arc::ptr_eq(done, recipe)) {
            return Ok(());
        }
        cancel.check()?;
        self.read_head(contents, recipe, cancel)?;
        let (head, count) = (contents.head.clone(), self.ids.len());
        for start in (0..count).step_by(MAX_SAMPLES_AT_ONCE) {
            let (mut places, mut pieces) = (Vec::new(), Vec::new());
            for index in (start..count).take(MAX_SAMPLES_AT_ONCE) {
                let (parts, slot) = (self.parts(recipe, self.ids[index]), self.slot(index));
                for (number, &Column { section, pieces: ref held }) in
                    contents.columns.iter().enumerate()
                {
                    let is_held = held.get(index).is_some_and(Option::is_some);
                    if !is_held && contents.wants(index, &parts, section) {
                        places.push((number, index));
                        pieces.push(Piece { record: self.record, head: &head, slot, section });
                    }
                }
            }
            let read = self.source.dataset.reader().pieces(&pieces, cancel)?;
            for ((number, index), bytes) in places.into_iter().zip(read) {
                let held = &mut contents.columns[number].pieces;
                held.resize(count, None);
                held[index] = Some(bytes);
            }
        }
        contents.recipe = Some(recipe.clone());
        Ok(())
    }

    /// Reads the head, and notes from it what there is to read.
    fn read_head(&self, contents: &mut Contents, recipe: &Recipe, cancel: &Cancel) -> Result<()> {
        let (dataset, record) = (&self.source.dataset, self.record());
        contents.head = dataset.leased_head(&self.head, cancel)?;
        if contents.columns.is_empty() {
            let levels = (1..=dataset.manifest().levels()).map(Section::Level);
            let fields = recipe.config.fields.iter().map(Field::section);
            let all = levels.chain([Section::Original]).chain(fields);
            let past_head = all.filter(|&section| {
                let range = record.section_range(section);
                !range.is_empty() && range.end > record.head_end()
            });
            contents.columns.extend(past_head.map(|section| Column { section, pieces: vec![] }));
        }
        let highest = recipe.config.parts(dataset.manifest(), recipe.level);
        if contents.has_original.is_empty() && highest.takes_originals_in(record) {
            let sample = |&id| dataset.sample_in(id, &contents.head);
            let has_original = self.ids.iter().map(|id| Ok(highest.takes_original(&*sample(id)?)));
            contents.has_original = has_original.collect::<Result<_>>()?;
        }
        Ok(())
    }
}
