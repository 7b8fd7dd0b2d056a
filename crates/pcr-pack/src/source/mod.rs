//! Where samples come from: folders, tables, archives, TFRecords, Parquet files, and COCO, VOC and
//! YOLO annotations.
//!
//! [`Options::open`] detects each source's kind, splits and columns, and [`Source::items`] reads it.
//! [`Packer::describe`](crate::Packer::describe) tells what was detected, and why. A guess that looks
//! wrong is an error, at the latest when the last item has been read.
//!
//! ```
//! use pcr_pack::Packer;
//! use pcr_pack::source::Options;
//!
//! # let scratch = pcr_testkit::Scratch::with_pets(4);
//! # scratch.put("src/list.txt", "cat/0\ndog/1\n");
//! # let (list, output) = (scratch.path("src/list.txt"), scratch.path("out"));
//! let mut options = Options::default();
//! options.labels_from_folders = true;
//! let (source, packer) = (options.open(&[list])?, Packer::new(output));
//! assert_eq!(packer.describe(&source)?.classes, ["cat", "dog"]);
//! packer.pack_source(&source, &mut ())?;
//! # Ok::<(), pcr_pack::Error>(())
//! ```

// Each group of modules imports only from the groups above it.
mod metered;
pub(crate) mod names;
mod options;
mod pattern;

mod categories;
mod cells;
mod columns;
mod description;
mod files;
pub(crate) mod splits;

mod roles;

mod file_columns;
mod gather;
mod labels;
mod tree;

mod sink;
mod stream;

mod archive;
mod dataset;
mod embedded;
mod example;
pub(crate) mod extracted;
mod folder;
mod metadata;
#[cfg_attr(not(feature = "parquet"), path = "no_parquet.rs")]
mod parquet;
mod rows;
mod table;
mod tfrecord;

mod annotations;

mod reader;

mod detect;

use std::iter;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use pcr_store::is_url;

pub use description::{Description, Example};
pub use embedded::Row;
pub use options::{Format, Options};
pub use rows::{OpenRows, Rows};
pub(crate) use table::keyed;

use crate::error::{Context, Error, Result};
use crate::parallel::map_in_order;
pub use crate::sample::item::{Data, Input, Item, Label};
use crate::sample::stamp::Stamp;
use crate::source::categories::Numbering;
use crate::source::reader::{Kind, Reader};
use crate::source::sink::Sink;
use crate::storage::{self, Mounts};

/// A description gives the evidence of this many readers.
const MAX_EVIDENCE: usize = 4;

/// The items of each path in turn, read with the default [`Options`].
pub fn open(paths: &[impl AsRef<Path>]) -> Result<Box<dyn Iterator<Item = Result<Item>>>> {
    Ok(Box::new(Options::default().open(paths)?.items()?))
}

impl Options {
    /// Recognises each of `paths`, so that a mistyped or ambiguous one fails at once. A path may be a
    /// URL, or a brace pattern, such as `train-{000..123}.tar`.
    pub fn open(&self, paths: &[impl AsRef<Path>]) -> Result<Source> {
        self.check(paths.len())?;
        let paths: Vec<_> = paths.iter().map(AsRef::as_ref).collect();
        let all = paths.iter().copied().chain(self.paths());
        let mounts = Mounts::new(all, &self.storage_options, &self.cancel)?;
        let source = mounts.checked(|| Source::new(detect::readers(&paths, self)?, self))?;
        Ok(Source { mounts, ..source })
    }

    /// As [`open`](Self::open), for rows that a program hands over.
    #[doc(hidden)]
    pub fn open_rows(&self, sources: Vec<Rows>) -> Result<Source> {
        self.check(sources.len())?;
        let reader = |(at, rows): (usize, Rows)| {
            let (path, split) = (
                PathBuf::from(&rows.name),
                self.split_names.get(at).or(rows.split.as_ref()).cloned(),
            );
            let prefix =
                self.key_prefix.get(at).or(self.key_prefix.first()).cloned().unwrap_or_default();
            Reader { split, prefix, ..Reader::new(&path, Kind::Rows(rows)) }
        };
        Source::new(sources.into_iter().enumerate().map(reader).collect(), self)
    }
}

/// Files and folders that have been recognised, and can be read any number of times.
#[derive(Clone)]
pub struct Source {
    options: Options,
    readers: Arc<[Reader]>,
    splits: Vec<String>,
    /// The split to read, whether the user chose it or all are read in turn.
    chosen: Option<String>,
    mounts: Mounts,
}

// Released programs may hold a source across `catch_unwind`. Reading does not change what was detected.
impl std::panic::UnwindSafe for Source {}
impl std::panic::RefUnwindSafe for Source {}

/// The first items of a source, each with its split.
pub(crate) type Preview = Vec<(Option<String>, Item)>;

impl Source {
    fn new(readers: Vec<Reader>, options: &Options) -> Result<Self> {
        let (mut splits, mut unsplit) = (Vec::new(), None);
        for reader in readers.iter().filter(|_| !options.no_splits) {
            let own = reader.splits(options)?;
            if own.is_empty()
                && !(options.split.is_some()
                    && reader.table().is_some_and(|table| table.has_split_column()))
            {
                unsplit.get_or_insert(reader);
            }
            splits.extend(own);
        }
        splits.sort();
        splits.dedup_by(|a, b| a.eq_ignore_ascii_case(b));
        if let Some(reader) = unsplit.filter(|_| options.split.is_some() || !splits.is_empty()) {
            let cause = "it has no splits to choose from; pack it by itself, without `split`";
            return Err(Error::in_source(&reader.path, cause));
        }
        // Each split becomes a folder of the output.
        let is_unsafe = |name: &&String| {
            name.is_empty() || name.starts_with('.') || name.contains(['/', '\\', ':', '\0'])
        };
        if let Some(name) = splits.iter().find(is_unsafe) {
            return Err(Error::Misuse(format!(
                "the split {name:?} cannot be the name of a folder; rename it"
            )));
        }
        let source = Self {
            options: options.clone(),
            readers: readers.into(),
            splits,
            chosen: options.split.clone(),
            mounts: Mounts::default(),
        };
        match &options.split {
            Some(split) if !source.splits.is_empty() => source.split(split),
            _ => Ok(source),
        }
    }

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
        Ok(Self { splits: Vec::new(), chosen: Some(name.clone()), ..self.clone() })
    }

    /// Reads the source, a little ahead of the iterator, on a thread of its own.
    pub fn items(&self) -> Result<impl Iterator<Item = Result<Item>> + Send + use<>> {
        if !self.splits.is_empty() {
            let splits = self.splits.join(", ");
            return Err(Error::Misuse(format!(
                "the source has splits ({splits}); choose one with `split`"
            )));
        }
        let (source, stamps) = (self.clone(), self.stamps()?);
        let items = stream::iterate(move |output| {
            source.read(&mut Sink::new(output, &source.options, source.chosen.clone(), false))
        });
        // Checked once the last item has been taken, since items point into these files.
        let check = move || stamps.iter().try_for_each(|(path, stamp)| stamp.check(path));
        Ok(items.chain(iter::once_with(check).filter_map(|checked| checked.err().map(Err))))
    }

    /// What detection found, and the first items of every split.
    pub(crate) fn preview(&self) -> Result<(Description, Preview)> {
        let (sender, receiver) = mpsc::channel();
        let output = move |split: Option<&str>, item| {
            sender.send((split.map(String::from), item)).or(Err(Error::Stopped))
        };
        let mut sink = Sink::new(Box::new(output), &self.options, self.chosen.clone(), true);
        self.read(&mut sink)?;
        let mut description = Description {
            splits: self.splits.clone(),
            is_complete: sink.is_complete,
            ..Description::default()
        };
        if let Some((image, label)) = sink.columns.take() {
            (description.image_column, description.label_column) = (Some(image), label);
        }
        for reader in self.readers.iter() {
            let format = self
                .options
                .format
                .filter(|_| reader.format() == Format::Folder)
                .unwrap_or(reader.format());
            if !description.formats.contains(&format) {
                description.formats.push(format);
            }
        }
        description.evidence = self
            .readers
            .iter()
            .take(MAX_EVIDENCE)
            .flat_map(|reader| reader.evidence.clone())
            .collect();
        description.evidence.dedup();
        if let Some(more @ 1..) = self.readers.len().checked_sub(MAX_EVIDENCE) {
            description.evidence.push(format!("and {more} more"));
        }
        Ok((description, receiver.try_iter().collect()))
    }

    /// Fails if a shard or table in a bucket has been replaced since it was listed. A file on the disk
    /// is checked after each read.
    pub(crate) fn check_objects(&self) -> Result<()> {
        let paths = self.readers.iter().map(|reader| &reader.path).filter(|path| is_url(path));
        let Some(first) = paths.clone().next() else { return Ok(()) };
        let check =
            |(): &mut (), path: &PathBuf| match storage::was_replaced(path).cannot("open", path)? {
                true => Err(Error::in_source(
                    path,
                    "it changed during the run; run again once nothing is writing to it",
                )),
                false => Ok(()),
            };
        map_in_order(storage::concurrency(first), paths.map(Ok), check, Ok)
    }

    fn read(&self, sink: &mut Sink) -> Result<()> {
        self.mounts.checked(|| self.read_each(sink))
    }

    fn read_each(&self, sink: &mut Sink) -> Result<()> {
        sink.numbering = Numbering::new(self.readers.iter().filter_map(Reader::categories))?.into();
        // If one split's fields are lists, those of all splits must be.
        for table in self.readers.iter().filter_map(Reader::table) {
            sink.has_lists |= table.has_lists(sink.is_preview(), &self.options)?;
        }
        for reader in self.readers.iter() {
            match reader.read(&self.options, sink) {
                Err(Error::Stopped) if sink.is_full() => {}
                read => read?,
            }
        }
        let paths = || self.readers.iter().map(|reader| &reader.path);
        let shared = paths().next().and_then(|first| {
            first.ancestors().find(|above| paths().all(|path| path.starts_with(above)))
        });
        sink.finish(
            shared.filter(|path| !path.as_os_str().is_empty()).unwrap_or(Path::new(".")).into(),
        )
    }

    /// The source's tables, archives and shards, as they are now.
    fn stamps(&self) -> Result<Vec<(PathBuf, Stamp)>> {
        let files =
            self.readers.iter().map(|reader| &reader.path).filter(|path| storage::is_file(path));
        files.map(|path| Ok((path.clone(), Stamp::of(path)?))).collect()
    }
}
