//! One decoding thread: it claims samples of a batch, takes their bytes and has them decoded.

use std::time::{Duration, Instant};

use super::input::Input;
use super::job::Job;
use super::sample_decoder::SampleDecoder;
use crate::batch::info::SampleInfo;
use crate::batch::writer::Slot;
use crate::config::Config;
use crate::dataset::{SampleBytes, SampleReader};
use crate::error::Result;
use crate::fetch::Step;
use crate::plan::{Draw, Schedule};
use crate::random::{Purpose, Random};
use crate::sync::contain_panic;

/// If this many in a row are damaged too, the dataset is beyond skipping.
const MAX_STAND_INS: usize = 64;

/// One decoding thread's memory. It outlives the thread, so that a new epoch allocates nothing.
pub(super) struct Worker {
    /// One for each of the loader's datasets.
    pub readers: Vec<SampleReader>,
    decoder: SampleDecoder,
}

impl Worker {
    pub fn new(config: &Config) -> Self {
        Self { readers: Vec::new(), decoder: SampleDecoder::new(config) }
    }

    /// Loads samples of `job` until other threads have claimed the rest.
    ///
    /// It returns how long it took, and how many it loaded.
    pub fn help_with(&mut self, job: &Job, inputs: &[Input]) -> (Duration, usize) {
        let (start, mut samples) = (Instant::now(), 0);
        while job.step.cancel.check().is_ok()
            && let Some(mut slot) = job.writer.get().and_then(|writer| writer.claim())
        {
            let (source, index) = job.locate(slot.index());
            let (input, part) = (&inputs[source], &*job.parts[source]);
            let load = || input.adapt(self.load(job, (part, index), &mut slot, input)?, source);
            match contain_panic(load) {
                Ok(info) => slot.set_info(info),
                Err(error) => {
                    self.decoder = SampleDecoder::new(&job.step.recipe.config);
                    job.failure.note(slot.index(), error);
                }
            }
            if let Some(buffers) = slot.finish() {
                job.finish(Ok(buffers));
            }
            samples += 1;
        }
        (start.elapsed(), samples)
    }

    /// Loads the draw at `index` of `step` or, if that is damaged and may be skipped, a stand-in.
    fn load(
        &mut self,
        job: &Job,
        (step, index): (&Step, usize),
        slot: &mut Slot<'_>,
        Input { dataset, schedule, .. }: &Input,
    ) -> Result<SampleInfo> {
        let (Self { readers, decoder }, in_batch) = (self, slot.index());
        let reader = &mut readers[usize::from(step.draws[index].source)];
        let (planned, config) = (step.draws[index], &step.recipe.config);
        let mut decode = |bytes: SampleBytes<'_>, draw| {
            decoder.decode(bytes, draw, (schedule.seed, step.epoch), &step.recipe, slot)
        };
        let damage =
            match step.take(index, dataset, reader).and_then(|bytes| decode(bytes, planned)) {
                Err(error) if config.skips(&error) => error,
                result => return result,
            };
        for draw in stand_ins(planned, step.epoch, schedule) {
            match step.read(draw, dataset, reader).and_then(|bytes| decode(bytes, draw)) {
                Ok(info) => {
                    job.skipped.note(in_batch, damage);
                    return Ok(SampleInfo { replaces: Some(planned.id), ..info });
                }
                Err(error) if config.skips(&error) => {}
                Err(error) => return Err(error),
            }
        }
        Err(damage)
    }
}

/// The samples to try in place of a damaged one, which are the same on any thread or rank.
///
/// The first half are of its own bucket, and the rest of any, since a bucket may have no others.
fn stand_ins(damaged: Draw, epoch: u64, schedule: &Schedule) -> impl Iterator<Item = Draw> {
    let random = Random::new(Purpose::StandIn, schedule.seed).with(epoch);
    let mut random = random.with(damaged.id).with(damaged.occurrence);
    (0..MAX_STAND_INS).map(move |attempt| {
        let selection = match attempt < MAX_STAND_INS / 2 {
            true => schedule.selection_of(damaged.bucket),
            false => &schedule.selection,
        };
        let id = selection.sample(random.below(selection.slots()), random).0;
        Draw { id, occurrence: random.next_u64(), padding: true, ..damaged }
    })
}
