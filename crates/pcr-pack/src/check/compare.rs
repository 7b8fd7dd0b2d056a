//! Does a dataset hold exactly what its source does?

use std::collections::{BTreeMap, HashSet};

use pcr_format::{Dataset, Level, Sample, Section, Value};
use pcr_jpeg::{Ladder, Transcoder};

use crate::error::{Error, Rejection, Result};
use crate::image::convert::Converter;
use crate::image::load::load;
use crate::parallel::map_in_order;
use crate::progress::{Meter, Stage, Watcher};
use crate::sample::classes::Classes;
use crate::sample::item::{Input, Item};
use crate::sample::key::{key_fault, key_hash};
use crate::sample::share::Share;
use crate::sample::values;

/// How a dataset compares with a source. They agree if there are no differences.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Comparison {
    /// Samples with their source's coefficients, metadata, label and fields.
    pub identical: u64,
    /// Lossy samples that equal what their source re-encodes to.
    pub reencoded: u64,
    /// Files that the dataset lacks because they cannot be packed.
    pub rejected: Vec<Rejection>,
    /// Everything else.
    pub differences: Vec<Difference>,
}

/// A key on which a dataset and its source disagree.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// The sample's name.
    pub key: String,
    /// What differs.
    pub reason: String,
}

enum Finding {
    Same { reencoded: bool },
    Rejected(Rejection),
    Different(Difference),
}

/// Compares every sample with its source file, and looks for what only one side has.
pub fn compare(
    dataset: &Dataset,
    source: impl IntoIterator<Item = Result<Item>>,
    watcher: &mut dyn Watcher,
) -> Result<Comparison> {
    let (comparer, manifest) = (Comparer::new(dataset)?, dataset.manifest());
    let share = manifest.part().map(|part| Share::new(part.index, part.count)).transpose()?;
    let (mut seen, mut rejected_by_source) = (HashSet::new(), Vec::new());
    let jobs = source.into_iter().filter_map(|item| match item {
        Ok(Item::Sample(input)) => {
            let hash = key_hash(manifest.packing().seed, &input.key);
            if share.is_some_and(|share| !share.holds(hash)) {
                return None;
            }
            let fault = (input.fields.iter().find_map(|(name, value)| values::fault(name, value)))
                .or_else(|| key_fault(&input.key, !seen.insert(hash)));
            let Some(reason) = fault else { return Some(Ok(input)) };
            rejected_by_source.push(Rejection::new(input.key, reason));
            None
        }
        Ok(Item::Rejected(rejection)) => {
            rejected_by_source.push(rejection);
            None
        }
        Ok(_) => None,
        Err(error) => Some(Err(error)),
    });

    // Any ladder will do: transcoding only tells whether a file packs, and what its metadata is.
    let converter = Converter::new(Ladder::spectral(), manifest.packing(), None);
    let mut meter = Meter::new(watcher, Stage::Comparing, Some(dataset.len()));
    let mut comparison = Comparison::default();
    map_in_order(
        None,
        jobs,
        |transcoder, input| comparer.finding(transcoder, &converter, input),
        |finding| {
            match finding {
                Finding::Same { reencoded: false } => comparison.identical += 1,
                Finding::Same { reencoded: true } => comparison.reencoded += 1,
                Finding::Rejected(rejection) => comparison.rejected.push(rejection),
                Finding::Different(difference) => comparison.differences.push(difference),
            }
            meter.step()
        },
    )?;
    for &(_, id) in comparer.ids.iter().filter(|(hash, _)| !seen.contains(hash)) {
        let key = dataset.with_sample(id, |sample| sample.key().map(String::from))?;
        comparison.differences.push(Difference { key, reason: "it is not in the source".into() });
    }
    comparison.differences.sort_by(|a, b| a.key.cmp(&b.key));
    comparison.rejected.append(&mut rejected_by_source);
    comparison.rejected.sort();
    Ok(comparison)
}

/// Finds a dataset's samples by key, and compares them with their sources.
pub(crate) struct Comparer<'a> {
    dataset: &'a Dataset,
    classes: Classes,
    /// Each key's hash and id, sorted.
    ids: Vec<(u128, u64)>,
}

impl<'a> Comparer<'a> {
    pub fn new(dataset: &'a Dataset) -> Result<Self> {
        let (mut ids, seed) = (Vec::new(), dataset.manifest().packing().seed);
        dataset.for_each_sample(|id, sample| {
            sample.key().map(|k| ids.push((key_hash(seed, k), id)))
        })?;
        ids.sort_unstable();
        Ok(Self { dataset, classes: Classes::new(dataset.manifest().classes())?, ids })
    }

    pub fn find(&self, key: &str) -> Option<u64> {
        let hash = key_hash(self.dataset.manifest().packing().seed, key);
        self.ids.binary_search_by_key(&hash, |&(hash, _)| hash).ok().map(|at| self.ids[at].1)
    }

    fn finding(
        &self,
        transcoder: &mut Transcoder,
        converter: &Converter,
        input: Input,
    ) -> Result<Finding> {
        let key = input.key.clone();
        let reason = if let Some(id) = self.find(&key) {
            let Some(reason) = self.difference(transcoder, converter, id, input)? else {
                let same =
                    |sample: Sample<'_>| Ok(Finding::Same { reencoded: sample.is_reencoded() });
                return self.dataset.with_sample(id, same);
            };
            reason
        } else {
            // A 16-bit image that is absent shows that those were not allowed.
            let packs = load(input.data)?.and_then(|file| {
                converter
                    .with_room(transcoder, &file, |t| converter.convert(t, &file, false).map(drop))
            });
            match packs {
                Err(reason) => return Ok(Finding::Rejected(Rejection { key, reason })),
                Ok(()) => "it is not in the dataset".into(),
            }
        };
        Ok(Finding::Different(Difference { key, reason }))
    }

    /// How the sample `id` differs from `input`, if it does.
    pub fn difference(
        &self,
        transcoder: &mut Transcoder,
        converter: &Converter,
        id: u64,
        Input { label, data, fields, .. }: Input,
    ) -> Result<Option<String>> {
        let unpackable = |reason| Ok(Some(format!("its source no longer packs: {reason}")));
        let file = match load(data)? {
            Ok(file) => file,
            Err(reason) => return unpackable(reason),
        };
        let compare = |transcoder: &mut Transcoder, sample: Sample<'_>| {
            let source = match converter.convert(transcoder, &file, true) {
                Ok(source) => source,
                Err(reason) => return unpackable(reason),
            };
            let same_image = transcoder.same_coefficients(&source.jpeg, &sample.jpeg(Level::Full)?);
            Ok::<_, Error>(if let Err(error) = &same_image {
                Some(format!("its image cannot be compared: {error}"))
            } else if matches!(same_image, Ok(false)) {
                Some("its image differs".into())
            } else if source.image.metadata != sample.piece(Section::Metadata)? {
                Some("its metadata differs".into())
            } else if !self.classes.agree(&label, sample.label()) {
                Some("its label differs".into())
            } else {
                different_field(&sample, fields)?.map(|name| format!("its field {name:?} differs"))
            })
        };
        converter.with_room(transcoder, &file, |transcoder| {
            self.dataset.with_sample(id, |sample| compare(transcoder, sample))
        })
    }
}

fn different_field(sample: &Sample<'_>, fields: Vec<(String, Value)>) -> Result<Option<String>> {
    let mut fields: BTreeMap<_, _> = fields.into_iter().collect();
    for (field, stored) in sample.fields()? {
        let given =
            fields.remove(field.name()).and_then(|value| values::coerce(value, field.kind()));
        // By their bytes, so that NaN equals itself.
        if given.map(|value| value.to_piece()) != Some(stored.to_piece()) {
            return Ok(Some(field.name().into()));
        }
    }
    Ok(fields.into_keys().next())
}
