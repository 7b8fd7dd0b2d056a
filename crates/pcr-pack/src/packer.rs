//! The options of a packing run, and what it reports.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use pcr_format::{Manifest, Packing};
use pcr_jpeg::Ladder;

use crate::output::RealDisk;
use crate::source::{self, Item};
use crate::{Error, OnError, Rejection, Result, Watcher};

/// Leaves room for one more file of the largest size before a section passes 4 GiB.
const MAX_RECORD_BYTES: u64 = 2 << 30;

/// Packs a source into a dataset. The bytes written depend on the samples and options alone, never
/// on the number of threads.
#[derive(Clone)]
#[must_use]
pub struct Packer {
    pub(crate) output: PathBuf,
    ladder: Option<Ladder>,
    train_size: u32,
    pub(crate) on_error: OnError,
    pub(crate) record_size: u64,
    pub(crate) threads: Option<NonZero<usize>>,
    pub(crate) seed: u64,
    pub(crate) overwrite: bool,
    pub(crate) allow_16_bit: bool,
}

/// What a successful run packed and left out.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The new dataset's manifest, which has its counts and sizes.
    pub manifest: Manifest,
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
            train_size: 224,
            on_error: OnError::default(),
            record_size: 64 << 20,
            threads: None,
            seed: 0,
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
        Self { train_size, ..self }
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
        Self { seed, ..self }
    }

    /// Whether to replace a dataset that is already there. It stays readable until the new one is whole.
    pub fn overwrite(self, overwrite: bool) -> Self {
        Self { overwrite, ..self }
    }

    /// Whether to scale images of over 8 bits a channel to 8, rather than reject them.
    pub fn allow_16_bit(self, allow_16_bit: bool) -> Self {
        Self { allow_16_bit, ..self }
    }

    /// Packs the sources at `paths`.
    pub fn pack_paths(&self, paths: &[impl AsRef<Path>]) -> Result<Summary> {
        self.pack(source::open(paths)?, &mut ())
    }

    /// Packs any source, and tells `watcher` of each step.
    pub fn pack(
        &self,
        source: impl IntoIterator<Item = Result<Item>>,
        watcher: &mut dyn Watcher,
    ) -> Result<Summary> {
        crate::run::pack(self, &RealDisk, &mut source.into_iter(), watcher)
    }

    /// Checks the options, and gives the ladder with its description for the manifest.
    pub(crate) fn resolve(&self) -> Result<(Ladder, Packing)> {
        if !(1..=MAX_RECORD_BYTES).contains(&self.record_size) {
            return Err(Error::Misuse("the record size must be from 1 byte to 2 GiB".into()));
        }
        if !(1..=u32::from(u16::MAX)).contains(&self.train_size) {
            return Err(Error::Misuse("the train size must be from 1 to 65,535 pixels".into()));
        }
        let ladder = self.ladder.clone().unwrap_or_else(|| Ladder::adaptive(self.train_size));
        let mut packing =
            Packing::new(ladder.name(), ladder.levels() as u8, ladder.standard_level() as u8);
        packing.script = ladder.script().map(String::from);
        packing.train_size = self.train_size;
        packing.seed = self.seed;
        Ok((ladder, packing))
    }
}

/// The ladder `adaptive`, `spectral` or `libjpeg`, or else the one in this file of jpegtran's `-scans` syntax.
pub fn find_ladder(name_or_file: impl AsRef<Path>, train_size: u32) -> Result<Ladder> {
    let path = name_or_file.as_ref();
    let refuse = |cause| Error::Source { path: path.into(), cause };
    match path.to_str() {
        Some("adaptive") => Ok(Ladder::adaptive(train_size)),
        Some("spectral") => Ok(Ladder::spectral()),
        Some("libjpeg") => Ok(Ladder::libjpeg()),
        _ => {
            let script = std::fs::read_to_string(path).map_err(|cause| {
                refuse(format!("{cause}; a ladder is adaptive, spectral, libjpeg or a scan script"))
            })?;
            Ladder::from_script(script.trim_start_matches('\u{FEFF}'))
                .map_err(|error| refuse(error.to_string()))
        }
    }
}
