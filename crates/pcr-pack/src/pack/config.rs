//! A run's options: as the caller gave them, and resolved once against the dataset being appended to.

use std::fs;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pcr_format::{Manifest, Packing};
use pcr_jpeg::Ladder;

use crate::error::{Error, Result};
use crate::image::originals::Originals;
use crate::layout::part_name;
use crate::output::destination::Opener;
use crate::output::opener;
use crate::pack::rejections::{OnError, RejectionPolicy};
use crate::sample::share::Share;

const DEFAULT_TRAIN_SIZE: u32 = 224;
/// libjpeg opens nothing longer.
const MAX_SIDE: u32 = 65_500;
/// Leaves room for one more file of the largest size before a section passes 4 GiB.
const MAX_RECORD_BYTES: u64 = 2 << 30;

/// What the caller set. `None` leaves the choice to the dataset being appended to, or to the default.
#[derive(Clone)]
pub(crate) struct Options {
    pub output: PathBuf,
    /// The folder in `output` that holds the split being packed.
    pub split: Option<String>,
    pub storage: pcr_store::Options,
    pub output_storage: Option<pcr_store::Options>,
    pub cancel: Arc<pcr_store::Cancel>,
    /// Takes the place of the usual opener, so that tests can make the disk fail.
    pub opener: Option<Opener>,
    pub ladder: Option<LadderChoice>,
    pub train_size: Option<u32>,
    pub max_side: Option<u32>,
    pub background: Option<[u8; 3]>,
    pub window: Option<(u16, u16)>,
    pub originals: Option<Originals>,
    pub seed: Option<u64>,
    pub classes: Vec<String>,
    pub share: Option<Share>,
    pub append: bool,
    pub overwrite: bool,
    pub on_error: OnError,
    pub reword: fn(&str) -> String,
    pub record_size: u64,
    pub threads: Option<NonZero<usize>>,
    pub allow_16_bit: bool,
}

/// What the rest of the run reads.
pub(super) struct Config {
    pub ladder: Ladder,
    /// What the manifest says of the ladder, train size, seed, longest side, background and window.
    pub packing: Packing,
    pub record_size: u64,
    pub allow_16_bit: bool,
    pub keeps_originals: bool,
    pub share: Option<Share>,
    pub threads: Option<NonZero<usize>>,
    pub rejections: RejectionPolicy,
}

#[derive(Clone)]
pub(crate) enum LadderChoice {
    /// Fitted to the train size, whatever that turns out to be.
    Adaptive,
    Given(Ladder),
}

impl Options {
    pub fn new(output: PathBuf) -> Self {
        Self {
            output,
            split: None,
            storage: Default::default(),
            output_storage: None,
            cancel: Arc::default(),
            opener: None,
            ladder: None,
            train_size: None,
            max_side: None,
            background: None,
            window: None,
            originals: None,
            seed: None,
            classes: Vec::new(),
            share: None,
            append: false,
            overwrite: false,
            on_error: OnError::default(),
            reword: str::to_owned,
            record_size: 64 << 20,
            threads: None,
            allow_16_bit: false,
        }
    }

    pub(super) fn opener(&self) -> Opener {
        let storage = self.output_storage.as_ref().unwrap_or(&self.storage);
        self.opener.clone().unwrap_or_else(|| opener(storage.clone(), self.cancel.clone()))
    }

    /// The folders from the output down to the dataset's own: its split, and then its part.
    pub(super) fn subfolders(&self) -> Vec<String> {
        let part = self.share.map(|share| part_name(share.index(), share.count()));
        self.split.clone().into_iter().chain(part).collect()
    }

    /// Refuses what is wrong whatever the output holds.
    pub(super) fn check(&self) -> Result<()> {
        let cause = if !(1..=MAX_RECORD_BYTES).contains(&self.record_size) {
            "the record size must be from 1 byte to 2 GiB"
        } else if self.train_size().is_some_and(|size| !(1..=u16::MAX.into()).contains(&size)) {
            "the train size must be from 1 to 65,535 pixels"
        } else if self.ladder_train_size().is_some_and(|size| Some(size) != self.train_size()) {
            "the ladder was made for another size than `train_size`; give only one of the two"
        } else if self.max_side.is_some_and(|side| !(1..=MAX_SIDE).contains(&side)) {
            "the longest side must be from 1 to 65,500 pixels"
        } else if self.window.is_some_and(|(low, high)| low >= high) {
            "the window's first value must be below its second"
        } else if self.append && (self.overwrite || self.share.is_some()) {
            "an append can neither overwrite nor be divided into parts"
        } else {
            return Ok(());
        };
        Err(Error::Misuse(cause.into()))
    }

    /// Takes what was not given from the `packing` of a dataset that is a source.
    pub(super) fn inherit(&mut self, packing: &Packing) -> Result<()> {
        if self.ladder.is_none() {
            self.ladder = Some(LadderChoice::of(packing)?);
        }
        self.train_size = self.train_size().or(Some(packing.train_size));
        self.seed = self.seed.or(Some(packing.seed));
        self.max_side = self.max_side.or(packing.max_side);
        self.background = self.background.or(packing.background);
        self.window = self.window.or(packing.window);
        Ok(())
    }

    /// `old` is the dataset to append to.
    pub(super) fn resolve(&self, old: Option<&Manifest>) -> Result<Config> {
        let had_none = old.is_some_and(|old| old.samples() > 0 && old.originals() == 0);
        let old = old.map(Manifest::packing);
        let train_size = self.train_size().or(old.map(|old| old.train_size));
        let train_size = train_size.unwrap_or(DEFAULT_TRAIN_SIZE);
        let choice = match (&self.ladder, old) {
            (Some(choice), _) => choice.clone(),
            (None, Some(old)) => LadderChoice::of(old)?,
            (None, None) => LadderChoice::Adaptive,
        };
        let ladder = match choice {
            LadderChoice::Adaptive => Ladder::adaptive(train_size),
            LadderChoice::Given(ladder) => ladder,
        };
        let mut packing =
            Packing::new(ladder.name(), ladder.levels() as u8, ladder.standard_level() as u8);
        packing.script = ladder.script().map(String::from);
        packing.train_size = train_size;
        packing.seed = self.seed.or(old.map(|old| old.seed)).unwrap_or(0);
        packing.max_side = self.max_side.or(old.and_then(|old| old.max_side));
        packing.background = self.background.or(old.and_then(|old| old.background));
        packing.window = self.window.or(old.and_then(|old| old.window));
        if old.is_some_and(|old| *old != packing) {
            let cause = "the dataset has another ladder, train size, seed or longest side, or another \
                         background or window; leave those options out to append with its own";
            return Err(Error::Misuse(cause.into()));
        }
        let keeps_originals = match (self.originals, packing.max_side) {
            (Some(Originals::Keep), Some(_)) => {
                let cause = "a dataset whose images are shrunk to `max_side` holds no originals; \
                             leave out `originals=\"keep\"`, or pack the images at their full size";
                return Err(Error::Misuse(cause.into()));
            }
            (Some(given), _) => given == Originals::Keep,
            (None, max_side) => max_side.is_none() && !had_none,
        };
        let Self { record_size, allow_16_bit, share, threads, on_error, reword, .. } = *self;
        let rejections = RejectionPolicy { on_error, reword };
        Ok(Config {
            ladder,
            packing,
            record_size,
            allow_16_bit,
            keeps_originals,
            share,
            threads,
            rejections,
        })
    }

    fn train_size(&self) -> Option<u32> {
        self.train_size.or(self.ladder_train_size())
    }

    fn ladder_train_size(&self) -> Option<u32> {
        match &self.ladder {
            Some(LadderChoice::Given(ladder)) => ladder.train_size(),
            _ => None,
        }
    }
}

impl Config {
    /// A hash of all that a record's bytes depend on, apart from its samples. `manifest` is the
    /// dataset's, without this run's records.
    pub fn fingerprint(&self, manifest: &[u8]) -> blake3::Hash {
        // Every field is named, so that a new one does not compile until it has its place here.
        let Self {
            record_size,
            allow_16_bit,
            keeps_originals,
            ladder,
            // The manifest has these, and the ladder's name.
            packing: _,
            share: _,
            // These change no record.
            threads: _,
            rejections: _,
        } = self;
        let version = env!("CARGO_PKG_VERSION");
        let is_fitted = ladder.is_fitted();
        let options =
            format!("{version} {record_size} {allow_16_bit} {keeps_originals} {is_fitted}");
        blake3::Hasher::new().update(options.as_bytes()).update(manifest).finalize()
    }

    /// Whether the sample with this hash of its key is this run's, and not another part's.
    pub fn holds(&self, key_hash: u128) -> bool {
        self.share.is_none_or(|share| share.holds(key_hash))
    }
}

/// The ladder that a dataset was packed with.
pub(crate) fn ladder_of(packing: &Packing) -> Result<Ladder> {
    Ok(match LadderChoice::of(packing)? {
        LadderChoice::Adaptive => Ladder::adaptive(packing.train_size),
        LadderChoice::Given(ladder) => ladder,
    })
}

impl LadderChoice {
    pub fn find(name_or_file: &Path) -> Result<Self> {
        if let Some(choice) = name_or_file.to_str().and_then(Self::named) {
            return Ok(choice);
        }
        let refuse = |cause: String| Error::in_source(name_or_file, cause);
        let script = fs::read_to_string(name_or_file).map_err(|cause| {
            refuse(format!("{cause}; a ladder is adaptive, spectral, libjpeg or a scan script"))
        })?;
        let ladder = Ladder::from_script(script.trim_start_matches('\u{FEFF}'));
        ladder.map(Self::Given).map_err(|error| refuse(error.to_string()))
    }

    fn of(packing: &Packing) -> Result<Self> {
        Self::named(&packing.ladder)
            .or_else(|| Ladder::from_script(packing.script.as_ref()?).ok().map(Self::Given))
            .ok_or_else(|| Error::Misuse("the dataset's ladder is unknown; upgrade PCR".into()))
    }

    fn named(name: &str) -> Option<Self> {
        match name {
            "adaptive" => Some(Self::Adaptive),
            "spectral" => Some(Self::Given(Ladder::spectral())),
            "libjpeg" => Some(Self::Given(Ladder::libjpeg())),
            _ => None,
        }
    }
}
