//! Copies a dataset between folders and buckets.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pcr_format::Manifest;
use pcr_store::{Cancel, Options as StorageOptions};

use crate::error::{Error, Result};
use crate::output::claim::{Claim, Replace};
use crate::output::transaction::{Transaction, read_record};
use crate::output::{open_store, opener};
use crate::progress::{Meter, Stage, Watcher};

/// Copies a dataset to a folder or a URL, and checks every record against its digest.
///
/// Records that are already there and intact are skipped. The same call therefore finishes an
/// interrupted copy, repairs a damaged one, and brings one up to date after an append.
///
/// ```
/// # let scratch = pcr_testkit::Scratch::with_pets(4);
/// # std::env::set_current_dir(scratch.path(""))?;
/// # pcr_pack::Packer::new("train.pcr").pack_paths(&["src"])?;
/// let copier = pcr_pack::Copier::new("backup.pcr");
/// assert_eq!(copier.copy("train.pcr", &mut ())?.copied_records, 1);
/// assert_eq!(copier.copy("train.pcr", &mut ())?.skipped_records, 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Copier {
    output: PathBuf,
    overwrite: bool,
    storage: StorageOptions,
    output_storage: Option<StorageOptions>,
    cancel: Arc<Cancel>,
}

/// What a copy did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Copied {
    /// The output, without any secret that its URL had.
    pub path: PathBuf,
    /// The dataset that is now in both places.
    pub manifest: Manifest,
    /// How many records were written.
    pub copied_records: u64,
    /// Their size.
    pub copied_bytes: u64,
    /// How many records were already there.
    pub skipped_records: u64,
}

impl Copier {
    /// A copier that writes to the folder or URL `output`.
    pub fn new(output: impl Into<PathBuf>) -> Self {
        let (output, storage, cancel) = (output.into(), StorageOptions::default(), Arc::default());
        Self { output, overwrite: false, storage, output_storage: None, cancel }
    }

    /// Whether to replace another dataset that is there. It stays readable until the copy is whole.
    pub fn overwrite(self, overwrite: bool) -> Self {
        Self { overwrite, ..self }
    }

    /// How to reach URLs, such as with an `endpoint` or a `profile`.
    pub fn storage_options(self, storage: StorageOptions) -> Self {
        Self { storage, ..self }
    }

    /// How to reach the output, in place of [`storage_options`](Self::storage_options).
    pub fn output_storage_options(self, storage: StorageOptions) -> Self {
        Self { output_storage: Some(storage), ..self }
    }

    /// Setting `cancel` ends any wait for a server.
    #[doc(hidden)]
    pub fn cancel(self, cancel: Arc<Cancel>) -> Self {
        Self { cancel, ..self }
    }

    /// Copies the dataset in the folder or at the URL `source`, which is left as it is.
    pub fn copy(&self, source: impl AsRef<Path>, watcher: &mut dyn Watcher) -> Result<Copied> {
        let source = open_store(source.as_ref(), &self.storage, &self.cancel)?;
        let manifest = source.manifest().clone();
        let mut output = self.begin(&manifest)?;
        let mut meter = Meter::new(watcher, Stage::Copying, Some(manifest.records().len() as u64));
        let (mut copied_records, mut copied_bytes) = (0, 0);
        for (position, record) in manifest.records().iter().enumerate() {
            // Never a hard link, which would share the source's fate.
            if output.intact_record(record).is_none() {
                output.store_record(record, read_record(&*source, position, &self.cancel)?)?;
                copied_records += 1;
                copied_bytes += record.file_len();
            }
            meter.step()?;
        }
        output.commit(&manifest)?;
        let skipped_records = manifest.records().len() as u64 - copied_records;
        let path = output.location().into();
        Ok(Copied { path, manifest, copied_records, copied_bytes, skipped_records })
    }

    fn begin(&self, manifest: &Manifest) -> Result<Transaction> {
        let storage = self.output_storage.as_ref().unwrap_or(&self.storage);
        let (root, overwrite) = (&self.output, self.overwrite);
        let claim = Claim { root, subfolders: &[], replace: Replace::Dataset, overwrite };
        let output = Transaction::begin(opener(storage.clone(), self.cancel.clone())(&claim)?)?;
        let loses_nothing = |old| Manifest::parse(old).is_ok_and(|old| extends(manifest, &old));
        if overwrite || output.old_manifest().is_none_or(loses_nothing) {
            return Ok(output);
        }
        let cause =
            "a different dataset is already there; choose another place, or pass `overwrite`";
        Err(Error::Occupied { path: output.location().into(), cause })
    }
}

/// Whether `new` is `old`, or `old` with more appended.
fn extends(new: &Manifest, old: &Manifest) -> bool {
    new.records().starts_with(old.records())
        && new.classes().starts_with(old.classes())
        && new.fields().starts_with(old.fields())
        && new.packing() == old.packing()
}
