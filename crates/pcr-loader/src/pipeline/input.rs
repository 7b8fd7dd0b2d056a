//! One of a loader's datasets: the only one, or one source of a blend.

use std::sync::{Arc, Mutex, Weak};

use pcr_format::Value;

use crate::batch::info::SampleInfo;
use crate::config::Config;
use crate::control::Control;
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::fetch::{Fetchers, Source};
use crate::plan::Schedule;
use crate::random::digest;
use crate::recipe::Recipe;
use crate::stats::{Counters, SourceStats, Stats};
use crate::sync::lock;

pub(crate) struct Input {
    pub dataset: Dataset,
    pub schedule: Schedule,
    pub(super) fetchers: Fetchers,
    /// A source of a blend has these two to itself. A single dataset has the loader's.
    control: Arc<Control>,
    pub(super) counters: Arc<Counters>,
    pub(super) blended: Option<Arc<Blended>>,
    /// The loader's recipe that a source's own was made from.
    followed: Mutex<Weak<Recipe>>,
}

/// The options in which one source of a blend differs from the loader.
pub(crate) struct Blended {
    /// It has the numbers that the fields have in this source.
    pub config: Arc<Config>,
    /// None if it follows the loader's.
    pub level: Option<u8>,
    /// The blend's number for each of its classes, unless its labels stay as they are.
    pub classes: Option<Arc<[i64]>>,
    /// The places, among the fields asked for, of those that hold class numbers.
    pub class_fields: Vec<usize>,
}

impl Input {
    pub(super) fn new(
        dataset: Dataset,
        schedule: Schedule,
        control: Arc<Control>,
        counters: Arc<Counters>,
    ) -> Self {
        let fetchers = Fetchers::new(Source {
            dataset: dataset.clone(),
            schedule: schedule.clone(),
            config: control.recipe().config.clone(),
            control: control.clone(),
            counters: counters.clone(),
        });
        let (blended, followed) = Default::default();
        Self { dataset, schedule, fetchers, control, counters, blended, followed }
    }

    pub(super) fn of_blend(
        dataset: Dataset,
        schedule: Schedule,
        recipe: &Arc<Recipe>,
        counters: Arc<Counters>,
        blended: Arc<Blended>,
    ) -> Self {
        let control = Arc::new(Control::new(blended.recipe(recipe), None));
        let (blended, followed) = (Some(blended), Arc::downgrade(recipe).into());
        Self { blended, followed, ..Self::new(dataset, schedule, control, counters) }
    }

    /// The level that it keeps to, whatever the loader's is.
    pub fn own_level(&self) -> Option<u8> {
        self.blended.as_ref()?.level
    }

    /// How a saved state recognises the numbers that its classes have in a blend.
    pub fn classes_digest(&self) -> Option<String> {
        let classes = self.blended.as_ref()?.classes.as_ref()?;
        Some(digest(classes.iter().map(|number| number.cast_unsigned())))
    }

    /// What the loader's `recipe` comes to for this dataset. It stays the same object while that does.
    pub(super) fn follow(&self, recipe: &Arc<Recipe>) -> Arc<Recipe> {
        let Some(blended) = &self.blended else { return recipe.clone() };
        let mut followed = lock(&self.followed);
        if followed.as_ptr() != Arc::as_ptr(recipe) {
            *followed = Arc::downgrade(recipe);
            // This change cannot fail.
            let _ = self.control.change(|setting| {
                setting.recipe = Arc::new(blended.recipe(recipe));
                Ok(())
            });
        }
        self.control.recipe()
    }

    /// Makes a sample's facts those of the blend, in which this is `source`.
    pub(super) fn adapt(&self, mut info: SampleInfo, source: usize) -> Result<SampleInfo> {
        let Some(blended) = &self.blended else { return Ok(info) };
        info.source = source as u32;
        let Some(classes) = &blended.classes else { return Ok(info) };
        let mut stray = None;
        let mut renumber = |label: i64| match usize::try_from(label) {
            Ok(class) => classes.get(class).copied().unwrap_or_else(|| *stray.insert(label)),
            Err(_) => label,
        };
        for &field in &blended.class_fields {
            if let Some(Value::Ints(labels)) =
                info.values[field].take_if(|v| matches!(v, Value::Ints(_)))
            {
                info.values[field] = Some(Value::Ints(labels.map(&mut renumber)));
            }
        }
        info.label = renumber(info.label);
        stray.map_or(Ok(info), |label| Err(unnamed_class(&self.dataset, label)))
    }

    pub(super) fn count_delivery(&self, images: usize) {
        if self.blended.is_some() {
            self.counters.delivered(images);
        }
    }

    pub(super) fn stats(&self) -> SourceStats {
        let stats = self.counters.stats(self.dataset.reader().stats());
        let Stats {
            images,
            bytes_read,
            bytes_from_cache,
            requests,
            retries,
            storage_busy_seconds,
            ..
        } = stats;
        SourceStats {
            images,
            bytes_read,
            bytes_from_cache,
            requests,
            retries,
            storage_busy_seconds,
        }
    }
}

impl Blended {
    fn recipe(&self, of_loader: &Recipe) -> Recipe {
        let mut recipe = of_loader.with_level(self.level.unwrap_or(of_loader.level));
        recipe.mixture.take_if(|_| self.level.is_some());
        recipe.config = self.config.clone();
        recipe
    }
}

/// For a label that cannot be given a number in the blend.
pub(crate) fn unnamed_class(dataset: &Dataset, label: i64) -> Error {
    let problem = format!(
        "{} has the label {label}, which is not among its {} named classes, so the blend has no \
         number for it; give the dataset class names, or blend with shared classes",
        dataset.store().location(),
        dataset.manifest().classes().len()
    );
    Error::option("classes", problem)
}
