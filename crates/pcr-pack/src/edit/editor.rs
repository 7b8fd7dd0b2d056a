//! The builder that takes an edit's changes, and makes them.

use std::path::PathBuf;
use std::sync::Arc;

use pcr_format::Value;
use pcr_store::{Cancel, Options as StorageOptions};

use crate::edit::plan::Plan;
use crate::edit::request::{Action, Request};
use crate::edit::run::run;
use crate::edit::summary::EditSummary;
use crate::error::Result;
use crate::output::claim::{Claim, Replace};
use crate::output::destination::Opener;
use crate::output::transaction::Transaction;
use crate::output::{open_store, opener};
use crate::progress::Watcher;
use crate::sample::item::Label;

/// Changes a dataset's labels, fields and classes, and removes samples, without transcoding any image.
///
/// Only the records that change are rewritten. All changes are checked before the first is made, and
/// they take effect together: after a failure or a kill there is the old dataset or the new one.
///
/// ```
/// use pcr_pack::source::Label;
/// use pcr_pack::{Editor, Value};
///
/// # let scratch = pcr_testkit::Scratch::with_pets(4);
/// # std::env::set_current_dir(scratch.path(""))?;
/// # pcr_pack::Packer::new("train.pcr").pack_paths(&["src"])?;
/// let summary = Editor::new("train.pcr")
///     .set_label("cat/0.jpg", Label::Class("dog".into()))
///     .set_field("cat/0.jpg", "age", Value::Int(3))
///     .remove("dog/1.jpg")
///     .apply(&mut ())?;
/// assert_eq!((summary.relabelled, summary.samples), (1, 3));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Editor {
    dataset: PathBuf,
    request: Request,
    storage: StorageOptions,
    cancel: Arc<Cancel>,
}

impl Editor {
    /// An editor of the dataset in this folder or at this URL.
    pub fn new(dataset: impl Into<PathBuf>) -> Self {
        let (request, storage, cancel) = Default::default();
        Self { dataset: dataset.into(), request, storage, cancel }
    }

    /// Gives a sample another label, several in a multi-label dataset, or none. A new class gets the next
    /// number. In a dataset that has classes, an integer is a class's number.
    pub fn set_label(self, key: impl Into<String>, label: Label) -> Self {
        self.act(key, Action::Label(label))
    }

    /// Gives a sample a value, or with `None` takes it away. A field that the dataset lacks is added.
    pub fn set_field(
        self,
        key: impl Into<String>,
        name: impl Into<String>,
        value: impl Into<Option<Value>>,
    ) -> Self {
        self.act(key, Action::Field(name.into(), value.into()))
    }

    /// Takes labels and fields from a CSV, TSV, JSON Lines or Parquet table. It has a column `key`, and
    /// a column `label` or one for each field.
    pub fn set_from(mut self, table: impl Into<PathBuf>) -> Self {
        self.request.tables.push(table.into());
        self
    }

    /// Removes a sample. The samples after it get lower ids.
    pub fn remove(self, key: impl Into<String>) -> Self {
        self.act(key, Action::Remove)
    }

    /// Removes the samples whose keys are the lines of a text file.
    pub fn remove_from(mut self, list: impl Into<PathBuf>) -> Self {
        self.request.removal_lists.push(list.into());
        self
    }

    /// Drops a field with all its values. Setting it in the same edit makes a new one, of any type.
    pub fn drop_field(mut self, name: impl Into<String>) -> Self {
        self.request.dropped_fields.push(name.into());
        self
    }

    /// Renames a class, which keeps its number. The labels of the same edit use the new name.
    pub fn rename_class(mut self, old: impl Into<String>, new: impl Into<String>) -> Self {
        self.request.renamed_classes.push((old.into(), new.into()));
        self
    }

    /// Whether a table's empty cell takes the sample's label or value away. By default it changes nothing.
    pub fn clear_empty(mut self, clear_empty: bool) -> Self {
        self.request.clear_empty = clear_empty;
        self
    }

    /// Says that a table's column has paths of files whose bytes are the values. `NAME=FOLDER` says
    /// where the paths start, and the default is the table's folder.
    pub fn file_column(mut self, name: impl Into<String>) -> Self {
        self.request.reading.file_column.push(name.into());
        self
    }

    /// Whether a table's label that differs from a class only in letter case or the like is a new
    /// class, and no mistake.
    pub fn exact_labels(mut self, exact_labels: bool) -> Self {
        self.request.reading.exact_labels = exact_labels;
        self
    }

    /// The encoding of tables and lists that are neither UTF-8 nor UTF-16, such as `windows-1252`.
    pub fn encoding(mut self, encoding: impl Into<String>) -> Self {
        self.request.reading.encoding = Some(encoding.into());
        self
    }

    /// How to reach a dataset at a URL, such as with an `endpoint` or a `profile`.
    pub fn storage_options(mut self, storage_options: StorageOptions) -> Self {
        self.storage = storage_options;
        self
    }

    /// Setting `cancel` ends any wait for a server.
    #[doc(hidden)]
    pub fn cancel(mut self, cancel: Arc<Cancel>) -> Self {
        self.cancel = cancel;
        self
    }

    /// Checks the changes and tells what [`apply`](Self::apply) would do. It writes nothing.
    pub fn dry_run(&self, watcher: &mut dyn Watcher) -> Result<EditSummary> {
        let store = open_store(&self.dataset, &self.storage, &self.cancel)?;
        Ok(Plan::new(&*store, &self.request, &self.cancel, watcher)?.summary)
    }

    /// Makes the changes. It succeeds only once the records that they replace are deleted.
    ///
    /// After a kill or a failure, the same call finishes the edit.
    pub fn apply(&self, watcher: &mut dyn Watcher) -> Result<EditSummary> {
        self.apply_on(&opener(self.storage.clone(), self.cancel.clone()), watcher)
    }

    pub(crate) fn apply_on(
        &self,
        opener: &Opener,
        watcher: &mut dyn Watcher,
    ) -> Result<EditSummary> {
        // Claiming a place that has no dataset would make a folder there.
        open_store(&self.dataset, &self.storage, &self.cancel)?;
        let claim = Claim {
            root: &self.dataset,
            subfolders: &[],
            replace: Replace::Dataset,
            overwrite: true,
        };
        run(Transaction::begin(opener(&claim)?)?, &self.request, &self.cancel, watcher)
    }

    fn act(mut self, key: impl Into<String>, action: Action) -> Self {
        self.request.actions.push((key.into(), action));
        self
    }
}
