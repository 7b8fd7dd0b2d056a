//! The part of a loader that hands its level to a policy or a tuner.

use std::sync::Arc;

use crate::control::{Control, Setting};
use crate::pipeline::Context;
use crate::policy::{Place, Rule};
use crate::{ByGradient, Choice, Dataset, Error, Loader, Policy, Probe, Result};

impl Loader {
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

    /// Starts a comparison of gradients, if one is due. Call it before each epoch.
    ///
    /// It reads only the probe's samples, and keeps them for the next probe unless they are mapped.
    /// A replay already has the outcome, and never probes.
    pub fn probe(&mut self, options: &ByGradient) -> Result<Option<Probe>> {
        options.check()?;
        self.context.process.check()?;
        let setting = self.context.control.setting();
        if !takes_probes(&setting)? || !options.is_due(self.place().0, setting.changes.probed) {
            return Ok(None);
        }
        let (dataset, schedule) = (self.probe_source()?, options.schedule(&self.context.schedule)?);
        let control = Arc::new(Control::new(setting.recipe.with_level(1), None));
        let context =
            Context::new(dataset, schedule, self.context.resources, control, Arc::default());
        Ok(Some(Probe::new(Self::new(context, None, None)?, options)))
    }

    /// Takes the level that a probe found or, under [`BySupply`](crate::BySupply), makes it the floor.
    pub fn adopt(&mut self, probe: Probe) -> Result<()> {
        let (mut level, mut reason) = probe.verdict()?;
        self.dataset().manifest().resolve(level.into())?;
        self.change(|setting| {
            if !takes_probes(setting)? {
                return Ok(());
            }
            if let Some(Rule::Supply { floor, .. }) = &mut setting.changes.policy {
                (*floor, reason) = (level, format!("the floor is now {level}, as {reason}"));
                level = level.max(setting.recipe.level);
            }
            setting.changes.probed = Some(self.place().0);
            setting.choose(self.place(), (level, reason));
            Ok(())
        })
    }

    pub(crate) fn begin(&self, setting: &mut Setting, rule: Rule, place: Place) -> Result<()> {
        self.check_rule(&rule)?;
        let start = rule.start(place, self.dataset().manifest().levels());
        setting.changes.policy = Some(rule);
        setting.choose(place, start);
        Ok(())
    }

    pub(crate) fn check_rule(&self, rule: &Rule) -> Result<()> {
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

    fn probe_source(&mut self) -> Result<Dataset> {
        let dataset = &self.context.dataset;
        if self.probe_cache.is_none() && !dataset.is_cached() && dataset.store().reads_ahead() > 0 {
            self.probe_cache = Some(dataset.with_cache(None, Some(u64::MAX))?);
        }
        Ok(self.probe_cache.as_ref().unwrap_or(dataset).clone())
    }
}

fn takes_probes(setting: &Setting) -> Result<bool> {
    match setting.changes.policy {
        None | Some(Rule::Supply { .. }) => Ok(true),
        Some(Rule::Replay { .. }) => Ok(false),
        Some(_) => Err(Error::option(
            "tuner",
            "another policy is choosing the level; give the loader a plain level, or choose by supply",
        )),
    }
}
