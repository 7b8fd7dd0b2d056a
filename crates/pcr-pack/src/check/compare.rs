//! Does a dataset hold exactly what its source does?

use std::collections::HashSet;

use pcr_format::Dataset;
use pcr_jpeg::{Ladder, Transcoder};
use pcr_store::Store;

use crate::check::comparer::{Comparer, Match};
use crate::check::download::Download;
use crate::check::reader::{SampleReader, store_of};
use crate::error::{Rejection, Result};
use crate::image::convert::Converter;
use crate::image::load::load;
use crate::parallel::map_in_order;
use crate::progress::{Meter, Stage, Watcher};
use crate::sample::categories::Renumbering;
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
    /// Samples whose levels equal what their source re-encodes to.
    pub reencoded: u64,
    /// Those of both kinds whose original is their source file, bit for bit.
    pub same_bytes: u64,
    /// Those without an original of the same bytes whose levels were re-encoded.
    pub only_reencoded: u64,
    /// The keys of the samples whose original is another file than their source, of the same image.
    pub other_originals: Vec<String>,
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
    Same { key: String, found: Match, reencoded: bool },
    Rejected(Rejection),
    Different(Difference),
}

/// As [`compare_store`], for a local dataset that is already open.
pub fn compare(
    dataset: &Dataset,
    source: impl IntoIterator<Item = Result<Item>>,
    watcher: &mut dyn Watcher,
) -> Result<Comparison> {
    compare_local(&*store_of(dataset)?, source, watcher)
}

/// Compares every sample with its source file, and looks for what only one side has.
///
/// Samples are read in the source's order, so a dataset at a URL is first copied to `TMPDIR`.
pub fn compare_store(
    store: &dyn Store,
    source: impl IntoIterator<Item = Result<Item>>,
    watcher: &mut dyn Watcher,
) -> Result<Comparison> {
    if pcr_store::is_url(store.location()) {
        return compare_local(&Download::new(store, watcher)?, source, watcher);
    }
    compare_local(store, source, watcher)
}

fn compare_local(
    dataset: &dyn Store,
    source: impl IntoIterator<Item = Result<Item>>,
    watcher: &mut dyn Watcher,
) -> Result<Comparison> {
    let (comparer, manifest) = (Comparer::new(dataset)?, dataset.manifest());
    let share = manifest.part().map(|part| Share::new(part.index, part.count)).transpose()?;
    let (mut seen, mut rejected_by_source) = (HashSet::new(), Vec::new());
    let (mut classes, mut renumbering) =
        (Classes::new(manifest.classes())?, Renumbering::default());
    let jobs = source.into_iter().filter_map(|item| match item {
        Ok(Item::Categories(names)) => {
            renumbering = Renumbering::new(&names, &mut classes);
            None
        }
        Ok(Item::Sample(mut input)) => {
            // What cannot be renumbered is compared as it is.
            let _ = renumbering.apply(&mut input);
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
    let mut meter = Meter::new(watcher, Stage::Comparing, Some(manifest.samples()));
    let mut comparison = Comparison::default();
    map_in_order(
        None,
        jobs,
        |transcoder, input| finding(&comparer, transcoder, &converter, input),
        |finding| {
            match finding {
                Finding::Same { key, found, reencoded } => {
                    comparison.identical += u64::from(!reencoded);
                    comparison.reencoded += u64::from(reencoded);
                    comparison.same_bytes += u64::from(found == Match::Bytes);
                    comparison.only_reencoded += u64::from(reencoded && found != Match::Bytes);
                    comparison
                        .other_originals
                        .extend((found == Match::OtherOriginal).then_some(key));
                }
                Finding::Rejected(rejection) => comparison.rejected.push(rejection),
                Finding::Different(difference) => comparison.differences.push(difference),
            }
            meter.step()
        },
    )?;
    for &(_, id) in comparer.ids().iter().filter(|(hash, _)| !seen.contains(hash)) {
        let key = SampleReader::new(dataset).sample(id, 0)?.key;
        comparison.differences.push(Difference { key, reason: "it is not in the source".into() });
    }
    comparison.differences.sort_by(|a, b| a.key.cmp(&b.key));
    comparison.rejected.append(&mut rejected_by_source);
    comparison.rejected.sort();
    Ok(comparison)
}

fn finding(
    comparer: &Comparer<'_>,
    transcoder: &mut Transcoder,
    converter: &Converter,
    input: Input,
) -> Result<Finding> {
    let key = input.key.clone();
    let reason = if let Some(id) = comparer.find(&key) {
        let sample = comparer.sample(id)?;
        match comparer.compare(transcoder, converter, &sample, input)? {
            Ok(found) => {
                return Ok(Finding::Same { key, found, reencoded: sample.image.is_reencoded });
            }
            Err(reason) => reason,
        }
    } else {
        // A 16-bit image that is absent shows that those were not allowed.
        let packs = load(input.data)?.and_then(|file| {
            converter.with_room(transcoder, &file, |t| converter.convert(t, &file, false).map(drop))
        });
        match packs {
            Err(reason) => return Ok(Finding::Rejected(Rejection { key, reason })),
            Ok(()) => "it is not in the dataset".into(),
        }
    };
    Ok(Finding::Different(Difference { key, reason }))
}
