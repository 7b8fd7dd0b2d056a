//! Building a loader of a blend.

use std::path::Path;
use std::sync::Arc;

use pcr_format::{BOX_LABELS_FIELD, Field, LABELS_FIELD};

use super::{Builder, Source};
use crate::blend::{Blend, BlendSource};
use crate::config::Config;
use crate::control::Control;
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::loader::Loader;
use crate::options::{ClassLists, Role, within};
use crate::pipeline::{Blended, Context, unnamed_class};
use crate::plan::{Extent, SourceSampling};
use crate::recipe::Recipe;

/// Each source has reading threads of its own.
const MAX_SOURCES: usize = 256;
/// The fields in which the packer stores class numbers.
const CLASS_FIELDS: [&str; 2] = [LABELS_FIELD, BOX_LABELS_FIELD];

impl Builder {
    /// Starts to describe a loader that mixes several datasets.
    ///
    /// A cache is for the remote sources, or for all if none is remote. A bandwidth limits each apart.
    pub fn from_blend(blend: Blend) -> Self {
        Self { source: Source::Blend(blend), ..Self::at(Path::new("")) }
    }

    pub(super) fn build_blend(mut self, blend: &Blend, threads: usize) -> Result<Loader> {
        self.sampling.sources = source_sampling(blend)?;
        self.sampling.has_peers = self.options.peer_timeout.is_some();
        let (leader, levels) = self.source_levels(&blend.sources)?;
        let fields = self.blended_fields(&blend.sources)?;
        let mut sources = Vec::new();
        for ((source, level), numbers) in
            blend.sources.iter().zip(levels).zip(blend.number_classes().1)
        {
            let dataset = self.blended_dataset(&source.dataset, blend)?;
            let classes = class_map(&dataset, numbers, blend.class_lists)?;
            let mut config = self.source_config(&dataset, &fields, threads)?;
            config.annotations.class_map.clone_from(&classes);
            refuse_unnumbered(&dataset, &config)?;
            refuse_ignored_class(&dataset, &config)?;
            let is_of_classes = |&at: &usize| CLASS_FIELDS.contains(&config.fields[at].name());
            let class_fields = (0..fields.len()).filter(is_of_classes).collect();
            let blended = Blended { config: config.into(), level, classes, class_fields };
            sources.push((dataset, Arc::new(blended), Arc::default()));
        }
        let (dataset, Blended { config, level, .. }) =
            (sources[leader].0.clone(), &*sources[leader].1);
        let level = level.map_or_else(|| dataset.manifest().resolve(self.level), Ok)?;
        let recipe = Recipe::new(level, self.take_transforms(), config.clone())?;
        if recipe.buckets().is_some() {
            let problem = "they cannot be used with a blend; merge its datasets, and give weights";
            return Err(Error::option("buckets", problem));
        }
        let records = sources.iter().map(|(dataset, ..)| Extent::all(dataset.manifest()));
        let schedule = self.sampling.schedule(records.collect())?;
        let control = Arc::new(Control::new(recipe, self.agreement.take()));
        self.finish(Context::of_blend(dataset, schedule, (control, Arc::default()), sources))
    }

    fn blended_dataset(&self, dataset: &Dataset, blend: &Blend) -> Result<Dataset> {
        let is_remote = |dataset: &Dataset| dataset.store().is_remote();
        let any_is_remote = blend.sources.iter().any(|source| is_remote(&source.dataset));
        Ok(self.limited(match is_remote(dataset) || !any_is_remote {
            true => dataset.with_cache(self.cache_dir.clone(), self.cache_size)?,
            false => dataset.clone(),
        }))
    }

    /// A plain field that the source lacks is added to a copy of its manifest, and so has no values.
    /// It must have those that are annotations, or its images would seem to have no objects.
    fn source_config(&self, dataset: &Dataset, fields: &[Field], threads: usize) -> Result<Config> {
        let manifest = dataset.manifest();
        let mut all = manifest.fields().to_vec();
        for field in fields {
            all.extend(Field::position(&all, field.name()).is_none().then(|| field.clone()));
        }
        let config = || {
            self.annotations
                .fields
                .iter()
                .try_for_each(|(name, _)| manifest.field(name).map(drop))?;
            let all = all.iter().map(|field| (field.name().into(), field.kind()));
            self.config(&manifest.clone().with_fields(all)?, threads)
        };
        config().map_err(|error| in_source(dataset, error))
    }

    /// The source whose level is the loader's, and each source's level unless it follows that.
    ///
    /// The loader's level is a number, so sources can follow it only if their levels have the same
    /// numbers. Otherwise each keeps what the level that was given means for it.
    fn source_levels(&self, sources: &[BlendSource]) -> Result<(usize, Vec<Option<u8>>)> {
        let ladder = |source: &BlendSource| {
            (source.dataset.manifest().levels(), source.dataset.manifest().standard_level())
        };
        let followers = || sources.iter().enumerate().filter(|(_, source)| source.level.is_none());
        let leader = followers()
            .next()
            .filter(|(_, first)| followers().all(|(_, other)| ladder(other) == ladder(first)));
        let level = |source: &BlendSource| {
            let level = source.level.or(leader.is_none().then_some(self.level));
            let number = level.map(|level| source.dataset.manifest().resolve(level)).transpose();
            number.map_err(|error| in_source(&source.dataset, error.into()))
        };
        let levels: Vec<_> = sources.iter().map(level).collect::<Result<_>>()?;
        let highest = (0..levels.len()).max_by_key(|&place| levels[place]).unwrap_or(0);
        Ok((leader.map_or(highest, |(place, _)| place), levels))
    }

    /// Each field that was asked for, as the first source that has it does.
    fn blended_fields(&self, sources: &[BlendSource]) -> Result<Vec<Field>> {
        let field = |name: &String| {
            let mut found = sources.iter().filter_map(|BlendSource { dataset, .. }| {
                Some((dataset.store().location(), dataset.manifest().field(name).ok()?))
            });
            let Some((location, first)) = found.next() else {
                return Err(Error::option(
                    "fields",
                    format!("no source of the blend has {name:?}"),
                ));
            };
            match found.find(|(_, other)| other.kind() != first.kind()) {
                None => Ok(first.clone()),
                Some((elsewhere, other)) => {
                    let (kind, other) = (first.kind(), other.kind());
                    let problem = format!(
                        "{name:?} is {kind} in {location} and {other} in {elsewhere}; edit one \
                         dataset so that they agree"
                    );
                    Err(Error::option("fields", problem))
                }
            }
        };
        self.fields.iter().map(field).collect()
    }
}

fn source_sampling(blend: &Blend) -> Result<Vec<SourceSampling>> {
    let count = within("number of sources", blend.sources.len(), MAX_SOURCES)?;
    if let Some(given) = blend.weights.as_ref().map(Vec::len).filter(|&given| given != count) {
        return Err(Error::option(
            "weights",
            format!("{given} given for the blend's {count} sources"),
        ));
    }
    let sampling = |(place, source): (usize, &BlendSource)| SourceSampling {
        weight: blend.weights.as_ref().map(|weights| weights[place]),
        subset: source.subset.clone(),
        order: None,
        is_remote: source.dataset.store().is_remote(),
    };
    Ok(blend.sources.iter().enumerate().map(sampling).collect())
}

/// The blend's `numbers` for a dataset's classes, unless its labels can stay as they are.
fn class_map(
    dataset: &Dataset,
    numbers: Vec<i64>,
    lists: ClassLists,
) -> Result<Option<Arc<[i64]>>> {
    if !numbers.is_empty() || lists == ClassLists::Shared || dataset.is_empty() {
        return Ok((!numbers.iter().copied().eq(0..numbers.len() as i64)).then(|| numbers.into()));
    }
    // Nothing says how many classes plain numbers stand for, so such a source must have no labels.
    match dataset.with_sample(0, |sample| Ok(sample.label()))? {
        Some(label) => Err(unnamed_class(dataset, label)),
        None => Ok(Some(numbers.into())),
    }
}

/// Refuses annotations of class numbers in a source that has no place among separate classes.
fn refuse_unnumbered(dataset: &Dataset, Config { annotations, .. }: &Config) -> Result<()> {
    let mut fields = annotations.annotated.iter().map(|annotated| &annotated.field);
    let Some(field) = fields.find(|field| annotations.class_map_of(field) == Some(&[])) else {
        return Ok(());
    };
    let (location, name) = (dataset.store().location(), field.name());
    let problem = format!(
        "{location} has no class names, so the blend has no numbers for its {name:?}; give the \
         dataset class names, or blend with shared classes"
    );
    Err(Error::option("classes", problem))
}

/// Refuses to give a class of a mask the number of ignored pixels, which would drop it from the loss.
fn refuse_ignored_class(dataset: &Dataset, Config { annotations, .. }: &Config) -> Result<()> {
    let ignore = annotations.options.ignore_index;
    let maps =
        annotations.with(Role::Mask).filter_map(|mask| annotations.class_map_of(&mask.field));
    if !maps.flat_map(|map| (0..).zip(map)).any(|(old, &new)| new == ignore && old != ignore) {
        return Ok(());
    }
    let location = dataset.store().location();
    let problem =
        format!("the blend gives a class of {location} the number {ignore} too; give -100");
    Err(Error::option("ignore_index", problem))
}

/// Says which source lacks a level or a field.
fn in_source(dataset: &Dataset, error: Error) -> Error {
    match error {
        Error::Format(pcr_format::Error::Misuse(cause)) => {
            Error::option("blend", format!("{}: {cause}", dataset.store().location()))
        }
        error => error,
    }
}
