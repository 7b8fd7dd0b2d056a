//! The first half of packing: take samples one at a time, and note what they need.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pcr_format::{Manifest, Packing};
use pcr_store::Store;

use crate::check::reader::SampleReader;
use crate::error::{Error, Rejection, Result};
use crate::image::originals::Originals;
use crate::output::claim::{Claim, Replace};
use crate::output::is_same_place;
use crate::output::transaction::Transaction;
use crate::pack::config::{Config, Options};
use crate::pack::listing::Listing;
use crate::pack::overflow::Overflow;
use crate::pack::pin::Origin;
use crate::pack::rejections::OnError;
use crate::pack::run::{Prepared, Run};
use crate::pack::schema::Survey;
use crate::pack::spool::Spool;
use crate::pack::summary::Summary;
use crate::progress::Watcher;
use crate::sample::item::{Data, Input, Item};
use crate::sample::key::key_hash;
use crate::sample::values;

/// Takes samples from any loop. Make one with [`Packer::writer`](crate::Packer::writer).
///
/// Samples wait on the output's disk, and [`finish`](Self::finish) shuffles and transcodes them.
/// Dropping the writer before that leaves the output as it was.
///
/// ```
/// use pcr_pack::source::{Data, Input, Label};
/// use pcr_pack::{Packer, PixelFormat, Value};
///
/// # let folder = tempfile::tempdir()?;
/// # std::env::set_current_dir(&folder)?;
/// let mut writer = Packer::new("train.pcr").writer()?;
/// let image = Data::from_pixels(&[128; 32 * 32], 32, 32, PixelFormat::Gray)?;
/// let cat = Input::new("1.jpg", Label::Class("cat".into()), image);
/// writer.push(cat.field("age", Value::Int(3)))?;
/// writer.finish(&mut ())?;
///
/// let dataset = pcr_format::Dataset::open("train.pcr")?;
/// assert_eq!(dataset.sample(0)?.field("age")?, Some(Value::Int(3)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Writer {
    /// Kept to resolve them again if a source turns out to be a dataset.
    options: Options,
    config: Config,
    /// The dataset that is being appended to.
    old: Option<Arc<dyn Store>>,
    survey: Survey,
    spool: Spool,
    origin: Origin,
    listing: Listing,
    rejected: Vec<Rejection>,
    fixed_classes: Vec<(PathBuf, Vec<String>)>,
    ignored: Vec<String>,
    notes: Vec<String>,
    warnings: Vec<String>,
    output: Transaction,
}

impl Writer {
    pub(super) fn new(options: &Options, origin: Origin) -> Result<Self> {
        options.check()?;
        let replace = match options.overwrite || options.append || options.share.is_some() {
            true => Replace::Dataset,
            false => Replace::Nothing,
        };
        let (subfolders, overwrite) = (&options.subfolders(), options.overwrite);
        let claim = Claim { root: &options.output, subfolders, replace, overwrite };
        let output = Transaction::begin(options.opener()(&claim)?)?;
        let old = if options.append { output.old_dataset()? } else { None };
        let manifest = old.as_deref().map(Store::manifest);
        if manifest.is_some_and(|manifest| manifest.part().is_some()) {
            return Err(Error::Misuse("a part cannot be appended to; merge it first".into()));
        }
        let config = options.resolve(manifest)?;
        let has_integers = old.as_deref().map_or(Ok(false), has_integer_labels)?;
        let overflow = output.destination.scratch_objects().map(Overflow::new);
        Ok(Self {
            survey: Survey::new(&options.classes, manifest, has_integers)?,
            options: options.clone(),
            spool: Spool::new(output.destination.scratch_folder(), overflow)?,
            config,
            old,
            origin,
            listing: Listing::default(),
            rejected: Vec::new(),
            fixed_classes: Vec::new(),
            ignored: Vec::new(),
            notes: Vec::new(),
            warnings: Vec::new(),
            output,
        })
    }

    /// Adds a sample, or any other [`Item`]. A bad image is found later, by [`finish`](Self::finish).
    ///
    /// A file that was written in the last two seconds is copied at once, so one path can serve for
    /// frame after frame. Any other is read by `finish`, which fails if it has changed by then.
    ///
    /// [`Error::Misuse`] refuses only this item, and the writer can go on.
    pub fn push(&mut self, item: impl Into<Item>) -> Result<()> {
        match item.into() {
            Item::Sample(input) => return self.push_sample(input),
            Item::OtherSplit(mut input) => self.survey.add_sample(&mut input, false)?,
            Item::Class(name) => self.survey.add_class(&name, 0)?,
            Item::Classes(names) => self.survey.declare(names)?,
            Item::Categories(names) => self.survey.declare_categories(&names)?,
            Item::Field(name, kind) => self.survey.declare_field(name, kind)?,
            Item::Rejected(rejection) => self.reject(rejection)?,
            Item::Dataset(location, manifest) => {
                self.inherit(manifest.packing())?;
                self.guard_if_replaced(&location, &manifest)?;
            }
            Item::FixedClasses(location, names) => self.fixed_classes.push((location, names)),
            Item::Ignored(key) => self.ignored.push(key),
            Item::Note(note) | Item::Warning(note) if self.notes.contains(&note) => {}
            Item::Warning(note) => {
                self.warnings.push(note.clone());
                self.notes.push(note);
            }
            Item::Note(note) => self.notes.push(note),
        }
        Ok(())
    }

    /// Transcodes all samples, and makes them the output's dataset.
    pub fn finish(self, watcher: &mut dyn Watcher) -> Result<Summary> {
        self.prepare(watcher)?.commit()
    }

    /// Takes the options that were not given from a dataset among the sources.
    fn inherit(&mut self, packing: &Packing) -> Result<()> {
        let is_first = self.listing.samples == 0 && self.old.is_none();
        let mut options = self.options.clone();
        options.inherit(packing)?;
        if is_first {
            self.config = options.resolve(None)?;
            return Ok(());
        }
        let ours = &self.config.packing;
        if (options.background, options.window) != (ours.background, ours.window)
            || ((options.max_side.is_some() || self.old.is_none())
                && options.max_side != ours.max_side)
        {
            let cause = "a dataset among the sources was packed with another `background`, `window` \
                         or `max_side` than the samples before it; pass the one that all should have";
            return Err(Error::Misuse(cause.into()));
        }
        Ok(())
    }

    /// A source that is also the output is deleted by the commit, so nothing of it may be lost unasked.
    fn guard_if_replaced(&mut self, source: &Path, manifest: &Manifest) -> Result<()> {
        let output = self.output.location();
        if self.old.is_some() || !is_same_place(source, output) {
            return Ok(());
        }
        // The source was opened before the output was claimed.
        let claimed = self.output.old_manifest().map(Manifest::parse).transpose()?;
        if claimed.as_ref() != Some(manifest) {
            let cause = "another run changed this dataset after this one had opened it; run again";
            return Err(Error::Occupied { path: output.into(), cause });
        }
        let drops_unasked =
            !self.config.keeps_originals && self.options.originals != Some(Originals::Drop);
        if drops_unasked && manifest.original_bytes() > 0 {
            let cause = "this would replace the dataset with one that holds no originals; choose \
                         another output, or pass `originals=\"drop\"`";
            return Err(Error::Occupied { path: output.into(), cause });
        }
        if self.options.on_error == OnError::Tolerate {
            (self.options.on_error, self.config.rejections.on_error) =
                (OnError::Fail, OnError::Fail);
        }
        Ok(())
    }

    fn push_sample(&mut self, mut input: Input) -> Result<()> {
        if let Some(reason) = input.fields.iter().find_map(|(n, value)| values::fault(n, value)) {
            return self.reject(Rejection::new(input.key, reason));
        }
        let hash = key_hash(self.config.packing.seed, &input.key);
        let pin = self.config.holds(hash).then(|| self.origin.pin(&input.data)).transpose()?;
        self.survey.add_sample(&mut input, true)?;
        if let Some(pin) = pin {
            let offset =
                if let Data::Stored(stored) = &input.data { stored.order_offset } else { 0 };
            self.spool.push(
                &input,
                &pin,
                hash,
                self.listing.samples.saturating_add_signed(offset),
            )?;
        }
        self.listing.add_key(hash);
        if self.config.share.is_some() {
            self.listing.add_contents(input);
        }
        Ok(())
    }

    fn reject(&mut self, rejection: Rejection) -> Result<()> {
        let hash = key_hash(self.config.packing.seed, &rejection.key);
        if !self.config.holds(hash) {
            return Ok(());
        }
        let policy = self.config.rejections;
        let added = policy.add(&mut self.rejected, rejection);
        added.map_err(|error| policy.list_for(error, &mut self.output))
    }

    /// Everything but the last step, which makes the dataset visible.
    pub(crate) fn prepare(self, watcher: &mut dyn Watcher) -> Result<Prepared> {
        let Self { config, old, listing, rejected, .. } = self;
        if old.is_none() {
            self.survey.check_class_list()?;
        }
        let schema = self.survey.finish();
        let is_moved = |(_, names): &&(_, Vec<String>)| !schema.classes.names().starts_with(names);
        if let Some((location, _)) = self.fixed_classes.iter().find(is_moved) {
            let cause = "its boxes may have class numbers that cannot follow the classes to new ones; \
                         pass it as `classes_from`";
            return Err(Error::in_source(location, cause));
        }
        let run = Run { config, old, schema, listing };
        let mut prepared = run.pack(self.spool, rejected, self.output, watcher)?;
        prepared.summary.ignored = self.ignored;
        prepared.summary.warnings = self.warnings;
        prepared.summary.notes.splice(..0, self.notes);
        Ok(prepared)
    }
}

fn has_integer_labels(dataset: &dyn Store) -> Result<bool> {
    let mut found = false;
    if dataset.manifest().classes().is_empty() {
        SampleReader::new(dataset).for_each_key(|_, _, label| found |= label.is_some())?;
    }
    Ok(found)
}
