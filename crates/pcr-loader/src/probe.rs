//! Comparing gradients at each level, on a small loader of its own.

use std::fmt::Write;
use std::sync::Arc;

use pcr_format::Level;

use crate::control::{Control, Setting};
use crate::dataset::Dataset;
use crate::epoch::Epoch;
use crate::error::{Error, Result};
use crate::level::{ByGradient, Rule, Verdict};
use crate::loader::Loader;
use crate::pipeline::Context;

/// One comparison of gradients, on samples and crops that are the same every time.
///
/// ```
/// use pcr_loader::{ByGradient, Epoch, Level, Loader, cosine};
/// # fn gradient(mut batches: Epoch) -> Vec<f32> {
/// #     batches.next().unwrap().unwrap().images().as_f32().unwrap().to_vec()
/// # }
/// # let site = pcr_testkit::site::Site::new();
/// # let builder = Loader::builder(site.dataset()).size(16).dtype(pcr_loader::Dtype::Float32);
/// # let mut loader = builder.build()?;
/// # loader.set_epoch(1);
///
/// if let Some(mut probe) = loader.probe(&ByGradient::default())? {
///     let full = gradient(probe.batches(Level::Full)?);
///     while let Some(level) = probe.next_level() {
///         let lower = gradient(probe.batches(level)?);
///         probe.report(cosine(&full, &lower));
///     }
///     loader.adopt(probe)?;
/// }
/// # assert!(loader.choices().last().unwrap().reason.contains("cosine"));
/// # Ok::<(), pcr_loader::Error>(())
/// ```
#[derive(Debug)]
pub struct Probe {
    loader: Loader,
    threshold: f64,
    /// For each level from 1 that has been tried.
    cosines: Vec<f64>,
}

impl Probe {
    fn new(loader: Loader, options: &ByGradient) -> Self {
        Self { loader, threshold: options.threshold, cosines: Vec::new() }
    }

    /// The probe's batches at `level`, in the form that the loader gives.
    pub fn batches(&mut self, level: Level) -> Result<Epoch> {
        self.loader.set_level(level)?;
        Ok(self.loader.epoch(0))
    }

    /// The level to compare with `full` next, from the lowest up, until one has passed.
    pub fn next_level(&self) -> Option<Level> {
        let next = self.cosines.len() as u8 + 1;
        (!self.has_passed() && next < self.loader.dataset().manifest().levels())
            .then(|| next.into())
    }

    /// Gives the cosine for [`next_level`](Self::next_level). All ranks must give the same.
    pub fn report(&mut self, cosine: f64) {
        if self.next_level().is_some() {
            self.cosines.push(cosine);
        }
    }

    fn has_passed(&self) -> bool {
        self.cosines.last().is_some_and(|&cosine| cosine >= self.threshold)
    }

    fn verdict(&self) -> Result<Verdict> {
        if self.next_level().is_some() {
            return Err(Error::option("probe", "report on each `next_level` before adopting it"));
        }
        let mut reason = format!("the gradient needs a cosine of {} with `full`", self.threshold);
        for (level, cosine) in (1..).zip(&self.cosines) {
            let _ = write!(reason, "; level {level} has {cosine:.3}");
        }
        Ok((self.cosines.len() as u8 + u8::from(!self.has_passed()), reason))
    }
}

impl Loader {
    /// Starts a comparison of gradients, if one is due. Call it before each epoch.
    ///
    /// It reads only the probe's samples, and keeps them for the next probe unless they are local.
    /// A replay already has the outcome, and never probes.
    pub fn probe(&mut self, options: &ByGradient) -> Result<Option<Probe>> {
        options.check()?;
        self.context.process.check()?;
        if self.context.is_blend() {
            let problem = "a blend cannot be probed; probe a loader of each source, and give the \
                           blend's sources the levels that you find";
            return Err(Error::option("tuner", problem));
        }
        let setting = self.context.control.setting();
        if !takes_probes(&setting)? || !options.is_due(self.place().0, setting.changes.probed) {
            return Ok(None);
        }
        let dataset = self.probe_source()?;
        let schedule = options.schedule(&self.context.schedule)?.sorted_again();
        let control = Arc::new(Control::new(setting.recipe.with_level(1), None));
        let context = Context::new(dataset, schedule, control, Arc::default());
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

    fn probe_source(&mut self) -> Result<Dataset> {
        let dataset = &self.context.dataset;
        if self.probe_cache.is_none() && !dataset.is_cached() && dataset.reads_wait() {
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
