//! What an edit reports.

use pcr_format::{FieldType, Manifest};

/// What an edit changed, or what a dry run would change. What a sample had already is not counted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct EditSummary {
    /// The samples that the dataset has afterwards.
    pub samples: u64,
    /// The samples that were removed.
    pub removed: u64,
    /// The samples whose label, or list of labels, changed.
    pub relabelled: u64,
    /// The values of fields that were added, changed or taken away.
    pub changed_values: u64,
    /// The classes that were added after the old ones.
    pub new_classes: Vec<String>,
    /// The old and new name of each class that was renamed.
    pub renamed_classes: Vec<(String, String)>,
    /// The name and type of each field that was added.
    pub new_fields: Vec<(String, FieldType)>,
    /// The fields that were dropped.
    pub dropped_fields: Vec<String>,
    /// The records that the dataset had.
    pub records: u64,
    /// How many of them were rewritten or deleted.
    pub rewritten_records: u64,
    /// Their size, which is about the free space that the edit needs.
    pub rewritten_bytes: u64,
    /// Whether an interrupted run had already committed this edit, so that only its clean-up was left.
    /// The changes are then not counted.
    pub already_committed: bool,
    /// What may not be as it was meant.
    pub warnings: Vec<String>,
}

impl EditSummary {
    pub(super) fn unchanged(manifest: &Manifest) -> Self {
        Self {
            samples: manifest.samples(),
            records: manifest.records().len() as u64,
            ..Self::default()
        }
    }
}
