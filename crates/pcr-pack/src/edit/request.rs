//! What the caller asks of an edit.

use std::fs::File;
use std::path::PathBuf;

use pcr_format::Value;

use crate::sample::item::Label;

#[derive(Clone, Default)]
pub(super) struct Request {
    /// Each key, with what to do to its sample.
    pub actions: Vec<(String, Action)>,
    pub tables: Vec<PathBuf>,
    pub removal_lists: Vec<PathBuf>,
    pub dropped_fields: Vec<String>,
    pub renamed_classes: Vec<(String, String)>,
    /// How to read the tables and lists.
    pub reading: crate::source::Options,
    pub clear_empty: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Action {
    Label(Label),
    Field(String, Option<Value>),
    Remove,
}

impl Request {
    /// A hash by which a later run knows that it asks for the same.
    pub fn fingerprint(&self) -> blake3::Hash {
        let Self {
            actions,
            tables,
            removal_lists,
            dropped_fields,
            renamed_classes,
            reading,
            clear_empty,
        } = self;
        let mut hasher = blake3::Hasher::new();
        let options =
            (dropped_fields, renamed_classes, &reading.file_column, clear_empty, tables.len());
        hasher.update(format!("{options:?}").as_bytes());
        for (key, action) in actions {
            match action {
                Action::Field(name, Some(value)) => {
                    hasher.update(format!("{:?}", (key, name)).as_bytes()).update(&value.to_piece())
                }
                _ => hasher.update(format!("{:?}", (key, action)).as_bytes()),
            };
        }
        // A file that cannot be read gets its error when its rows are wanted.
        for path in tables.iter().chain(removal_lists).filter(|path| path.is_file()) {
            let _ = File::open(path).and_then(|file| hasher.update_reader(file).map(drop));
        }
        hasher.finalize()
    }
}
