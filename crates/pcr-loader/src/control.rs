//! What a loader is set to, and the changes that its caller and its policy make to that.

use std::fmt;
use std::sync::{Arc, Mutex};

use arc_swap::ArcSwap;
use pcr_format::Manifest;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::level::{Choice, Gauge, Place, Reading, Rule, Verdict, Vote};
use crate::plan::Schedule;
use crate::recipe::Recipe;
use crate::sync::lock;

/// Turns one rank's vote into the level of all.
#[derive(Clone)]
pub(crate) struct Agreement(pub Arc<Agree>);

type Agree = dyn Fn(Vote) -> Result<u8, Box<dyn std::error::Error + Send + Sync>> + Send + Sync;

impl fmt::Debug for Agreement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Agreement")
    }
}

pub(crate) struct Control {
    /// Replaced whole, so that it can be read without a lock, even after a fork.
    setting: ArcSwap<Setting>,
    /// Held for the length of each change.
    gauge: Mutex<Gauge>,
    pub agreement: Option<Agreement>,
}

#[derive(Clone)]
pub(crate) struct Setting {
    pub recipe: Arc<Recipe>,
    pub changes: Changes,
}

/// What was changed after the loader was built, which a resumed run would otherwise lose.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Changes {
    pub level: Option<u8>,
    pub sizes: Option<Vec<u32>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub policy: Option<Rule>,
    /// The epoch of the last comparison of gradients.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub probed: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<Choice>,
}

impl Control {
    pub fn new(recipe: Recipe, agreement: Option<Agreement>) -> Self {
        let setting = Setting { recipe: Arc::new(recipe), changes: Changes::default() };
        Self { setting: ArcSwap::from_pointee(setting), gauge: Mutex::default(), agreement }
    }

    pub fn setting(&self) -> Arc<Setting> {
        self.setting.load_full()
    }

    pub fn recipe(&self) -> Arc<Recipe> {
        self.setting.load().recipe.clone()
    }

    /// After an error nothing has changed.
    pub fn change(&self, change: impl FnOnce(&mut Setting) -> Result<()>) -> Result<()> {
        let _turn = lock(&self.gauge);
        let mut setting = Setting::clone(&self.setting.load());
        change(&mut setting)?;
        self.setting.store(Arc::new(setting));
        Ok(())
    }

    /// Lets the policy act before the batch at `place`. It takes a `reading` only if it needs one.
    pub fn review(
        &self,
        place: Place,
        manifest: &Manifest,
        schedule: &Schedule,
        reading: impl FnOnce() -> Reading,
    ) -> Result<()> {
        let Some(floor) = self.floor_at_review(place, schedule) else {
            return self.follow_plan(place);
        };
        let (epoch, step) = place;
        let config = self.recipe().config.clone();
        let mean = |level| config.parts(manifest, level).mean_bytes(manifest);
        let sample_bytes: Vec<_> = (1..=manifest.levels()).map(mean).collect();
        let (level, reading) = (self.recipe().level, reading());
        let (wish, reason) = lock(&self.gauge).review(reading, &sample_bytes, level, floor);
        let agreed = match &self.agreement {
            Some(Agreement(agree)) => {
                agree(Vote { epoch, step, level: wish }).map_err(Error::Agreement)?
            }
            None => wish,
        };
        let agreed = agreed.clamp(floor, manifest.levels());
        let reason = if agreed == wish { reason } else { "the ranks agreed on it".into() };
        self.move_to(place, (agreed, reason))
    }

    /// The lowest level allowed, if supply is reviewed before the batch at this place.
    pub fn floor_at_review(&self, (_, step): Place, schedule: &Schedule) -> Option<u8> {
        let Some(Rule::Supply { floor, interval }) = self.setting.load().changes.policy else {
            return None;
        };
        (step.is_multiple_of(interval) && step < schedule.common_steps()).then_some(floor)
    }

    /// Makes this rank vote for the floor at its first review.
    pub fn note_slow_start(&self, reason: String) {
        lock(&self.gauge).slow_start = Some(reason);
    }

    /// Takes the level that a schedule or a replay has for `place`.
    pub fn follow_plan(&self, place: Place) -> Result<()> {
        self.setting().planned(place).map_or(Ok(()), |verdict| self.move_to(place, verdict))
    }

    fn move_to(&self, place: Place, verdict: Verdict) -> Result<()> {
        if verdict.0 == self.recipe().level {
            return Ok(());
        }
        self.change(|setting| {
            setting.choose(place, verdict);
            Ok(())
        })
    }
}

impl Setting {
    pub fn planned(&self, place: Place) -> Option<Verdict> {
        self.changes.policy.as_ref()?.planned(place)
    }

    pub fn follows_supply(&self) -> bool {
        matches!(self.changes.policy, Some(Rule::Supply { .. }))
    }

    /// Setting what is already set must not throw prefetched batches away.
    pub fn follow(&mut self, mut recipe: Recipe) {
        recipe.mixture = match &self.changes.policy {
            Some(Rule::Mixture(mixture)) => Some(mixture.clone()),
            _ => None,
        };
        if !recipe.gives_the_same_as(&self.recipe) {
            self.recipe = Arc::new(recipe);
        }
    }

    pub fn set_level(&mut self, level: u8) {
        self.changes.level = Some(level);
        self.follow(self.recipe.with_level(level));
    }

    /// Sets the level from `place` on, and keeps a note of that.
    pub fn choose(&mut self, place: Place, (level, reason): Verdict) {
        let (choices, mixed) =
            (&mut self.changes.choices, matches!(self.changes.policy, Some(Rule::Mixture(_))));
        // A replay must also know what came before the first choice.
        if choices.is_empty() && place != (0, 0) {
            let reason = "the level before the first choice".into();
            choices.push(Choice { reason, ..Choice::new(0, 0, self.recipe.level) });
        }
        log::info!("level {level} from epoch {}, step {}: {reason}", place.0, place.1);
        choices.push(Choice { mixed, reason, ..Choice::new(place.0, place.1, level) });
        self.set_level(level);
    }
}
