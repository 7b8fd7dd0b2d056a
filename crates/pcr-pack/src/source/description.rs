//! How a source was understood.

use pcr_format::FieldType;

use crate::error::Rejection;
use crate::sample::item::Label;
use crate::source::options::Format;

/// How a source was understood, and why. [`Packer::describe`](crate::Packer::describe) makes one.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Description {
    /// The kind of source, or each kind if there are several.
    pub formats: Vec<Format>,
    /// What the formats were told by. Of many shards, only the first few are mentioned.
    pub evidence: Vec<String>,
    /// The splits that would be packed, each into a dataset of its own.
    pub splits: Vec<String>,
    /// The column, feature or WebDataset extension that holds the images.
    pub image_column: Option<String>,
    /// The same, for the labels.
    pub label_column: Option<String>,
    /// The class names, in the order of their numbers. Empty if the labels are plain integers.
    pub classes: Vec<String>,
    /// The name and type of each field.
    pub fields: Vec<(String, FieldType)>,
    /// A few samples of each split.
    pub samples: Vec<Example>,
    /// How many samples were read.
    pub listed: u64,
    /// Whether those were all. Otherwise later samples may bring more classes, fields and objections.
    pub is_complete: bool,
    /// The notes that packing would give, the warnings among them.
    pub notes: Vec<String>,
    /// The notes that may mean wrong labels.
    pub warnings: Vec<String>,
    /// What has been rejected so far. No image has been transcoded.
    pub rejected: Vec<Rejection>,
}

/// One sample in a [`Description`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Example {
    /// Its split, if the source has any.
    pub split: Option<String>,
    /// Its key.
    pub key: String,
    /// Its label, by its class's name where there is one.
    pub label: Label,
}
