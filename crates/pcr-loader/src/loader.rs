//! A loader, and the changes of level and size that it takes between batches.

use std::fmt;
use std::sync::Arc;

use pcr_format::{Level, Manifest};

use crate::control::Setting;
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::level::{Choice, Place, Policy, Rule};
use crate::options::Order;
use crate::pipeline::Context;
use crate::plan::Sampling;
use crate::state::{Fingerprint, Position, Tracker};
use crate::stats::Stats;
use crate::transform::Transform;

/// Turns a dataset into batches. Each [`Epoch`](crate::Epoch) has the threads that do the work.
pub struct Loader {
    pub(crate) context: Arc<Context>,
    /// The probe's samples, so that they are fetched once.
    pub(crate) probe_cache: Option<Dataset>,
    /// The sampling options, kept to rebuild the schedule when a state with another order, or from
    /// before an append or edit, is loaded. A probe's loader has none.
    pub(crate) sampling: Option<Sampling>,
    /// The level, transforms and policy before any change.
    pub(crate) built: Arc<Setting>,
    pub(crate) fingerprint: Fingerprint,
    pub(crate) tracker: Arc<Tracker>,
}

impl Loader {
    pub(crate) fn new(
        context: Context,
        sampling: Option<Sampling>,
        policy: Option<Rule>,
    ) -> Result<Self> {
        let ids = context.inputs.iter().map(|input| input.dataset.manifest().id().to_string());
        let fingerprint = Fingerprint::new(ids.collect(), &context.schedule, &context);
        let (built, context) = (context.control.setting(), Arc::new(context));
        let tracker = Tracker::new(context.clone());
        let loader = Self { context, probe_cache: None, sampling, built, fingerprint, tracker };
        if let Some(rule) = policy {
            loader.change(|setting| loader.begin(setting, rule, (0, 0)))?;
        }
        Ok(Self { built: loader.context.control.setting(), ..loader })
    }

    /// The dataset that it reads, or the first source of a blend.
    pub fn dataset(&self) -> &Dataset {
        &self.context.inputs[0].dataset
    }

    /// The number of batches that this rank gets in a whole epoch.
    pub fn len(&self) -> u64 {
        self.context.steps()
    }

    /// Whether this rank gets no batches, as when an evaluation has more ranks than samples.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The order that it follows. For a blend it is `streaming` if that of any source is.
    pub fn order(&self) -> Order {
        self.context.schedule.order
    }

    /// The number of decoding threads.
    pub fn threads(&self) -> usize {
        self.context.config.threads
    }

    /// The level of the next batch, or the highest of a mixture.
    pub fn level(&self) -> u8 {
        let setting = self.context.control.setting();
        setting.planned(self.place()).map_or(setting.recipe.level, |(level, _)| level)
    }

    /// The same for each source of a blend, or for the one dataset.
    pub fn source_levels(&self) -> Vec<u8> {
        self.context.inputs.iter().map(|input| input.own_level().unwrap_or(self.level())).collect()
    }

    /// Changes the level from the next batch delivered, and ends any policy.
    ///
    /// What was prefetched is loaded again. A source of a blend that has a level of its own keeps it.
    pub fn set_level(&mut self, level: Level) -> Result<()> {
        self.context.check_level_can_change()?;
        let level = self.levels().resolve(level)?;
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
        let rule = Rule::new(&policy.into(), self.levels())?;
        self.change(|setting| self.begin(setting, rule, self.place()))
    }

    /// What has been chosen so far, in order. It is empty while the level has never changed.
    ///
    /// A saved state keeps only the last 256 choices.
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
        let full = self.levels().levels();
        self.change(|setting| {
            if let Some(Rule::Loss(plateau)) = &mut setting.changes.policy
                && let Some(verdict) = plateau.observe(loss, setting.recipe.level, full)
            {
                setting.choose(self.place(), verdict);
            }
            Ok(())
        })
    }

    /// The longest side of each transform's output.
    pub fn sizes(&self) -> Vec<u32> {
        self.context.control.recipe().sizes()
    }

    /// The width and height of each transform's output, bucket by bucket.
    pub fn output_sizes(&self) -> Vec<Vec<(u32, u32)>> {
        self.context.control.recipe().transforms.iter().map(Transform::output_sizes).collect()
    }

    /// Changes each transform's longest side from the next batch delivered.
    ///
    /// Its other sides, and a centre crop's resize, change in proportion.
    pub fn set_sizes(&mut self, sizes: &[u32]) -> Result<()> {
        self.change(|setting| {
            setting.changes.sizes = Some(sizes.to_vec());
            setting.follow(setting.recipe.with_sizes(sizes)?);
            Ok(())
        })
    }

    /// Totals so far. Those of storage and the cache include other users of the same [`Dataset`].
    pub fn stats(&self) -> Stats {
        self.context.stats()
    }

    /// The manifest that gives levels their numbers.
    pub(crate) fn levels(&self) -> &Manifest {
        self.context.dataset.manifest()
    }

    /// Where the next batch is: in the iteration that is still under way, or else in the next.
    pub(crate) fn place(&self) -> Place {
        let Position { epoch, step, .. } = self.tracker.cursor().next_batch();
        (epoch, step)
    }

    pub(crate) fn change(&self, change: impl FnOnce(&mut Setting) -> Result<()>) -> Result<()> {
        self.context.process.check()?;
        self.context.control.change(change)
    }

    pub(crate) fn begin(&self, setting: &mut Setting, rule: Rule, place: Place) -> Result<()> {
        self.check_rule(&rule)?;
        let start = rule.start(place, self.levels().levels());
        setting.changes.policy = Some(rule);
        setting.choose(place, start);
        Ok(())
    }

    pub(crate) fn check_rule(&self, rule: &Rule) -> Result<()> {
        let Context { schedule, control, dataset, .. } = &*self.context;
        self.context.check_level_can_change()?;
        if matches!(rule, Rule::Supply { .. }) && self.context.is_blend() {
            let problem = "a blend cannot choose by supply (\"auto\"), since each source has storage \
                           of its own; give each source a level";
            return Err(Error::option("policy", problem));
        }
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
}

impl fmt::Debug for Loader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut loader = f.debug_struct("Loader");
        loader
            .field("dataset", self.dataset())
            .field("next_batch", &self.place())
            .finish_non_exhaustive()
    }
}
