//! The part of a saved state that says which job it is of.

use serde::{Deserialize, Serialize};

use crate::options::Order;
use crate::pipeline::{Context, Input};
use crate::plan::{Extent, Kind, Schedule};

/// The generator's number changes wherever a seed would give other batches than it did, so that an
/// earlier release refuses the state.
const FIRST_GENERATOR: u32 = 1;
const SPREADING_GENERATOR: u32 = 2;

/// What must be equal for two loaders to have the same global batches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Fingerprint {
    generator: u32,
    dataset: String,
    seed: u64,
    order: String,
    tail: String,
    pub(super) global_batch_size: u64,
    epoch_size: u64,
    subset: Option<String>,
    weights: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    buckets: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    sources: Vec<SourceFingerprint>,
}

/// The same for one source of a blend.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct SourceFingerprint {
    dataset: String,
    order: String,
    /// Its share of the blend, in billionths.
    weight: u64,
    subset: Option<String>,
    /// The numbers that its classes have in the blend, unless they are its own.
    classes: Option<String>,
}

impl Fingerprint {
    /// `ids` has the id of each of the context's datasets, as `schedule` sees it.
    pub fn new(mut ids: Vec<String>, schedule: &Schedule, context: &Context) -> Self {
        let (mut generator, mut buckets, mut sources) = (FIRST_GENERATOR, None, Vec::new());
        let mut dataset = ids[0].clone();
        match &schedule.kind {
            Kind::Spread => generator = SPREADING_GENERATOR,
            Kind::Buckets(all) => {
                buckets = Some(all.assignment.digest(Extent::samples(&schedule.records)));
            }
            Kind::Blend(mix, schedules) => {
                dataset = format!("a blend of {}", ids.len());
                let source =
                    |(place, (own, input)): (usize, (&Schedule, &Input))| SourceFingerprint {
                        dataset: std::mem::take(&mut ids[place]),
                        order: own.order.to_string(),
                        weight: mix.weights[place],
                        subset: own.selection.subset_digest(),
                        classes: input.classes_digest(),
                    };
                sources = schedules.iter().zip(&context.inputs).enumerate().map(source).collect();
            }
            Kind::Plain | Kind::Source(..) => {}
        }
        Self {
            generator,
            dataset,
            seed: schedule.seed,
            order: schedule.order.to_string(),
            tail: schedule.tail.to_string(),
            global_batch_size: schedule.global_batch(),
            epoch_size: schedule.selection.slots(),
            subset: schedule.selection.subset_digest(),
            weights: schedule.selection.weights_digest(),
            buckets,
            sources,
        }
    }

    /// The id of the dataset, or of each source of a blend.
    pub fn datasets(&self) -> impl Iterator<Item = &str> {
        let own = self.sources.is_empty().then_some(&self.dataset);
        own.into_iter().chain(self.sources.iter().map(|source| &source.dataset)).map(String::as_str)
    }

    /// The order of each of those.
    pub fn orders(&self) -> impl Iterator<Item = &str> {
        let own = self.sources.is_empty().then_some(&self.order);
        own.into_iter().chain(self.sources.iter().map(|source| &source.order)).map(String::as_str)
    }

    pub(super) fn is_streamed(&self) -> bool {
        self.order == Order::Streaming.to_string()
    }

    pub fn spreads_repeats(&self) -> bool {
        self.generator != FIRST_GENERATOR
    }

    /// Whether `here` differs in what a loader may take from a state, and has as many datasets.
    pub fn needs_replan(&self, here: &Self) -> bool {
        let is_same = self.generator == here.generator
            && self.datasets().eq(here.datasets())
            && self.orders().eq(here.orders());
        !is_same && self.sources.len() == here.sources.len()
    }

    /// Which of the options that choose samples is another `here`, if both have it.
    pub fn changed_selection(&self, here: &Self) -> Option<&'static str> {
        let differ = |a: &Option<String>, b: &Option<String>| a.is_some() && b.is_some() && a != b;
        let mut sources = self.sources.iter().zip(&here.sources);
        if differ(&self.subset, &here.subset) || sources.any(|(a, b)| differ(&a.subset, &b.subset))
        {
            return Some("subset");
        }
        differ(&self.weights, &here.weights).then_some("weights")
    }

    /// A sentence for each thing that is another `here`.
    pub(super) fn differences(&self, here: &Self) -> Vec<String> {
        let differences = self.facts().into_iter().zip(here.facts()).filter(|(a, b)| a != b);
        let describe = |((name, saved), (_, here)): ((String, String), _)| {
            format!("{name} was {} and is now {here}", saved.escape_debug())
        };
        let mut differences: Vec<_> = differences.map(describe).collect();
        // The generator follows from the other options, so it is news only where they are the same.
        if differences.is_empty() && self.generator != here.generator {
            differences
                .push(format!("generator was {} and is now {}", self.generator, here.generator));
        }
        if differences.is_empty() && self.sources.len() != here.sources.len() {
            differences.push("its list of sources is damaged".into());
        }
        differences
    }

    fn facts(&self) -> Vec<(String, String)> {
        let digest = |digest: &Option<String>| digest.as_deref().unwrap_or("none").to_owned();
        let own = [
            ("dataset", self.dataset.clone()),
            ("seed", self.seed.to_string()),
            ("order", self.order.clone()),
            ("tail", self.tail.clone()),
            ("global batch size", self.global_batch_size.to_string()),
            ("subset", digest(&self.subset)),
            ("weights", digest(&self.weights)),
            ("buckets", digest(&self.buckets)),
            ("epoch size", self.epoch_size.to_string()),
        ];
        let mut facts = Vec::from(own.map(|(name, value)| (name.to_owned(), value)));
        for (place, source) in self.sources.iter().enumerate() {
            let own = [
                ("dataset", source.dataset.clone()),
                ("order", source.order.clone()),
                ("weight", (source.weight as f64 / 1e9).to_string()),
                ("subset", digest(&source.subset)),
                ("numbering of classes", source.classes.as_deref().unwrap_or("its own").to_owned()),
            ];
            facts.extend(
                own.map(|(name, value)| {
                    (format!("the {name} of the blend's source {place}"), value)
                }),
            );
        }
        facts
    }
}
