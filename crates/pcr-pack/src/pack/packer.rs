//! The builder that takes a run's options, and starts it.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pcr_jpeg::Ladder;
use pcr_store::{Cancel, Options as StorageOptions};

use crate::error::{Error, Result};
use crate::image::background::Background;
use crate::image::originals::{Originals, Window};
use crate::pack::config::{LadderChoice, Options};
use crate::pack::describe::describe;
use crate::pack::pin::Origin;
use crate::pack::rejections::OnError;
use crate::pack::run::Prepared;
use crate::pack::summary::Summary;
use crate::pack::writer::Writer;
use crate::progress::{Meter, Stage, Watcher};
use crate::sample::item::Item;
use crate::sample::share::Share;
use crate::source::{self, Description, Source};

/// Packs a source into a dataset. The bytes written depend on the samples and options alone, never
/// on the number of threads.
#[derive(Clone)]
#[must_use]
pub struct Packer {
    pub(crate) options: Options,
}

impl Packer {
    /// A packer that writes to the folder or URL `output`, with the default options.
    pub fn new(output: impl Into<PathBuf>) -> Self {
        Self { options: Options::new(output.into()) }
    }

    /// How images are split into levels. The default is `adaptive`, fitted to the train size.
    pub fn ladder(mut self, ladder: Ladder) -> Self {
        self.options.ladder = Some(LadderChoice::Given(ladder));
        self
    }

    /// The ladder `adaptive`, `spectral` or `libjpeg`, or else the one in this file of jpegtran's
    /// `-scans` syntax.
    #[doc(hidden)]
    pub fn ladder_from(mut self, name_or_file: impl AsRef<Path>) -> Result<Self> {
        self.options.ladder = Some(LadderChoice::find(name_or_file.as_ref())?);
        Ok(self)
    }

    /// The side in pixels of the crops that training will take. The default is 224, or the size that
    /// an adaptive [ladder](Self::ladder) was made for. It is an error if the two differ.
    pub fn train_size(mut self, train_size: u32) -> Self {
        self.options.train_size = Some(train_size);
        self
    }

    /// What to do about a file that cannot be packed.
    pub fn on_error(mut self, on_error: OnError) -> Self {
        self.options.on_error = on_error;
        self
    }

    /// A record ends with the sample that brings it to this many bytes. The default is 64 MiB.
    pub fn record_size(mut self, record_size: u64) -> Self {
        self.options.record_size = record_size;
        self
    }

    /// The number of transcoding threads. The default, or 0, is one for each core.
    pub fn threads(mut self, threads: usize) -> Self {
        self.options.threads = NonZero::new(threads);
        self
    }

    /// The seed of the shuffle that gives samples their ids. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.options.seed = Some(seed);
        self
    }

    /// Whether to replace a dataset that is already there. It stays readable until the new one is whole.
    pub fn overwrite(mut self, overwrite: bool) -> Self {
        self.options.overwrite = overwrite;
        self
    }

    /// Whether to scale images of over 8 bits a channel to 8, rather than reject them.
    pub fn allow_16_bit(mut self, allow_16_bit: bool) -> Self {
        self.options.allow_16_bit = allow_16_bit;
        self
    }

    /// Accepts 16-bit images, and scales this range of their values to 8 bits.
    pub fn window(mut self, window: impl Into<Window>) -> Self {
        self.options.window = Some(window.into().0);
        self
    }

    /// Whether to store what gives each source file back bit for bit. The default is to keep them,
    /// unless images are [shrunk](Self::max_side), or the dataset being appended to holds none.
    pub fn originals(mut self, originals: Originals) -> Self {
        self.options.originals = Some(originals);
        self
    }

    /// Shrinks each image that has a longer side to this many pixels, which is lossy. The dataset then
    /// holds no originals, but records each shrunk image's size.
    pub fn max_side(mut self, max_side: u32) -> Self {
        self.options.max_side = Some(max_side);
        self
    }

    /// Lays each image that has transparency over this colour. Without one, alpha is dropped, and
    /// transparent pixels show whatever colour the file stores for them, which is often black.
    pub fn background(mut self, colour: impl Into<Background>) -> Self {
        self.options.background = Some(colour.into().0);
        self
    }

    /// Gives these classes the first numbers, in this order. [`read_classes`](crate::read_classes)
    /// takes them from another dataset. An integer label is then a class's number.
    pub fn classes(mut self, classes: Vec<String>) -> Self {
        self.options.classes = classes;
        self
    }

    /// Whether to add to a dataset that is already there, whose ids and class numbers stay.
    ///
    /// The ladder, train size, seed and longest side are then the dataset's, and must not differ if set.
    pub fn append(mut self, append: bool) -> Self {
        self.options.append = append;
        self
    }

    /// Packs only one share of the source, into a folder `part-I-of-N` inside the output, for
    /// [`merge`](crate::merge) to join.
    pub fn part(mut self, share: Share) -> Self {
        self.options.share = Some(share);
        self
    }

    /// How to reach the run's URLs, such as with an `endpoint` or a `profile`.
    pub fn storage_options(mut self, storage_options: StorageOptions) -> Self {
        self.options.storage = storage_options;
        self
    }

    /// How to reach the output, in place of [`storage_options`](Self::storage_options).
    pub fn output_storage_options(mut self, storage_options: StorageOptions) -> Self {
        self.options.output_storage = Some(storage_options);
        self
    }

    /// Setting `cancel` ends any wait for a server.
    #[doc(hidden)]
    pub fn cancel(mut self, cancel: Arc<Cancel>) -> Self {
        self.options.cancel = cancel;
        self
    }

    /// Rewrites each reason in the list of rejected files, so that the command can name its flags there.
    #[doc(hidden)]
    pub fn reword_rejections(mut self, reword: fn(&str) -> String) -> Self {
        self.options.reword = reword;
        self
    }

    /// Packs the sources at `paths`, which have no splits.
    pub fn pack_paths(&self, paths: &[impl AsRef<Path>]) -> Result<Summary> {
        let (storage_options, cancel) = (self.options.storage.clone(), self.options.cancel.clone());
        let options = source::Options { storage_options, cancel, ..source::Options::default() };
        self.prepare_source(&options.open(paths)?, &mut ())?.commit()
    }

    /// Tells how the source would be packed, from its first few thousand samples. It writes nothing, and
    /// opens only images with boxes or masks. It fails as packing would if those samples show a guess to be wrong.
    pub fn describe(&self, source: &Source) -> Result<Description> {
        describe(source, &self.options)
    }

    /// Packs a source into the output, or each of its splits into a folder of that name there.
    pub fn pack_source(&self, source: &Source, watcher: &mut dyn Watcher) -> Result<Vec<Summary>> {
        if source.splits().is_empty() {
            return Ok(vec![self.prepare_source(source, watcher)?.commit()?]);
        }
        // None is committed before all are written, so that the same command resumes a failed run.
        let mut prepared = Vec::new();
        for split in source.splits() {
            let mut packer = self.clone();
            packer.options.split = Some(split.clone());
            prepared.push(packer.prepare_source(&source.split(split)?, watcher)?);
        }
        prepared.into_iter().map(Prepared::commit).collect()
    }

    /// Packs any iterator, and tells `watcher` of each step.
    pub fn pack(
        &self,
        source: impl IntoIterator<Item = Result<Item>>,
        watcher: &mut dyn Watcher,
    ) -> Result<Summary> {
        self.prepare(source, Origin::Caller, watcher)?.commit()
    }

    /// Claims the output, for samples that are pushed one at a time.
    pub fn writer(&self) -> Result<Writer> {
        Writer::new(&self.options, Origin::Caller)
    }

    fn prepare_source(&self, source: &Source, watcher: &mut dyn Watcher) -> Result<Prepared> {
        let prepared = self.prepare(source.items()?, Origin::Source(None), watcher);
        // A shard that was replaced also explains why its images were rejected.
        if matches!(prepared, Ok(_) | Err(Error::Rejected { .. })) {
            source.check_objects()?;
        }
        prepared
    }

    fn prepare(
        &self,
        source: impl IntoIterator<Item = Result<Item>>,
        origin: Origin,
        watcher: &mut dyn Watcher,
    ) -> Result<Prepared> {
        let mut writer = Writer::new(&self.options, origin)?;
        let mut meter = Meter::new(watcher, Stage::Listing, None);
        for item in source {
            writer.push(item?)?;
            meter.step()?;
        }
        writer.prepare(watcher)
    }
}
