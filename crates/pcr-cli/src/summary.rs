//! The objects that `pcr pack --json` prints.

use std::borrow::Cow;
use std::collections::BTreeSet;

use pcr_pack::source::Description;
use pcr_pack::{Duplicate, Rejection, Summary};
use serde::Serialize;

use crate::description::SourceJson;

/// Totals over the datasets that were written, and each one's path.
#[derive(Serialize)]
pub struct PackSummary<'a> {
    samples: u64,
    source_bytes: u64,
    dataset_bytes: u64,
    reencoded: u64,
    lossy: u64,
    originals: u64,
    original_bytes: u64,
    added: u64,
    kept: u64,
    already_packed: u64,
    shrunk: u64,
    dropped_transparency: u64,
    trailing_data: u64,
    rejected: Vec<Rejected<'a>>,
    ignored: BTreeSet<&'a String>,
    empty_classes: BTreeSet<&'a String>,
    notes: BTreeSet<&'a String>,
    warnings: BTreeSet<&'a String>,
    duplicates: Vec<Duplicated<'a>>,
    datasets: Vec<Written<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<SourceJson<'a>>,
}

#[derive(Serialize)]
struct Duplicated<'a> {
    key: &'a str,
    earlier_key: &'a str,
    labels_differ: bool,
}

/// A run that failed because of the files that it rejected.
#[derive(Serialize)]
pub struct PackFailure<'a> {
    error: &'a str,
    rejected: Vec<Rejected<'a>>,
}

#[derive(Serialize)]
struct Rejected<'a> {
    key: &'a str,
    reason: &'a str,
}

#[derive(Serialize)]
struct Written<'a> {
    path: Cow<'a, str>,
    samples: u64,
}

impl<'a> PackSummary<'a> {
    pub fn new(summaries: &'a [Summary]) -> Self {
        let total = |count: fn(&Summary) -> u64| summaries.iter().map(count).sum();
        let all = |lines: fn(&Summary) -> &[String]| summaries.iter().flat_map(lines).collect();
        let duplicated = |Duplicate { key, earlier_key, labels_differ, .. }: &'a Duplicate| {
            Duplicated { key, earlier_key, labels_differ: *labels_differ }
        };
        let written = |summary: &'a Summary| Written {
            path: summary.path.to_string_lossy(),
            samples: summary.manifest.samples(),
        };
        Self {
            samples: total(|summary| summary.manifest.samples()),
            source_bytes: total(|summary| summary.manifest.source_bytes()),
            dataset_bytes: total(|summary| summary.manifest.dataset_bytes()),
            reencoded: total(|summary| summary.manifest.reencoded()),
            lossy: total(|summary| summary.manifest.lossy()),
            originals: total(|summary| summary.manifest.originals()),
            original_bytes: total(|summary| summary.manifest.original_bytes()),
            added: total(|summary| summary.added),
            kept: total(|summary| summary.kept),
            already_packed: total(|summary| summary.already_packed),
            shrunk: total(|summary| summary.shrunk),
            dropped_transparency: total(|summary| summary.dropped_transparency),
            trailing_data: total(|summary| summary.trailing_data),
            rejected: summaries.iter().flat_map(|s| &s.rejected).map(Rejected::new).collect(),
            ignored: all(|summary| &summary.ignored),
            empty_classes: all(|summary| &summary.empty_classes),
            notes: all(|summary| &summary.notes),
            warnings: all(|summary| &summary.warnings),
            duplicates: summaries
                .iter()
                .flat_map(|summary| &summary.duplicates)
                .map(duplicated)
                .collect(),
            datasets: summaries.iter().map(written).collect(),
            source: None,
        }
    }

    /// With the source's description. A dry run has no summaries, so its notes come from there.
    pub fn of_source(summaries: &'a [Summary], description: &'a Description) -> Self {
        let mut summary =
            Self { source: Some(SourceJson::new(description)), ..Self::new(summaries) };
        if summaries.is_empty() {
            summary.notes = description.notes.iter().collect();
            summary.warnings = description.warnings.iter().collect();
            summary.rejected = description.rejected.iter().map(Rejected::new).collect();
        }
        summary
    }
}

impl<'a> PackFailure<'a> {
    pub fn new(error: &'a str, rejected: &'a [Rejection]) -> Self {
        Self { error, rejected: rejected.iter().map(Rejected::new).collect() }
    }
}

impl<'a> Rejected<'a> {
    fn new(rejection: &'a Rejection) -> Self {
        Self { key: &rejection.key, reason: &rejection.reason }
    }
}

/// The object of `pcr pack --json`, which Python's `pack` returns too.
pub fn summary_json(summaries: &[Summary]) -> serde_json::Value {
    serde_json::to_value(PackSummary::new(summaries))
        .expect("it holds only numbers, text and lists")
}

/// The same, with the description of the source.
#[doc(hidden)]
pub fn described_summary_json(
    summaries: &[Summary],
    description: &Description,
) -> serde_json::Value {
    serde_json::to_value(PackSummary::of_source(summaries, description))
        .expect("it holds only numbers, text and lists")
}
