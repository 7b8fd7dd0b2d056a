//! Saving a loader's state, and loading one.

use std::sync::Arc;

use crate::control::{Changes, Setting};
use crate::error::Result;
use crate::level::Rule;
use crate::loader::Loader;
use crate::plan::Schedule;
use crate::state::{Fingerprint, Position, State};

impl Loader {
    /// The position after the last batch delivered, with the policy and any change of level or size.
    ///
    /// Of several iterators, it follows the one that delivered last.
    pub fn state(&self) -> State {
        let cursor = self.tracker.cursor();
        let Position { epoch, step, splits, .. } = cursor.position();
        let changes = self.context.control.setting().changes.clone();
        State::new(self.fingerprint.clone(), *epoch, *step, changes, self.context.splits(splits))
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
        let (epoch, step) = (state.epoch, state.step);
        let splits = schedule.splits(&state.splits, step);
        let position = Position { epoch, step, splits, is_reviewed: false };
        let mistake = self.tracker.update(|cursor| cursor.restore(position.clone()));
        mistake.inspect(|mistake| log::warn!("{mistake}"));
        if let Some(schedule) = earlier {
            self.context = Arc::new(self.context.with_schedule(schedule));
            self.tracker.change_samples(self.context.clone());
        }
        self.fingerprint = fingerprint;
        Ok(())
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
