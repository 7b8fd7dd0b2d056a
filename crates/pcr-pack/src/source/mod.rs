//! Where samples come from: folders, tables, archives, TFRecords and Parquet files.
//!
//! [`Options::open`] recognises each kind, and [`Source::items`] reads it.

mod archive;
mod columns;
mod discover;
mod embedded;
mod example;
mod folder;
mod item;
mod metered;
mod names;
#[cfg(feature = "parquet")]
mod parquet;
mod sink;
mod table;
mod tfrecord;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use discover::Reader;
pub(crate) use folder::files as folder_files;
pub use item::{Data, Input, Item, Label};
pub(crate) use names::{is_clutter, is_split_name, split_folders};
pub(crate) use sink::Sink;

use crate::{Error, Result};

/// The items of each path in turn, read with the default [`Options`].
pub fn open(paths: &[impl AsRef<Path>]) -> Result<Box<dyn Iterator<Item = Result<Item>>>> {
    Ok(Box::new(Options::default().open(paths)?.items()?))
}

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

impl Options {
    /// Recognises each of `paths`, so that a mistyped or ambiguous one fails at once.
    pub fn open(&self, paths: &[impl AsRef<Path>]) -> Result<Source> {
        if self.no_labels && self.label_column.is_some() {
            return Err(Error::Misuse("give a label column or no labels, and not both".into()));
        }
        let readers =
            discover::readers(&paths.iter().map(AsRef::as_ref).collect::<Vec<_>>(), self)?;
        let mut splits: Vec<_> = readers.iter().flat_map(Reader::splits).collect();
        splits.sort();
        splits.dedup();
        let can_split = |reader: &&Reader| !reader.splits().is_empty() || reader.has_split_column();
        if let Some(reader) = readers.iter().find(|reader| !can_split(reader))
            && (self.split.is_some() || !splits.is_empty())
        {
            let cause = "it has no splits to choose from; pack it by itself, without --split";
            return Err(Error::in_source(&reader.path, cause));
        }
        let source = Source { options: self.clone(), readers: readers.into(), splits };
        match &self.split {
            Some(split) if !source.splits.is_empty() => source.split(split),
            _ => Ok(source),
        }
    }
}

/// Files and folders that have been recognised, and can be read any number of times.
#[derive(Clone)]
pub struct Source {
    options: Options,
    readers: Arc<[Reader]>,
    splits: Vec<String>,
}

impl Source {
    /// The splits to choose from, such as `train` and `val`. Empty if it has none, or one is chosen.
    pub fn splits(&self) -> &[String] {
        &self.splits
    }

    /// One of the [`splits`](Self::splits), with the classes and fields of them all.
    pub fn split(&self, name: &str) -> Result<Self> {
        let Some(name) = self.splits.iter().find(|split| split.eq_ignore_ascii_case(name)) else {
            let splits = &self.splits;
            return Err(Error::Misuse(format!("there is no split {name:?}, only {splits:?}")));
        };
        let options = Options { split: Some(name.clone()), ..self.options.clone() };
        Ok(Self { options, readers: self.readers.clone(), splits: Vec::new() })
    }

    /// Reads the source, a little ahead of the iterator, on a thread of its own.
    pub fn items(&self) -> Result<impl Iterator<Item = Result<Item>> + Send + use<>> {
        if !self.splits.is_empty() {
            let splits = self.splits.join(", ");
            return Err(Error::Misuse(format!(
                "the source has splits ({splits}); choose one with --split"
            )));
        }
        let Self { options, readers, .. } = self.clone();
        Ok(sink::iterate(options.split.clone(), move |sink| {
            readers.iter().try_for_each(|reader| reader.read(&options, sink))
        }))
    }
}
