//! What the caller says about a source.

use std::path::PathBuf;

/// How to read sources. Start from `Options::default()`, which finds out what it can, and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The column, feature or WebDataset extension that holds the images. A table's columns also have
    /// numbers, from 1.
    pub image_column: Option<String>,
    /// The same, for the labels.
    pub label_column: Option<String>,
    /// Whether to take no column for labels, and keep them all as fields.
    pub no_labels: bool,
    /// The folders that a table's paths start from, tried in turn. The default is the table's own.
    pub roots: Vec<PathBuf>,
    /// What to add to a table's bare ids, such as `jpg`.
    pub extension: Option<String>,
    /// The encoding of a table that is neither UTF-8 nor UTF-16, such as `windows-1252`.
    pub encoding: Option<String>,
    /// Whether a table's labels that differ only in letter case or the like are different classes, and no mistake.
    pub exact_labels: bool,
    /// The one split to read: a folder's name, or a value in a table's `split` column.
    pub split: Option<String>,
}
