//! The first half of packing: take samples one at a time, and note what they need.

use pcr_format::{Dataset, Manifest, Part};

use crate::error::{Error, Rejection, Result};
use crate::output::folder::{Output, Replace};
use crate::pack::config::{Config, Options};
use crate::pack::run::{Prepared, Run};
use crate::pack::schema::Survey;
use crate::pack::spool::Spool;
use crate::pack::summary::Summary;
use crate::progress::Watcher;
use crate::sample::item::{Input, Item};
use crate::sample::key::key_hash;
use crate::sample::values;

/// Takes samples from any loop. Make one with [`Packer::writer`](crate::Packer::writer).
///
/// Samples wait on the output's disk, and [`finish`](Self::finish) shuffles and transcodes them.
/// Dropping the writer before that leaves the output as it was.
///
/// ```no_run
/// use pcr_pack::source::{Data, Input, Label};
/// use pcr_pack::{Packer, Value};
///
/// let mut writer = Packer::new("train.pcr").writer()?;
/// let cat = Input::new("1.jpg", Label::Class("cat".into()), Data::File("photos/1.jpg".into()));
/// writer.push(cat.field("age", Value::Int(3)))?;
/// writer.finish(&mut ())?;
/// # Ok::<(), pcr_pack::Error>(())
/// ```
pub struct Writer {
    config: Config,
    /// The dataset that is being appended to.
    old: Option<Dataset>,
    survey: Survey,
    spool: Spool,
    /// Samples so far, those of other parts included.
    listed: u64,
    /// A sum over their keys, by which a merge knows parts of one source.
    listing: u64,
    rejected: Vec<Rejection>,
    ignored: Vec<String>,
    notes: Vec<String>,
    output: Output,
}

impl Writer {
    pub(crate) fn new(options: &Options) -> Result<Self> {
        options.check()?;
        let replace = match options.overwrite || options.append || options.share.is_some() {
            true => Replace::Dataset,
            false => Replace::Nothing,
        };
        let (disk, subfolders) = (options.disk.clone(), options.subfolders());
        let output =
            Output::claim_within(disk, &options.output, &subfolders, replace, options.overwrite)?;
        let old = if options.append { output.dataset()? } else { None };
        let manifest = old.as_ref().map(Dataset::manifest);
        if manifest.is_some_and(|manifest| manifest.part().is_some()) {
            return Err(Error::Misuse("a part cannot be appended to; merge it first".into()));
        }
        let config = options.resolve(manifest.map(Manifest::packing), output.folder())?;
        let has_integers = old.as_ref().map_or(Ok(false), has_integer_labels)?;
        Ok(Self {
            survey: Survey::new(&options.classes, manifest, has_integers)?,
            spool: Spool::new(output.folder())?,
            config,
            old,
            listed: 0,
            listing: 0,
            rejected: Vec::new(),
            ignored: Vec::new(),
            notes: Vec::new(),
            output,
        })
    }

    /// Adds a sample, or any other [`Item`]. A bad image is found later, by [`finish`](Self::finish).
    ///
    /// [`Error::Misuse`] refuses only this item, and the writer can go on.
    pub fn push(&mut self, item: impl Into<Item>) -> Result<()> {
        match item.into() {
            Item::Sample(input) => return self.push_sample(input),
            Item::OtherSplit(mut input) => self.survey.add_sample(&mut input, false)?,
            Item::Class(name) => self.survey.add_class(&name, 0)?,
            Item::Classes(names) => self.survey.declare(names)?,
            Item::Rejected(rejection) => self.reject(rejection)?,
            Item::Ignored(key) => self.ignored.push(key),
            Item::Note(note) if self.notes.contains(&note) => {}
            Item::Note(note) => self.notes.push(note),
        }
        Ok(())
    }

    /// Transcodes all samples, and makes them the output's dataset.
    pub fn finish(self, watcher: &mut dyn Watcher) -> Result<Summary> {
        self.prepare(watcher)?.commit()
    }

    fn push_sample(&mut self, mut input: Input) -> Result<()> {
        if let Some(reason) = input.fields.iter().find_map(|(n, value)| values::fault(n, value)) {
            return self.reject(Rejection::new(input.key, reason));
        }
        self.survey.add_sample(&mut input, true)?;
        let hash = key_hash(self.config.packing.seed, &input.key);
        if self.config.holds(hash) {
            self.spool.push(&input, hash, self.listed)?;
        }
        self.listed += 1;
        self.listing = self.listing.wrapping_add(hash as u64);
        Ok(())
    }

    fn reject(&mut self, rejection: Rejection) -> Result<()> {
        let hash = key_hash(self.config.packing.seed, &rejection.key);
        if !self.config.holds(hash) {
            return Ok(());
        }
        self.config.rejections.add(&mut self.rejected, rejection)
    }

    /// Everything but the last step, which makes the dataset visible.
    pub(crate) fn prepare(self, watcher: &mut dyn Watcher) -> Result<Prepared> {
        let Self { config, old, listed, listing, rejected, .. } = self;
        let part = config.share.map(|s| Part { index: s.index(), count: s.count(), listing });
        let schema = self.survey.finish();
        let run = Run { config, old, schema, part, listed };
        let mut prepared = run.pack(self.spool, rejected, self.output, watcher)?;
        prepared.summary.ignored = self.ignored;
        prepared.summary.notes.splice(..0, self.notes);
        Ok(prepared)
    }
}

fn has_integer_labels(dataset: &Dataset) -> Result<bool> {
    let mut found = false;
    if dataset.manifest().classes().is_empty() {
        dataset.for_each_sample(|_, sample| {
            found |= sample.label().is_some();
            Ok::<_, Error>(())
        })?;
    }
    Ok(found)
}
