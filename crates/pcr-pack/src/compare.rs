//! Does a dataset hold exactly what its source does?

use std::collections::{HashMap, HashSet};

use pcr_format::{Dataset, Level, Sample, Section};
use pcr_jpeg::{Ladder, Transcoder};

use crate::parallel::map_in_order;
use crate::progress::Meter;
use crate::source::{Input, Item, Label};
use crate::spool::key_hash;
use crate::{Rejection, Result, Stage, Watcher, convert};

/// How a dataset compares with a source. They agree if there are no differences.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Comparison {
    /// Samples with their source's coefficients, metadata and label.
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
    let mut unseen = HashMap::new();
    for id in 0..dataset.len() {
        unseen.insert(key_hash(0, dataset.sample(id)?.key()?), id);
    }
    let (mut seen, mut rejected_by_source) = (HashSet::new(), Vec::new());
    let jobs = source.into_iter().filter_map(|item| match item {
        Ok(Item::Sample(input)) => {
            let hash = key_hash(0, &input.key);
            if let Some(reason) = convert::key_fault(&input.key, !seen.insert(hash)) {
                rejected_by_source.push(Rejection::new(input.key, reason));
                return None;
            }
            Some(Ok((unseen.remove(&hash), input)))
        }
        Ok(Item::Rejected(rejection)) => {
            rejected_by_source.push(rejection);
            None
        }
        Ok(Item::Class(_) | Item::Ignored(_)) => None,
        Err(error) => Some(Err(error)),
    });

    // Any ladder will do: transcoding only tells whether a file packs, and what its metadata is.
    let ladder = Ladder::spectral();
    let mut meter = Meter::new(watcher, Stage::Comparing, Some(dataset.len()));
    let mut comparison = Comparison::default();
    map_in_order(
        None,
        jobs,
        |transcoder, (id, input)| compare_one(transcoder, &ladder, dataset, id, input),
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
    for id in unseen.into_values() {
        let key = dataset.sample(id)?.key()?.into();
        comparison.differences.push(Difference { key, reason: "it is not in the source".into() });
    }
    comparison.differences.sort_by(|a, b| a.key.cmp(&b.key));
    comparison.rejected.append(&mut rejected_by_source);
    comparison.rejected.sort();
    Ok(comparison)
}

fn compare_one(
    transcoder: &mut Transcoder,
    ladder: &Ladder,
    dataset: &Dataset,
    id: Option<u64>,
    Input { key, label, data }: Input,
) -> Result<Finding> {
    let file = convert::load(data)?;
    // A 16-bit image in the dataset shows that it was allowed; one that is absent, that it was not.
    let source = (file.as_ref().map_err(String::clone))
        .and_then(|file| convert::convert(transcoder, file, ladder, id.is_some()));
    let reason = match (id, source) {
        (None, Err(reason)) => return Ok(Finding::Rejected(Rejection { key, reason })),
        (None, Ok(_)) => "it is not in the dataset".into(),
        (Some(_), Err(reason)) => format!("its source no longer packs: {reason}"),
        (Some(id), Ok(source)) => {
            let sample = dataset.sample(id)?;
            let same_image = transcoder.same_coefficients(&source.jpeg, &sample.jpeg(Level::Full)?);
            if let Err(error) = &same_image {
                format!("its image cannot be compared: {error}")
            } else if matches!(same_image, Ok(false)) {
                "its image differs".into()
            } else if source.image.metadata != sample.piece(Section::Metadata)? {
                "its metadata differs".into()
            } else if label != label_of(dataset, &sample) {
                "its label differs".into()
            } else {
                return Ok(Finding::Same { reencoded: sample.is_reencoded() });
            }
        }
    };
    Ok(Finding::Different(Difference { key, reason }))
}

fn label_of(dataset: &Dataset, sample: &Sample<'_>) -> Label {
    let Some(value) = sample.label() else { return Label::None };
    let class = usize::try_from(value).ok().and_then(|at| dataset.manifest().classes().get(at));
    class.map_or(Label::Integer(value), |name| Label::Class(name.clone()))
}
