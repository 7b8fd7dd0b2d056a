//! One decoding thread: it claims samples of a batch, takes their bytes and has them decoded.

use std::time::{Duration, Instant};

use super::job::Job;
use super::sample_decoder::SampleDecoder;
use crate::batch::info::SampleInfo;
use crate::batch::writer::Slot;
use crate::config::Config;
use crate::dataset::{Dataset, SampleBytes, SampleReader};
use crate::error::Result;
use crate::plan::{Draw, Schedule};
use crate::random::{Purpose, Random};
use crate::sync::contain_panic;

/// If this many in a row are damaged too, the dataset is beyond skipping.
const MAX_STAND_INS: usize = 64;

/// One decoding thread's memory. It outlives the thread, so that a new epoch allocates nothing.
pub(super) struct Worker {
    pub reader: SampleReader,
    decoder: SampleDecoder,
}

impl Worker {
    pub fn new(config: &Config) -> Self {
        Self { reader: SampleReader::default(), decoder: SampleDecoder::new(config) }
    }

    /// Loads samples of `job` until other threads have claimed the rest.
    ///
    /// It returns how long it took, and how many it loaded.
    pub fn help_with(
        &mut self,
        job: &Job,
        dataset: &Dataset,
        schedule: &Schedule,
    ) -> (Duration, usize) {
        let (start, mut samples) = (Instant::now(), 0);
        while job.step.cancel.check().is_ok()
            && let Some(mut slot) = job.writer.get().and_then(|writer| writer.claim())
        {
            match contain_panic(|| self.load(job, &mut slot, dataset, schedule)) {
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

    /// Loads the slot's sample or, if that is damaged and may be skipped, a stand-in.
    fn load(
        &mut self,
        job: &Job,
        slot: &mut Slot<'_>,
        dataset: &Dataset,
        schedule: &Schedule,
    ) -> Result<SampleInfo> {
        let (Self { reader, decoder }, step, index) = (self, &*job.step, slot.index());
        let (planned, config) = (step.draws[index], &step.recipe.config);
        let mut decode = |bytes: SampleBytes<'_>, draw| {
            decoder.decode(bytes, draw, (schedule.seed, step.epoch), &step.recipe, slot)
        };
        let damage =
            match step.take(index, dataset, reader).and_then(|bytes| decode(bytes, planned)) {
                Err(error) if config.skips(&error) => error,
                result => return result,
            };
        for draw in stand_ins(planned, step.epoch, schedule).take(MAX_STAND_INS) {
            match step.read(draw, dataset, reader).and_then(|bytes| decode(bytes, draw)) {
                Ok(info) => {
                    job.skipped.note(index, damage);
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
fn stand_ins(damaged: Draw, epoch: u64, schedule: &Schedule) -> impl Iterator<Item = Draw> {
    let random = Random::new(Purpose::StandIn, schedule.seed).with(epoch);
    let (mut random, selection) =
        (random.with(damaged.id).with(damaged.occurrence), &schedule.selection);
    std::iter::repeat_with(move || {
        let id = selection.sample(random.below(selection.slots()), random).0;
        Draw { id, occurrence: random.next_u64(), padding: true, ..damaged }
    })
}
