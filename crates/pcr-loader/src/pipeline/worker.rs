//! Turning one sample's bytes into its part of a batch.

use std::time::Instant;

use pcr_format::assemble_jpeg;
use pcr_jpeg::{DecodeOptions, Decoder, Orientation, View};

use super::job::{Facts, Job};
use super::{Context, contain_panic};
use crate::batch::canvas::Slot;
use crate::fetch::{Fetched, NO_PIECES};
use crate::plan::Draw;
use crate::plan::random::{Purpose, Random};
use crate::recipe::Output;
use crate::{Dtype, Error, Result, lock};

const NO_LABEL: i64 = -1;
/// If this many in a row are damaged too, the dataset is beyond skipping.
const MOST_STAND_INS: usize = 64;

/// One decoding thread's memory. It outlives the thread, so that a new epoch allocates nothing.
pub(crate) struct Worker {
    own_read: Fetched,
    painter: Painter,
}

struct Painter {
    decoder: Decoder,
    views: Vec<View>,
    /// One view as bytes, on its way to floats.
    pixels: Vec<u8>,
}

impl Worker {
    pub fn new(options: DecodeOptions) -> Self {
        let painter = Painter { decoder: Decoder::new(options), views: vec![], pixels: vec![] };
        Self { own_read: Fetched::default(), painter }
    }

    /// Loads samples of `job` until other threads have claimed the rest.
    pub fn help_with(&mut self, job: &Job, context: &Context) {
        let Some(canvas) = job.canvas.get() else { return };
        let (start, mut samples) = (Instant::now(), 0);
        while job.cancel.check().is_ok()
            && let Some(mut slot) = canvas.claim()
        {
            if let Err(error) = contain_panic(|| self.load(job, &mut slot, context)) {
                *self = Self::new(context.resources.decode_options);
                job.fail_sample(slot.index(), error);
            }
            if let Some(buffers) = slot.finish() {
                job.finish(Ok(buffers));
            }
            samples += 1;
        }
        context.counters.decoded(start.elapsed(), samples);
    }

    fn load(&mut self, job: &Job, slot: &mut Slot<'_>, context: &Context) -> Result<()> {
        let (index, output) = (slot.index(), &job.recipe.output);
        let (planned, fetched) = (job.draws[index], job.fetched.get().map(|(fetched, _)| fetched));
        let damage =
            match self.load_draw(job, planned, fetched.filter(|f| f.has(index)), slot, context) {
                Err(error) if output.skips(&error) => error,
                result => return result,
            };
        let schedule = &context.schedule;
        let mut random = Random::new(Purpose::StandIn, schedule.seed)
            .with(job.epoch)
            .with(planned.id)
            .with(planned.occurrence);
        for _ in 0..MOST_STAND_INS {
            let id = schedule.selection.sample(random.below(schedule.selection.slots()), random).0;
            let draw = Draw { id, occurrence: random.next_u64(), padding: true, ..planned };
            match self.load_draw(job, draw, None, slot, context) {
                Err(error) if output.skips(&error) => {}
                result => {
                    return result
                        .map(|()| lock(&job.facts[index]).stand_in = Some((draw, damage).into()));
                }
            }
        }
        Err(damage)
    }

    /// `fetched` has the draw's bytes at the slot's index. Without it, this thread reads them.
    fn load_draw(
        &mut self,
        job: &Job,
        draw: Draw,
        fetched: Option<&Fetched>,
        slot: &mut Slot<'_>,
        context: &Context,
    ) -> Result<()> {
        let (index, recipe) = (slot.index(), &*job.recipe);
        let unnamed = |cause| Error::Sample { id: draw.id, key: None, cause: Box::new(cause) };
        let sample = match fetched.and_then(|fetched| fetched.head(index)) {
            Some(head) => context.dataset.sample_in(draw.id, head),
            None => context.dataset.sample_in_turn(draw.id, &context.head_turn, &job.cancel),
        };
        let sample = sample.map_err(unnamed)?;
        let (fetched, place) = match fetched {
            Some(fetched) => (fetched, index),
            None => {
                self.own_read.read_one(&sample, recipe.output.sections(draw.level), &job.cancel)?;
                (&self.own_read, 0)
            }
        };
        let mut room = NO_PIECES;
        let pieces = fetched.checked_pieces(place, &sample, draw.level, &mut room)?;

        let orientation = match recipe.output.apply_orientation {
            true => Orientation::from_exif(sample.orientation()),
            false => Orientation::default(),
        };
        let size = orientation.upright_size(sample.size());
        *lock(&job.facts[index]) = Facts {
            label: sample.label().unwrap_or(NO_LABEL),
            size,
            orientation,
            jpeg: if recipe.output.decode { Vec::new() } else { assemble_jpeg(pieces, &[]) },
            values: fetched.values(place, &sample, draw.level, &recipe.output.fields)?,
            stand_in: None,
        };

        let random = Random::new(Purpose::Crop, context.schedule.seed).with(job.epoch);
        let random = random.with(draw.id).with(draw.occurrence);
        self.painter.views.clear();
        for (number, transform) in recipe.transforms.iter().enumerate() {
            let (view, crop) = transform.view(size, random.with(number as u64));
            self.painter.views.push(view.orientation(orientation));
            *lock(&job.crops[index * recipe.transforms.len() + number]) = Some(crop);
        }

        if !recipe.output.decode {
            return Ok(());
        }
        self.painter.paint(pieces, &recipe.output, slot).map_err(|cause| {
            let file = format!("{}/{}", context.dataset.store().location(), sample.record().name());
            sample.blame(Error::Decode { file, cause })
        })
    }
}

impl Painter {
    fn paint(
        &mut self,
        pieces: &[&[u8]],
        output: &Output,
        slot: &mut Slot<'_>,
    ) -> Result<(), pcr_jpeg::Error> {
        let mut decoded = self.decoder.decode(pieces, &self.views)?;
        for view in 0..self.views.len() {
            let out = slot.view(view);
            if output.dtype == Dtype::Uint8 {
                decoded.render(view, output.layout, out)?;
                continue;
            }
            let len = out.len() / output.dtype.bytes();
            self.pixels.resize(len.max(self.pixels.len()), 0);
            decoded.render(view, output.layout, &mut self.pixels[..len])?;
            output.normalizer.convert(&self.pixels[..len], out);
        }
        Ok(())
    }
}
