//! The builder that takes a merge's options, and starts it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pcr_format::Manifest;
use pcr_store::{Cancel, Options as StorageOptions};

use crate::error::{Error, Result};
use crate::merge::datasets::merge_datasets;
use crate::merge::inputs::{Access, Output};
use crate::merge::parts::{finish_earlier_merge, merge_parts};
use crate::output::claim::refuse_url;
use crate::output::destination::Opener;
use crate::output::opener;
use crate::progress::Watcher;

/// Joins parts or whole datasets into the dataset `output`, as a [`Merger`] does.
pub fn merge(
    inputs: &[impl AsRef<Path>],
    output: impl AsRef<Path>,
    overwrite: bool,
    watcher: &mut dyn Watcher,
) -> Result<Manifest> {
    Merger::new(output.as_ref()).overwrite(overwrite).merge(inputs, watcher)
}

/// Joins the parts of one source, or whole datasets, into one dataset.
///
/// ```
/// # let scratch = pcr_testkit::Scratch::with_pets(4);
/// # std::env::set_current_dir(scratch.path(""))?;
/// # for name in ["2023.pcr", "2024.pcr"] { pcr_pack::Packer::new(name).pack_paths(&["src"])?; }
/// let merger = pcr_pack::Merger::new("all.pcr").key_prefix(["2023/", "2024/"]);
/// assert_eq!(merger.merge(&["2023.pcr", "2024.pcr"], &mut ())?.samples(), 8);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Merger {
    output: PathBuf,
    overwrite: bool,
    key_prefix: Vec<String>,
    storage: StorageOptions,
    output_storage: Option<StorageOptions>,
    cancel: Arc<Cancel>,
}

impl Merger {
    /// A merger that writes to the folder or URL `output`.
    pub fn new(output: impl Into<PathBuf>) -> Self {
        let (overwrite, key_prefix, storage, output_storage, cancel) = Default::default();
        Self { output: output.into(), overwrite, key_prefix, storage, output_storage, cancel }
    }

    /// Whether to replace a dataset that is already there. It stays readable until the new one is whole.
    pub fn overwrite(mut self, overwrite: bool) -> Self {
        self.overwrite = overwrite;
        self
    }

    /// Text to put before the keys of each whole dataset in turn, for keys that collide. It may be empty.
    pub fn key_prefix(mut self, prefixes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.key_prefix = prefixes.into_iter().map(Into::into).collect();
        self
    }

    /// How to reach the run's URLs, such as with an `endpoint` or a `profile`.
    pub fn storage_options(mut self, storage_options: StorageOptions) -> Self {
        self.storage = storage_options;
        self
    }

    /// How to reach the output, in place of [`storage_options`](Self::storage_options).
    pub fn output_storage_options(mut self, storage_options: StorageOptions) -> Self {
        self.output_storage = Some(storage_options);
        self
    }

    /// Setting `cancel` ends any wait for a server.
    #[doc(hidden)]
    pub fn cancel(mut self, cancel: Arc<Cancel>) -> Self {
        self.cancel = cancel;
        self
    }

    /// Joins `inputs`. Either all are whole datasets, or each is a part or a folder that holds parts.
    ///
    /// Whole datasets follow one another, and the first one's ids, class numbers and ladder stay. Records
    /// that need no change are hard-linked, or copied where that fails. Parts that lie in the output
    /// itself are removed once the dataset is whole, and all other inputs are left as they are. After a
    /// kill, the same call finishes the merge.
    pub fn merge(
        &self,
        inputs: &[impl AsRef<Path>],
        watcher: &mut dyn Watcher,
    ) -> Result<Manifest> {
        let inputs: Vec<_> = inputs.iter().map(AsRef::as_ref).collect();
        self.merge_on(&opener(self.output_storage().clone(), self.cancel.clone()), &inputs, watcher)
    }

    pub(crate) fn merge_on(
        &self,
        opener: &Opener,
        inputs: &[&Path],
        watcher: &mut dyn Watcher,
    ) -> Result<Manifest> {
        let locations = inputs.iter().copied().chain([&*self.output]);
        locations.filter(|path| !pcr_store::is_url(path)).try_for_each(refuse_url)?;
        let access = Access { storage: &self.storage, cancel: &self.cancel };
        let output = Output {
            path: &self.output,
            access: Access { storage: self.output_storage(), ..access },
            opener,
            overwrite: self.overwrite,
            shares_storage: *self.output_storage() == self.storage,
        };
        let (names, old) = output.look()?;
        if let Some(old) = old.as_ref().filter(|_| self.key_prefix.is_empty())
            && finish_earlier_merge(inputs, access, &output, (&names, old))?
        {
            return Ok(old.clone());
        }
        let inputs = access.open_all(inputs)?;
        if !inputs.is_empty() && inputs.iter().all(|input| input.manifest().part().is_none()) {
            return merge_datasets(&inputs, &self.key_prefix, &output, old.as_ref(), watcher);
        }
        if !self.key_prefix.is_empty() {
            return Err(Error::Misuse("parts share no keys; leave out `key_prefix`".into()));
        }
        merge_parts(inputs, access, &output, old.as_ref(), watcher)
    }

    fn output_storage(&self) -> &StorageOptions {
        self.output_storage.as_ref().unwrap_or(&self.storage)
    }
}
