//! Packing, checking and extracting in a scratch folder.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::Path;
use std::process::Command;

use pcr_format::{Level, Manifest};
use pcr_pack::source::{Data, Input, Item, Label, Options, Source};
use pcr_pack::{Comparison, Error, Extraction, Packer, Result, Summary};
pub use pcr_testkit::*;

/// The library's jobs, on paths in the folder. `sources` and `parts` are split at spaces.
pub trait Jobs {
    fn scratch(&self) -> &Scratch;

    fn source(&self, sources: &str, options: &Options) -> Result<Source> {
        options.open(&sources.split(' ').map(|name| self.scratch().path(name)).collect::<Vec<_>>())
    }

    /// Returns one summary for each split.
    fn pack_splits(
        &self,
        sources: &str,
        options: &Options,
        output: &str,
        set: impl FnOnce(Packer) -> Packer,
    ) -> Result<Vec<Summary>> {
        let packer = set(Packer::new(self.scratch().path(output)));
        packer.pack_source(&self.source(sources, options)?, &mut ())
    }

    /// Returns the summary of the first split, if there are several.
    fn pack_with(
        &self,
        sources: &str,
        output: &str,
        set: impl FnOnce(Packer) -> Packer,
    ) -> Result<Summary> {
        Ok(self.pack_splits(sources, &Options::default(), output, set)?.remove(0))
    }

    fn pack(&self, sources: &str, output: &str) -> Result<Summary> {
        self.pack_with(sources, output, |packer| packer)
    }

    fn merge(&self, parts: &str, output: &str) -> Result<Manifest> {
        let parts: Vec<_> = parts.split(' ').map(|name| self.scratch().path(name)).collect();
        pcr_pack::merge(&parts, self.scratch().path(output), false, &mut ())
    }

    fn extract(&self, dataset: &str, folder: &str, level: Level) -> Result<Extraction> {
        let scratch = self.scratch();
        pcr_pack::extract(&scratch.open(dataset), scratch.path(folder), level, &mut ())
    }

    /// Checks that the dataset is intact, and compares it with its sources.
    #[track_caller]
    fn compare(&self, dataset: &str, sources: &str) -> Comparison {
        let data = self.scratch().open(dataset);
        assert!(pcr_pack::verify(&data, &mut ()).unwrap().is_empty());
        let source = self.source(sources, &Options::default()).unwrap();
        pcr_pack::compare(&data, source.items().unwrap(), &mut ()).unwrap()
    }

    /// As `compare`, and there must be no difference.
    #[track_caller]
    fn verify(&self, dataset: &str, sources: &str) -> Comparison {
        let comparison = self.compare(dataset, sources);
        assert_eq!(comparison.differences, []);
        comparison
    }

    /// Runs a line of `sh`, which must succeed.
    #[track_caller]
    fn shell(&self, line: &str) {
        let mut shell = Command::new("sh");
        let ran = shell.args(["-c", line]).current_dir(self.scratch().path("")).output().unwrap();
        assert!(ran.status.success(), "{line}: {ran:?}");
    }
}

impl Jobs for Scratch {
    fn scratch(&self) -> &Scratch {
        self
    }
}

/// The default options for reading a source, with some of them changed.
pub fn reading(change: impl FnOnce(&mut Options)) -> Options {
    let mut options = Options::default();
    change(&mut options);
    options
}

pub trait Failure {
    /// Checks for an error that has these words, in its message or in a rejection's `key: reason`.
    fn fails_with(&self, words: &str) -> &Self;
}

impl<T: Debug> Failure for Result<T> {
    #[track_caller]
    fn fails_with(&self, words: &str) -> &Self {
        let error = self.as_ref().expect_err(words);
        let mut lines = vec![error.to_string()];
        if let Error::Rejected { rejected, .. } = error {
            lines.extend(rejected.iter().map(|r| format!("{}: {}", r.key, r.reason)));
        }
        assert!(lines.iter().any(|line| line.contains(words)), "wanted {words:?} in {lines:?}");
        self
    }
}

/// Each rejected file's reason, by its key.
pub fn rejections(summary: &Summary) -> BTreeMap<&str, &str> {
    summary.rejected.iter().map(|r| (&r.key[..], &r.reason[..])).collect()
}

pub fn sample(key: &str, label: Label, file: Vec<u8>) -> Result<Item> {
    Ok(Item::Sample(Input::new(key, label, Data::Bytes(file))))
}

/// libjpeg-turbo's pixels as a PNM file, or its complaint. A warning is a complaint too.
pub fn djpeg(file: &Path) -> Result<Vec<u8>, String> {
    let ran = Command::new("djpeg").arg(file).output().unwrap();
    if ran.status.success() && ran.stderr.is_empty() {
        return Ok(ran.stdout);
    }
    Err(String::from_utf8_lossy(&ran.stderr).into())
}
