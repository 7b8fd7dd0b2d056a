//! What a packing run reports.

use std::path::PathBuf;

use pcr_format::Manifest;

use crate::check::duplicates::Duplicate;
use crate::error::Rejection;

/// What a successful run packed and left out.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The dataset's folder, which for a split or a part lies inside the packer's output.
    pub path: PathBuf,
    /// The dataset's manifest, which has its counts and sizes. After an append they are the whole's.
    pub manifest: Manifest,
    /// The samples that this run added.
    pub added: u64,
    /// How many of them were in records that an interrupted run had finished.
    pub kept: u64,
    /// The samples that an append passed over, since the dataset had them already.
    pub already_packed: u64,
    /// How many images were shrunk to the [longest side](crate::Packer::max_side).
    pub shrunk: u64,
    /// How many images had transparency that was dropped, for want of a
    /// [background](crate::Packer::background).
    pub dropped_transparency: u64,
    /// How the source was understood, such as which column held the labels.
    pub notes: Vec<String>,
    /// Those of the notes that may mean wrong labels.
    pub warnings: Vec<String>,
    /// The appended samples whose images the dataset already had under other keys.
    pub duplicates: Vec<Duplicate>,
    /// The files that could not be packed, by key.
    pub rejected: Vec<Rejection>,
    /// Where they are listed, if there are any and the list could be written.
    pub rejects_list: Option<PathBuf>,
    /// The keys of files that were never meant as samples.
    pub ignored: Vec<String>,
    /// Classes that have an index but no sample.
    pub empty_classes: Vec<String>,
    /// How many files had data after their end-of-image marker. The levels leave it out, and only
    /// an original has it.
    pub trailing_data: u64,
}
