//! Saving a loader's state, and loading one.

use std::sync::Arc;

use pcr_format::Earlier;

use crate::control::{Changes, Setting};
use crate::error::{Error, Result};
use crate::level::Rule;
use crate::loader::Loader;
use crate::pipeline::Input;
use crate::plan::{Extent, Schedule};
use crate::state::{Fingerprint, Position, State};

/// The schedule of a saved job, where that is not the loader's own.
struct Replanned {
    schedule: Schedule,
    fingerprint: Fingerprint,
}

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
    /// from those of the saved run, but not the global batch size. A loader that was given no order
    /// takes the state's. Labels and fields may have been edited since. If samples have been
    /// appended, the loader leaves them out from now on.
    pub fn load_state(&mut self, state: &State) -> Result<()> {
        let replanned = self.replan(state)?;
        let (schedule, fingerprint) = match &replanned {
            Some(Replanned { schedule, fingerprint }) => (schedule, fingerprint.clone()),
            None => (&self.context.schedule, self.fingerprint.clone()),
        };
        state.check(&fingerprint, schedule.global_steps())?;
        self.change(|setting| self.restore(setting, state))?;
        let (epoch, step) = (state.epoch, state.step);
        let splits = schedule.splits(&state.splits, step);
        let position = Position { epoch, step, splits, is_reviewed: false };
        let mistake = self.tracker.update(|cursor| cursor.restore(position.clone()));
        mistake.inspect(|mistake| log::warn!("{mistake}"));
        if let Some(Replanned { schedule, .. }) = replanned {
            let order_changes = !fingerprint.orders().eq(self.fingerprint.orders());
            self.context = Arc::new(self.context.with_schedule(schedule));
            self.tracker.change_samples(self.context.clone());
            if order_changes {
                self.context.warn_of_small_reads();
            }
        }
        self.fingerprint = fingerprint;
        Ok(())
    }

    /// The number of samples that were appended after a loaded state was saved, and are left out.
    #[doc(hidden)]
    pub fn samples_left_out(&self) -> u64 {
        let left_out =
            |input: &Input| input.dataset.len() - Extent::samples(&input.schedule.records);
        self.context.inputs.iter().map(left_out).sum()
    }

    /// This loader's options, on the datasets as they were when `state` was saved and in its order.
    fn replan(&self, state: &State) -> Result<Option<Replanned>> {
        let saved = &state.fingerprint;
        let Some(sampling) =
            self.sampling.as_ref().filter(|_| saved.needs_replan(&self.fingerprint))
        else {
            return Ok(None);
        };
        let (mut sampling, mut ids, mut records) = (sampling.clone(), Vec::new(), Vec::new());
        sampling.spreads_repeats = saved.spreads_repeats();
        let mut is_edited = false;
        let sources = self.context.inputs.iter().zip(saved.datasets()).zip(saved.orders());
        for (source, ((Input { dataset, .. }, id), order)) in sources.enumerate() {
            let now = dataset.manifest();
            match id.parse().ok().and_then(|id| now.earlier(id)) {
                Some(Earlier::Removed { samples }) => {
                    return Err(removed(dataset.store().location(), samples, state));
                }
                Some(Earlier::Kept { manifest, level_bytes }) => {
                    is_edited |= manifest.id().to_string() != id;
                    sampling.truncate(source, manifest.samples());
                    // An edit may change a record's size, on which the `streaming` order depends.
                    records.push(Extent::of_sizes(&manifest, level_bytes));
                    ids.push(id.to_owned());
                }
                None => {
                    records.push(Extent::all(now));
                    ids.push(now.id().to_string());
                }
            }
            order.parse().into_iter().for_each(|order| sampling.adopt_order(source, order));
        }
        let schedule = sampling.schedule(records)?;
        let fingerprint = Fingerprint::new(ids, &schedule, &self.context);
        match saved.changed_selection(&fingerprint).filter(|_| is_edited) {
            Some(option) => Err(selected_by_labels(option, state)),
            None => Ok(Some(Replanned { schedule, fingerprint })),
        }
    }

    fn restore(&self, setting: &mut Setting, state: &State) -> Result<()> {
        let (Changes { level, sizes, policy, .. }, built) = (&state.changes, &self.built);
        policy.iter().try_for_each(|rule| self.check_rule(rule))?;
        level.iter().try_for_each(|_| self.context.check_level_can_change())?;
        let number = level.map(|level| self.levels().resolve(level.into())).transpose()?;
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

fn removed(location: &str, samples: u64, state: &State) -> Error {
    let were = if samples == 1 { "sample was" } else { "samples were" };
    Error::State(format!(
        "{samples} {were} removed from {location} after it was saved, which gave others new ids; {}",
        start_afresh(state)
    ))
}

/// For a subset or weights that differ after an edit.
fn selected_by_labels(option: &str, state: &State) -> Error {
    Error::State(format!(
        "the dataset has been edited since it was saved, and the {option} changed too, as happens \
         to what is computed from labels or fields. To resume exactly, give the {option} that the \
         job had. Otherwise {}",
        start_afresh(state)
    ))
}

fn start_afresh(state: &State) -> String {
    let epoch = state.epoch.wrapping_add(u64::from(state.step > 0));
    format!("leave the loader's state out, and go on with `set_epoch({epoch})`")
}
