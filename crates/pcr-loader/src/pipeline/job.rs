//! One batch on its way through the threads.

use std::mem::take;
use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use crossbeam::channel::{Receiver, Sender, bounded};
use pcr_jpeg::Orientation;
use pcr_store::Cancel;

use crate::batch::buffer::Buffer;
use crate::batch::canvas::Canvas;
use crate::fetch::Fetched;
use crate::plan::Draw;
use crate::recipe::Recipe;
use crate::{Batch, Crop, Error, Result, Value, lock};

/// The filled buffers, or why there are none.
pub(crate) type Outcome = Result<Vec<Buffer>>;

pub(crate) struct Job {
    pub epoch: u64,
    pub step: u64,
    pub draws: Vec<Draw>,
    pub recipe: Arc<Recipe>,
    pub cancel: Cancel,
    /// The bytes and when they arrived, if a reading thread fetches them.
    pub fetched: OnceLock<(Fetched, Instant)>,
    /// Given only once the batch is near, so that reading far ahead takes no pixel memory.
    pub canvas: OnceLock<Canvas>,
    /// How many of those two must still be set before decoding starts.
    missing: AtomicU8,
    /// Each is touched by one decoding thread, and then by the caller's.
    pub facts: Vec<Mutex<Facts>>,
    /// Sample by sample, one for each transform.
    pub crops: Vec<Mutex<Option<Crop>>>,
    /// The failure of the earliest sample, which does not depend on the threads' timing.
    failure: Mutex<Option<(usize, Error)>>,
    outcome: Sender<Outcome>,
}

/// What a batch tells about each sample, apart from its plan.
#[derive(Default)]
pub(crate) struct Facts {
    pub label: i64,
    pub size: (u32, u32),
    pub orientation: Orientation,
    pub jpeg: Vec<u8>,
    pub values: Vec<Option<Value>>,
    /// What was loaded in place of the planned sample, and what is wrong with that one.
    pub stand_in: Option<Box<(Draw, Error)>>,
}

impl Job {
    pub fn new(
        (epoch, step): (u64, u64),
        draws: Vec<Draw>,
        recipe: Arc<Recipe>,
        is_read_ahead: bool,
    ) -> (Arc<Self>, Receiver<Outcome>) {
        let (outcome, receiver) = bounded(1);
        let job = Self {
            epoch,
            step,
            cancel: Cancel::default(),
            fetched: OnceLock::new(),
            canvas: OnceLock::new(),
            missing: AtomicU8::new(1 + u8::from(is_read_ahead)),
            facts: blanks(draws.len()),
            crops: blanks(draws.len() * recipe.transforms.len()),
            failure: Mutex::new(None),
            outcome,
            draws,
            recipe,
        };
        (Arc::new(job), receiver)
    }

    /// Notes that the bytes or the canvas have been set. True if decoding can now start.
    pub fn supplied(&self) -> bool {
        self.missing.fetch_sub(1, Ordering::AcqRel) == 1
    }

    pub fn fail_sample(&self, index: usize, error: Error) {
        let mut failure = lock(&self.failure);
        if failure.as_ref().is_none_or(|(earliest, _)| index < *earliest) {
            *failure = Some((index, error));
        }
    }

    pub fn finish(&self, outcome: Outcome) {
        let outcome = lock(&self.failure).take().map_or(outcome, |(_, error)| Err(error));
        // Nobody listens to a job that was cancelled.
        let _ = self.outcome.try_send(outcome);
    }

    /// Puts a job that finished without an error together. It also gives the first damage skipped.
    pub fn batch(&self, buffers: Vec<Buffer>) -> (Batch, Option<Error>) {
        const FINISHED: &str = "every sample of a finished job has been loaded";
        let mut facts: Vec<_> = self.facts.iter().map(|facts| take(&mut *lock(facts))).collect();
        let (mut draws, mut skipped, mut damage) = (self.draws.clone(), Vec::new(), None);
        for (draw, facts) in draws.iter_mut().zip(&mut facts) {
            if let Some((stand_in, error)) = facts.stand_in.take().map(|both| *both) {
                skipped.push(std::mem::replace(draw, stand_in).id);
                damage.get_or_insert(error);
            }
        }
        let (views, output) = (self.recipe.transforms.len(), &self.recipe.output);
        let crops =
            |view| self.crops[view..].iter().step_by(views).map(|c| lock(c).expect(FINISHED));
        let values =
            |field: usize| facts.iter_mut().map(|facts| facts.values[field].take()).collect();
        let batch = Batch {
            epoch: self.epoch,
            step: self.step,
            values: (0..output.fields.len()).map(values).collect(),
            fields: output.fields.clone(),
            skipped,
            ids: draws.iter().map(|draw| draw.id).collect(),
            levels: draws.iter().map(|draw| draw.level).collect(),
            padding: draws.iter().map(|draw| draw.padding).collect(),
            labels: facts.iter().map(|facts| facts.label).collect(),
            sizes: facts.iter().map(|facts| facts.size).collect(),
            orientations: facts.iter().map(|facts| facts.orientation).collect(),
            crops: (0..views).map(|view| crops(view).collect()).collect(),
            views: self.recipe.images(draws.len(), buffers),
            jpegs: facts.into_iter().filter(|_| !output.decode).map(|facts| facts.jpeg).collect(),
        };
        (batch, damage)
    }
}

fn blanks<T: Default>(len: usize) -> Vec<T> {
    std::iter::repeat_with(T::default).take(len).collect()
}
