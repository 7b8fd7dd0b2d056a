//! The options of a packing run, and what it reports.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pcr_format::{Manifest, Packing};
use pcr_jpeg::Ladder;

use crate::disk::{Disk, RealDisk};
use crate::output::{Output, Replace};
use crate::progress::Meter;
use crate::run::Prepared;
use crate::source::{self, Item, Source};
use crate::{Error, OnError, Rejection, Result, Share, Stage, Watcher, Writer};

const DEFAULT_TRAIN_SIZE: u32 = 224;
/// libjpeg opens nothing longer.
const MAX_SIDE: u32 = 65_500;

/// Leaves room for one more file of the largest size before a section passes 4 GiB.
const MAX_RECORD_BYTES: u64 = 2 << 30;

/// Packs a source into a dataset. The bytes written depend on the samples and options alone, never
/// on the number of threads.
#[derive(Clone)]
#[must_use]
pub struct Packer {
    output: PathBuf,
    /// The folder in `output` that holds the split being packed.
    split: Option<String>,
    pub(crate) disk: Arc<dyn Disk>,
    ladder: Option<Ladder>,
    train_size: Option<u32>,
    max_side: Option<u32>,
    pub(crate) classes: Vec<String>,
    pub(crate) share: Option<Share>,
    pub(crate) append: bool,
    pub(crate) on_error: OnError,
    pub(crate) record_size: u64,
    pub(crate) threads: Option<NonZero<usize>>,
    seed: Option<u64>,
    pub(crate) overwrite: bool,
    pub(crate) allow_16_bit: bool,
}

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
    /// How many images were shrunk to the [longest side](Packer::max_side).
    pub shrunk: u64,
    /// How the source was understood, such as which column held the labels.
    pub notes: Vec<String>,
    /// The files that could not be packed, by key.
    pub rejected: Vec<Rejection>,
    /// Where they are listed, if there are any and the list could be written.
    pub rejects_list: Option<PathBuf>,
    /// The keys of files that were never meant as samples.
    pub ignored: Vec<String>,
    /// Classes that have an index but no sample.
    pub empty_classes: Vec<String>,
    /// How many files had data after their end-of-image marker, which was left out.
    pub trailing_data: u64,
}

impl Packer {
    /// A packer that writes to the folder `output`, with the default options.
    pub fn new(output: impl Into<PathBuf>) -> Self {
        Self {
            output: output.into(),
            ladder: None,
            train_size: None,
            split: None,
            disk: Arc::new(RealDisk),
            max_side: None,
            classes: Vec::new(),
            share: None,
            append: false,
            on_error: OnError::default(),
            record_size: 64 << 20,
            threads: None,
            seed: None,
            overwrite: false,
            allow_16_bit: false,
        }
    }

    /// How images are split into levels. The default is `adaptive`, fitted to the train size.
    pub fn ladder(self, ladder: Ladder) -> Self {
        Self { ladder: Some(ladder), ..self }
    }

    /// The side in pixels of the crops that training will take. The default is 224.
    pub fn train_size(self, train_size: u32) -> Self {
        Self { train_size: Some(train_size), ..self }
    }

    /// What to do about a file that cannot be packed.
    pub fn on_error(self, on_error: OnError) -> Self {
        Self { on_error, ..self }
    }

    /// A record ends with the sample that brings it to this many bytes. The default is 64 MiB.
    pub fn record_size(self, record_size: u64) -> Self {
        Self { record_size, ..self }
    }

    /// The number of transcoding threads. The default, or 0, is one for each core.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: NonZero::new(threads), ..self }
    }

    /// The seed of the shuffle that gives samples their ids. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Whether to replace a dataset that is already there. It stays readable until the new one is whole.
    pub fn overwrite(self, overwrite: bool) -> Self {
        Self { overwrite, ..self }
    }

    /// Whether to scale images of over 8 bits a channel to 8, rather than reject them.
    pub fn allow_16_bit(self, allow_16_bit: bool) -> Self {
        Self { allow_16_bit, ..self }
    }

    /// Shrinks each image that has a longer side to this many pixels, which is lossy.
    pub fn max_side(self, max_side: u32) -> Self {
        Self { max_side: Some(max_side), ..self }
    }

    /// Gives these classes the first numbers, in this order. [`read_classes`](crate::read_classes)
    /// takes them from another dataset. An integer label is then a class's number.
    pub fn classes(self, classes: Vec<String>) -> Self {
        Self { classes, ..self }
    }

    /// Whether to add to a dataset that is already there, whose ids and class numbers stay.
    ///
    /// The ladder, train size, seed and longest side are then the dataset's, and must not differ if set.
    pub fn append(self, append: bool) -> Self {
        Self { append, ..self }
    }

    /// Packs only one share of the source, into a folder `part-I-of-N` inside the output, for
    /// [`merge`](crate::merge) to join.
    pub fn part(self, share: Share) -> Self {
        Self { share: Some(share), ..self }
    }

    /// Packs the sources at `paths`, which have no splits.
    pub fn pack_paths(&self, paths: &[impl AsRef<Path>]) -> Result<Summary> {
        self.pack(source::open(paths)?, &mut ())
    }

    /// Packs a source into the output, or each of its splits into a folder of that name there.
    pub fn pack_source(&self, source: &Source, watcher: &mut dyn Watcher) -> Result<Vec<Summary>> {
        if source.splits().is_empty() {
            return Ok(vec![self.pack(source.items()?, watcher)?]);
        }
        // None is committed before all are written, so that the same command resumes a failed run.
        let mut prepared = Vec::new();
        for split in source.splits() {
            let packer = Self { split: Some(split.clone()), ..self.clone() };
            prepared.push(packer.prepare(source.split(split)?.items()?, watcher)?);
        }
        prepared.into_iter().map(Prepared::commit).collect()
    }

    /// Packs any iterator, and tells `watcher` of each step.
    pub fn pack(
        &self,
        source: impl IntoIterator<Item = Result<Item>>,
        watcher: &mut dyn Watcher,
    ) -> Result<Summary> {
        self.prepare(source, watcher)?.commit()
    }

    /// Claims the output, for samples that are pushed one at a time.
    pub fn writer(&self) -> Result<Writer> {
        Writer::new(self)
    }

    fn prepare(
        &self,
        source: impl IntoIterator<Item = Result<Item>>,
        watcher: &mut dyn Watcher,
    ) -> Result<Prepared> {
        let (mut writer, mut meter) = (self.writer()?, Meter::new(watcher, Stage::Listing, None));
        for item in source {
            writer.push(item?)?;
            meter.step()?;
        }
        writer.prepare(watcher)
    }

    /// The dataset's own folder.
    pub(crate) fn folder(&self) -> PathBuf {
        let mut folder = self.output.clone();
        folder.extend(self.split.clone().into_iter().chain(self.share.map(Share::folder_name)));
        folder
    }

    pub(crate) fn claim(&self, replace: Replace) -> Result<Output> {
        let (folder, depth) = (self.folder(), self.split.iter().len() + self.share.iter().len());
        let mut groups: Vec<_> =
            folder.ancestors().skip(1).take(depth).map(PathBuf::from).collect();
        groups.reverse();
        Output::claim_within(self.disk.clone(), &groups, &folder, replace, self.overwrite)
    }

    pub(crate) fn check(&self) -> Result<()> {
        let cause = if !(1..=MAX_RECORD_BYTES).contains(&self.record_size) {
            "the record size must be from 1 byte to 2 GiB"
        } else if self.train_size.is_some_and(|size| !(1..=u16::MAX.into()).contains(&size)) {
            "the train size must be from 1 to 65,535 pixels"
        } else if self.max_side.is_some_and(|side| !(1..=MAX_SIDE).contains(&side)) {
            "the longest side must be from 1 to 65,500 pixels"
        } else if self.append && (self.overwrite || self.share.is_some()) {
            "an append can neither overwrite nor be divided into parts"
        } else {
            return Ok(());
        };
        Err(Error::Misuse(cause.into()))
    }

    /// The ladder, with its description for the manifest. `old` is that of a dataset to append to.
    pub(crate) fn resolve(&self, old: Option<&Packing>) -> Result<(Ladder, Packing)> {
        let train_size = self.train_size.or(old.map(|old| old.train_size));
        let train_size = train_size.unwrap_or(DEFAULT_TRAIN_SIZE);
        let ladder = match (&self.ladder, old) {
            (Some(ladder), None) => Some(ladder.clone()),
            (Some(ladder), Some(_)) => named(ladder.name(), train_size).or(Some(ladder.clone())),
            (None, None) => Some(Ladder::adaptive(train_size)),
            (None, Some(old)) => named(&old.ladder, train_size)
                .or_else(|| Ladder::from_script(old.script.as_ref()?).ok()),
        };
        let unknown = || Error::Misuse("the dataset's ladder is unknown; upgrade PCR".into());
        let ladder = ladder.ok_or_else(unknown)?;
        let mut packing =
            Packing::new(ladder.name(), ladder.levels() as u8, ladder.standard_level() as u8);
        packing.script = ladder.script().map(String::from);
        packing.train_size = train_size;
        packing.seed = self.seed.or(old.map(|old| old.seed)).unwrap_or(0);
        packing.max_side = self.max_side.or(old.and_then(|old| old.max_side));
        if old.is_some_and(|old| *old != packing) {
            let cause = "the dataset has another ladder, train size, seed or longest side; leave \
                         those options out to append with its own";
            return Err(Error::Misuse(cause.into()));
        }
        Ok((ladder, packing))
    }
}

fn named(name: &str, train_size: u32) -> Option<Ladder> {
    match name {
        "adaptive" => Some(Ladder::adaptive(train_size)),
        "spectral" => Some(Ladder::spectral()),
        "libjpeg" => Some(Ladder::libjpeg()),
        _ => None,
    }
}

/// The ladder `adaptive`, `spectral` or `libjpeg`, or else the one in this file of jpegtran's `-scans` syntax.
#[doc(hidden)]
pub fn find_ladder(name_or_file: impl AsRef<Path>, train_size: u32) -> Result<Ladder> {
    let path = name_or_file.as_ref();
    let refuse = |cause| Error::Source { path: path.into(), cause };
    match path.to_str().and_then(|name| named(name, train_size)) {
        Some(ladder) => Ok(ladder),
        None => {
            let script = std::fs::read_to_string(path).map_err(|cause| {
                refuse(format!("{cause}; a ladder is adaptive, spectral, libjpeg or a scan script"))
            })?;
            Ladder::from_script(script.trim_start_matches('\u{FEFF}'))
                .map_err(|error| refuse(error.to_string()))
        }
    }
}
