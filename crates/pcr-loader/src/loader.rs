//! A loader's life: epochs, changes between batches, and saved states.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::epoch::Progress;
use crate::pipeline::Context;
use crate::plan::{Schedule, Split};
use crate::recipe::Recipe;
use crate::state::{Changes, Run};
use crate::{Builder, Dataset, Epoch, Level, Order, Result, State, Stats, Transform, lock};

/// Turns a dataset into batches. It runs no threads of its own: each [`Epoch`] does.
pub struct Loader {
    context: Arc<Context>,
    /// The same as the context's, and readable without its lock.
    recipe: Arc<Recipe>,
    /// The level and transforms before any change.
    built: (u8, Vec<Transform>),
    run: Run,
    changes: Changes,
    cursor: Cursor,
}

struct Cursor {
    epoch: u64,
    progress: Arc<Progress>,
    splits: Vec<Split>,
    phase: Phase,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// The next iteration starts here.
    Chosen,
    /// The next iteration starts here, unless the epoch has no steps left.
    Restored,
    /// An iteration started here, so the next one is a new epoch, unless it failed.
    Begun,
}

impl Cursor {
    fn new(schedule: &Schedule, epoch: u64, phase: Phase) -> Self {
        Self { epoch, progress: Progress::at(0), splits: schedule.splits(&[], 0), phase }
    }

    fn restored(schedule: &Schedule, State { epoch, step, splits, .. }: &State) -> Self {
        let (splits, progress) = (schedule.splits(splits, *step), Progress::at(*step));
        Self { epoch: *epoch, progress, splits, phase: Phase::Restored }
    }

    fn step(&self) -> u64 {
        self.progress.step.load(Relaxed)
    }
}

impl Loader {
    /// Starts to describe a loader for the dataset in a folder or at a URL.
    pub fn builder(location: impl AsRef<Path>) -> Builder {
        Builder::at(location.as_ref())
    }

    pub(crate) fn new(context: Context) -> Self {
        let recipe = lock(&context.recipe).clone();
        let run = Run::new(context.dataset.manifest().id().to_string(), &context.schedule);
        let cursor = Cursor::new(&context.schedule, 0, Phase::Chosen);
        let built = (recipe.level, recipe.transforms.clone());
        Self { context: Arc::new(context), recipe, built, run, changes: Changes::default(), cursor }
    }

    /// The dataset that it reads.
    pub fn dataset(&self) -> &Dataset {
        &self.context.dataset
    }

    /// The number of batches that this rank gets in a whole epoch.
    pub fn len(&self) -> u64 {
        self.context.schedule.steps()
    }

    /// Whether this rank gets no batches, as when an evaluation has more ranks than samples.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The order that it follows.
    pub fn order(&self) -> Order {
        self.context.schedule.order
    }

    /// The number of decoding threads.
    pub fn threads(&self) -> usize {
        self.context.threads
    }

    /// Starts the epoch `number`: [`set_epoch`](Self::set_epoch), then [`next_epoch`](Self::next_epoch).
    pub fn epoch(&mut self, number: u64) -> Epoch {
        self.set_epoch(number);
        self.next_epoch()
    }

    /// Starts the epoch after the last one that was started, or goes on from a restored state.
    ///
    /// After an error it starts at the batch that failed.
    pub fn next_epoch(&mut self) -> Epoch {
        if self.moves_on() {
            self.cursor = Cursor::new(&self.context.schedule, self.upcoming_epoch(), Phase::Begun);
        }
        self.cursor.phase = Phase::Begun;
        self.cursor.progress = Progress::at(self.cursor.step());
        let Cursor { epoch, progress, splits, .. } = &self.cursor;
        Epoch::start(self.context.clone(), *epoch, progress.clone(), splits)
    }

    /// Whether the next iteration starts at a batch that failed.
    #[doc(hidden)]
    pub fn is_retrying(&self) -> bool {
        self.cursor.progress.failed.load(Relaxed)
    }

    /// The epoch that [`next_epoch`](Self::next_epoch) would start.
    pub fn upcoming_epoch(&self) -> u64 {
        self.cursor.epoch.wrapping_add(self.moves_on().into())
    }

    /// Chooses the epoch that comes next. That of a restored state or an error keeps its position.
    pub fn set_epoch(&mut self, number: u64) {
        let starts_over = self.cursor.phase == Phase::Begun && !self.is_retrying();
        if starts_over || self.cursor.epoch != number {
            self.cursor = Cursor::new(&self.context.schedule, number, Phase::Chosen);
        }
        self.cursor.phase = Phase::Chosen;
    }

    /// The level of the next batch.
    pub fn level(&self) -> u8 {
        self.recipe.level
    }

    /// Changes the level from the next batch delivered. What was prefetched is loaded again.
    pub fn set_level(&mut self, level: Level) -> Result<()> {
        let level = self.dataset().manifest().resolve(level)?;
        self.follow(self.recipe.with_level(level))?;
        self.changes.level = Some(level);
        Ok(())
    }

    /// The output size of each transform.
    pub fn sizes(&self) -> Vec<u32> {
        self.recipe.sizes()
    }

    /// Changes each transform's output size from the next batch delivered.
    ///
    /// A centre crop keeps the ratio between its size and its resize.
    pub fn set_sizes(&mut self, sizes: &[u32]) -> Result<()> {
        self.follow(self.recipe.with_sizes(sizes)?)?;
        self.changes.sizes = Some(sizes.to_vec());
        Ok(())
    }

    /// The position after the last batch delivered, with any change of level or size.
    pub fn state(&self) -> State {
        let Cursor { epoch, splits, .. } = &self.cursor;
        State::new(
            self.run.clone(),
            *epoch,
            self.cursor.step(),
            self.changes.clone(),
            splits.clone(),
        )
    }

    /// Makes the next iteration go on from `state`. After an error the loader is as it was.
    ///
    /// A level or size that had not been changed by then goes back to that of the builder.
    /// The ranks and threads may differ from those of the saved run, but not the global batch size.
    pub fn load_state(&mut self, state: &State) -> Result<()> {
        state.check(&self.run, self.context.schedule.global_steps())?;
        let Changes { level, sizes } = &state.changes;
        let level =
            level.map(|level| self.dataset().manifest().resolve(level.into())).transpose()?;
        let built_sizes: Vec<_> = self.built.1.iter().map(Transform::size).collect();
        let recipe = self.recipe.with_sizes(sizes.as_ref().unwrap_or(&built_sizes))?;
        self.follow(recipe.with_level(level.unwrap_or(self.built.0)))?;
        self.changes = state.changes.clone();
        self.cursor = Cursor::restored(&self.context.schedule, state);
        Ok(())
    }

    /// Totals so far. Those of storage and the cache include other users of the same [`Dataset`].
    pub fn stats(&self) -> Stats {
        self.context.counters.stats(self.dataset().reader().stats())
    }

    fn moves_on(&self) -> bool {
        match self.cursor.phase {
            Phase::Chosen => false,
            Phase::Restored => self.cursor.step() >= self.context.schedule.global_steps(),
            Phase::Begun => !self.is_retrying(),
        }
    }

    fn follow(&mut self, recipe: Recipe) -> Result<()> {
        self.context.process.check()?;
        // Setting what is already set must not throw prefetched batches away.
        if (recipe.level, &recipe.transforms) != (self.recipe.level, &self.recipe.transforms) {
            self.recipe = Arc::new(recipe);
            *lock(&self.context.recipe) = self.recipe.clone();
        }
        Ok(())
    }
}

impl fmt::Debug for Loader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut loader = f.debug_struct("Loader");
        loader
            .field("dataset", self.dataset())
            .field("state", &self.state())
            .finish_non_exhaustive()
    }
}
