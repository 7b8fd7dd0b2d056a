//! A folder of images with a table that describes them, as Hugging Face's `imagefolder` has.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::sample::item::{Data, Input, Item, Label};
use crate::sample::key::key_hash;
use crate::source::folder;
use crate::source::names::has_image_extension;
use crate::source::options::Options;
use crate::source::sink::Sink;
use crate::source::table::{Scope, Table};

pub(super) struct Metadata {
    pub table: Table,
    pub table_name: String,
    /// The folder whose files the table should list.
    pub folder: PathBuf,
    pub scope: Scope,
}

impl Metadata {
    /// The table's rows, and then the files that it leaves out.
    pub fn read(&self, options: &Options, sink: &mut Sink) -> Result<()> {
        let mut listed = HashSet::new();
        self.table.read(&self.scope, options, sink, &mut |path| {
            listed.insert(hash(path));
        })?;
        sink.enter_within(None);
        if !sink.is_wanted() || !sink.is_complete {
            return Ok(());
        }
        let name = &self.table_name;
        if listed.is_empty() {
            let folder = self.folder.display();
            sink.put(Item::Warning(format!(
                "{name} has no rows for {folder}, so its images get no labels"
            )))?;
        }
        for (key, path) in folder::files_and_paths(&self.folder)? {
            sink.put(match key {
                key if key == *name || listed.contains(&hash(&path)) => continue,
                // The files of a file column, such as masks, are images too.
                key if !has_image_extension(&key) || !options.file_column.is_empty() => Item::Ignored(key),
                key if listed.is_empty() => Input::new(key, Label::None, Data::File(path)).into(),
                key if self.table.names_other_files() => Item::Ignored(key),
                key => Item::rejected(key, format!("{name} has no row for it; add one, or pass `format=\"folder\"` to do without the table")),
            })?;
        }
        Ok(())
    }
}

/// The rows may start from another root, so their keys cannot be compared.
fn hash(path: &Path) -> u128 {
    key_hash(0, &std::path::absolute(path).unwrap_or(path.into()).to_string_lossy())
}
