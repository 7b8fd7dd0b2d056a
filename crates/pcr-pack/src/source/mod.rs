//! Where samples come from: folders, tables, archives, TFRecords and Parquet files.
//!
//! [`Options::open`] recognises each kind, and [`Source::items`] reads it.

mod archive;
mod columns;
mod discover;
mod embedded;
mod example;
pub(crate) mod extracted;
mod folder;
mod metered;
pub(crate) mod names;
mod options;
#[cfg(feature = "parquet")]
mod parquet;
mod sink;
mod table;
mod tfrecord;

use std::iter;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use discover::Reader;
pub use options::Options;

use crate::error::{Error, Result};
pub use crate::sample::item::{Data, Input, Item, Label};
use crate::sample::stamp::Stamp;

/// The items of each path in turn, read with the default [`Options`].
pub fn open(paths: &[impl AsRef<Path>]) -> Result<Box<dyn Iterator<Item = Result<Item>>>> {
    Ok(Box::new(Options::default().open(paths)?.items()?))
}

impl Options {
    /// Recognises each of `paths`, so that a mistyped or ambiguous one fails at once.
    pub fn open(&self, paths: &[impl AsRef<Path>]) -> Result<Source> {
        if self.no_labels && self.label_column.is_some() {
            return Err(Error::Misuse("give a label column or no labels, and not both".into()));
        }
        let paths: Vec<_> = paths.iter().map(AsRef::as_ref).collect();
        let readers = discover::readers(&paths, self)?;
        let mut splits: Vec<_> = readers.iter().flat_map(Reader::splits).collect();
        splits.sort();
        splits.dedup();
        let can_split = |reader: &&Reader| !reader.splits().is_empty() || reader.has_split_column();
        if let Some(reader) = readers.iter().find(|reader| !can_split(reader))
            && (self.split.is_some() || !splits.is_empty())
        {
            let cause = "it has no splits to choose from; pack it by itself, without `split`";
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
                "the source has splits ({splits}); choose one with `split`"
            )));
        }
        let Self { options, readers, .. } = self.clone();
        let stamps = self.stamps()?;
        let items = sink::iterate(options.split.clone(), move |sink| {
            readers.iter().try_for_each(|reader| reader.read(&options, sink))
        });
        // Checked once the last item has been taken, since items point into these files.
        let check = move || stamps.iter().try_for_each(|(path, stamp)| stamp.check(path));
        Ok(items.chain(iter::once_with(check).filter_map(|checked| checked.err().map(Err))))
    }

    /// The source's tables, archives and shards, as they are now.
    fn stamps(&self) -> Result<Vec<(PathBuf, Stamp)>> {
        let files = self.readers.iter().map(|reader| &reader.path).filter(|path| path.is_file());
        files.map(|path| Ok((path.clone(), Stamp::of(path)?))).collect()
    }
}
