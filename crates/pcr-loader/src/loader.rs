//! A loader's life: epochs, changes between batches, and saved states.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use pcr_format::Level;

use crate::control::{Changes, Setting};
use crate::dataset::Dataset;
use crate::epoch::Epoch;
use crate::error::{Error, Result};
use crate::level::{Choice, Place, Policy, Rule};
use crate::options::Order;
use crate::pipeline::Context;
use crate::plan::{Sampling, Schedule};
use crate::state::cursor::{Cursor, Phase};
use crate::state::{Fingerprint, State};
use crate::stats::Stats;

/// Turns a dataset into batches. Each [`Epoch`] has the threads that do the work.
pub struct Loader {
    pub(crate) context: Arc<Context>,
    /// The probe's samples, so that they are fetched once.
    pub(crate) probe_cache: Option<Dataset>,
    /// The sampling options, kept to rebuild the schedule when a state from before an append is
    /// loaded. A probe's loader has none.
    sampling: Option<Sampling>,
    /// The level, transforms and policy before any change.
    built: Arc<Setting>,
    fingerprint: Fingerprint,
    cursor: Cursor,
}

impl Loader {
    pub(crate) fn new(
        context: Context,
        sampling: Option<Sampling>,
        policy: Option<Rule>,
    ) -> Result<Self> {
        let fingerprint =
            Fingerprint::new(context.dataset.manifest().id().to_string(), &context.schedule);
        let cursor = Cursor::new(&context.schedule, 0, Phase::Chosen);
        let (built, context) = (context.control.setting(), Arc::new(context));
        let loader = Self { context, probe_cache: None, sampling, built, fingerprint, cursor };
        if let Some(rule) = policy {
            loader.change(|setting| loader.begin(setting, rule, (0, 0)))?;
        }
        Ok(Self { built: loader.context.control.setting(), ..loader })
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
        self.context.config.threads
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
        self.cursor.progress = self.cursor.progress.again();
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

    /// The level of the next batch, or the highest of a mixture.
    pub fn level(&self) -> u8 {
        let setting = self.context.control.setting();
        setting.planned(self.place()).map_or(setting.recipe.level, |(level, _)| level)
    }

    /// Changes the level from the next batch delivered, and ends any policy.
    ///
    /// What was prefetched is loaded again.
    pub fn set_level(&mut self, level: Level) -> Result<()> {
        let level = self.dataset().manifest().resolve(level)?;
        self.change(|setting| {
            let is_news = setting.changes.policy.take().is_some() || level != setting.recipe.level;
            match is_news && (self.place() != (0, 0) || !setting.changes.choices.is_empty()) {
                true => setting.choose(self.place(), (level, "set by the caller".into())),
                false => setting.set_level(level),
            }
            Ok(())
        })
    }

    /// Lets `policy` choose the level from the next batch on, until [`set_level`](Self::set_level).
    pub fn set_policy(&mut self, policy: impl Into<Policy>) -> Result<()> {
        let rule = Rule::new(&policy.into(), self.dataset().manifest())?;
        self.change(|setting| self.begin(setting, rule, self.place()))
    }

    /// What has been chosen so far, in order. It is empty while the level has never changed.
    ///
    /// Each choice also goes to the `log` crate, at the level `Info`.
    pub fn choices(&self) -> Vec<Choice> {
        self.choices_from(0)
    }

    /// The choices after the first `count`.
    #[doc(hidden)]
    pub fn choices_from(&self, count: usize) -> Vec<Choice> {
        self.context.control.setting().changes.choices.get(count..).unwrap_or_default().into()
    }

    /// Tells [`ByLoss`](crate::ByLoss) a loss, such as an epoch's mean. Other policies ignore it.
    ///
    /// All ranks must report the same value after the same step.
    pub fn report_loss(&mut self, loss: f64) -> Result<()> {
        let full = self.dataset().manifest().levels();
        self.change(|setting| {
            if let Some(Rule::Loss(plateau)) = &mut setting.changes.policy
                && let Some(verdict) = plateau.observe(loss, setting.recipe.level, full)
            {
                setting.choose(self.place(), verdict);
            }
            Ok(())
        })
    }

    /// The output size of each transform.
    pub fn sizes(&self) -> Vec<u32> {
        self.context.control.recipe().sizes()
    }

    /// Changes each transform's output size from the next batch delivered.
    ///
    /// A centre crop keeps the ratio between its size and its resize.
    pub fn set_sizes(&mut self, sizes: &[u32]) -> Result<()> {
        self.change(|setting| {
            setting.changes.sizes = Some(sizes.to_vec());
            setting.follow(setting.recipe.with_sizes(sizes)?);
            Ok(())
        })
    }

    /// The position after the last batch delivered, with the policy and any change of level or size.
    pub fn state(&self) -> State {
        let Cursor { epoch, splits, .. } = &self.cursor;
        let changes = self.context.control.setting().changes.clone();
        State::new(self.fingerprint.clone(), *epoch, self.cursor.step(), changes, splits.clone())
    }

    /// Makes the next iteration go on from `state`. After an error the loader is as it was.
    ///
    /// A level, policy or size that had not been chosen by then goes back to that of the builder,
    /// and a loader that was built to replay goes on replaying. The ranks and threads may differ
    /// from those of the saved run, but not the global batch size. If samples have been appended
    /// since, the loader leaves them out from now on.
    pub fn load_state(&mut self, state: &State) -> Result<()> {
        let earlier = self.schedule_of(state)?;
        let (schedule, fingerprint) = match &earlier {
            Some(schedule) => (schedule, Fingerprint::new(state.dataset().into(), schedule)),
            None => (&self.context.schedule, self.fingerprint.clone()),
        };
        state.check(&fingerprint, schedule.global_steps())?;
        self.change(|setting| self.restore(setting, state))?;
        if let Some(schedule) = earlier {
            self.context = Arc::new(self.context.with_schedule(schedule));
        }
        (self.fingerprint, self.cursor) =
            (fingerprint, Cursor::restored(&self.context.schedule, state));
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

    /// Where the next batch is: in the iteration that is still under way, or else in the next.
    pub(crate) fn place(&self) -> Place {
        let was_left = self.moves_on() && Arc::strong_count(&self.cursor.progress) == 1;
        match self.cursor.step() {
            step if step < self.context.schedule.global_steps() && !was_left => {
                (self.cursor.epoch, step)
            }
            _ => (self.cursor.epoch.wrapping_add(1), 0),
        }
    }

    pub(crate) fn change(&self, change: impl FnOnce(&mut Setting) -> Result<()>) -> Result<()> {
        self.context.process.check()?;
        self.context.control.change(change)
    }

    fn begin(&self, setting: &mut Setting, rule: Rule, place: Place) -> Result<()> {
        self.check_rule(&rule)?;
        let start = rule.start(place, self.dataset().manifest().levels());
        setting.changes.policy = Some(rule);
        setting.choose(place, start);
        Ok(())
    }

    fn check_rule(&self, rule: &Rule) -> Result<()> {
        let Context { schedule, control, dataset, .. } = &*self.context;
        if matches!(rule, Rule::Supply { .. })
            && schedule.world_size > 1
            && control.agreement.is_none()
        {
            let problem = "ranks that choose by supply must agree on a level; give an `agreement`, \
                           or in Python use pcrecords.torch.Loader with the job's own ranks";
            return Err(Error::option("policy", problem));
        }
        rule.check(dataset.manifest())
    }

    /// The schedule for a state of this dataset at another length, if that is what it is.
    fn schedule_of(&self, state: &State) -> Result<Option<Schedule>> {
        let id =
            state.dataset().parse().ok().filter(|_| state.dataset() != self.fingerprint.dataset);
        let then = id.and_then(|id| self.dataset().manifest().prefix_with_id(id));
        let both = then.zip(self.sampling.as_ref());
        both.map(|(then, sampling)| sampling.first(then.samples()).schedule(&then)).transpose()
    }

    fn restore(&self, setting: &mut Setting, state: &State) -> Result<()> {
        let (Changes { level, sizes, policy, .. }, built) = (&state.changes, &self.built);
        policy.iter().try_for_each(|rule| self.check_rule(rule))?;
        let number =
            level.map(|level| self.dataset().manifest().resolve(level.into())).transpose()?;
        let recipe = setting.recipe.with_sizes(sizes.as_ref().unwrap_or(&built.recipe.sizes()))?;
        setting.changes = state.changes.clone();
        setting.follow(recipe.with_level(number.unwrap_or(built.recipe.level)));
        match &built.changes.policy {
            Some(rule) if policy.as_ref() == Some(rule) => Ok(()),
            Some(rule) if level.is_none() || matches!(rule, Rule::Replay { .. }) => {
                self.begin(setting, rule.clone(), (state.epoch, state.step))
            }
            _ => Ok(()),
        }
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
