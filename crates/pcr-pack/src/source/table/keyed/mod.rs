//! Tables and lists that name the samples of a dataset by their keys, for editing it.

mod fields;
mod labels;
mod list;
mod sheet;

use std::fs;
use std::path::Path;

use pcr_format::{FieldType, LABELS_FIELD, Value};

use crate::error::{Context, Error, Result};
use crate::sample::classes::Classes;
use crate::sample::item::Label;
use crate::source::cells::spell;
use crate::source::columns::{named_as_labels, plain};
use crate::source::file_columns::FileColumns;
use crate::source::options::Options;
use crate::source::table::keyed::fields::FieldCells;
use crate::source::table::keyed::labels::LabelCells;
pub(crate) use crate::source::table::keyed::list::read_keys;
use crate::source::table::keyed::sheet::Sheet;

/// The dataset that a file speaks of. It decides what a cell such as `7` means.
pub(crate) struct Target<'a> {
    pub has_key: &'a dyn Fn(&str) -> bool,
    pub classes: &'a Classes,
    /// Whether some sample has a single label.
    pub has_labels: bool,
    pub is_multi_label: bool,
    pub fields: &'a [(String, FieldType)],
}

/// What a table says, with its cells typed.
pub(crate) struct Changes {
    pub rows: Vec<KeyedRow>,
    /// Whether the file's syntax drops the spaces around a key.
    pub trims_keys: bool,
    pub warnings: Vec<String>,
}

pub(crate) struct KeyedRow {
    pub line: u64,
    pub key: String,
    pub label: Option<Label>,
    /// `None` takes the sample's value away.
    pub fields: Vec<(String, Option<Value>)>,
}

/// Reads a table of a key column, and a label column or fields. An empty cell says nothing, unless
/// `clear_empty` is set.
pub(crate) fn read_changes(
    path: &Path,
    target: &Target<'_>,
    options: &Options,
    clear_empty: bool,
) -> Result<Changes> {
    let refuse = |cause| Error::in_source(path, cause);
    let sheet = Sheet::read(path, options, target.has_key)?;
    let label = label_column(&sheet.names, target);
    let files = FileColumns::new(path, &sheet.names, options).map_err(refuse)?;
    let mut labels =
        LabelCells::new(label.iter().flat_map(|&at| sheet.column(at)), target, options);
    let fields = FieldCells::new(&sheet, label, &files, target).map_err(refuse)?;

    let (mut rows, mut empty) = (Vec::new(), 0);
    for mut row in sheet.rows {
        let line = row.line;
        let refuse = |cause| refuse(format!("row {line}: {cause}"));
        let cell = label.map(|at| row.cells.remove(&at).map(|cell| spell(&cell)));
        let label = match cell.map(|cell| cell.filter(|cell| !cell.is_empty())) {
            Some(Some(cell)) => Some(labels.read(&cell).map_err(refuse)?),
            Some(None) => {
                empty += 1;
                clear_empty.then_some(Label::None)
            }
            None => None,
        };
        let mut values = fields.read(row.cells)?.map_err(refuse)?;
        empty += values.iter().filter(|(_, value)| value.is_none()).count();
        values.retain(|(_, value)| clear_empty || value.is_some());
        rows.push(KeyedRow { line, key: row.key, label, fields: values });
    }

    let mut warnings = Vec::from_iter(fields.remarks(sheet.has_semicolons));
    let is_new =
        |&at: &usize| !target.fields.iter().any(|(name, _)| plain(name) == plain(&sheet.names[at]));
    if let (None, Some(at)) = (label, named_as_labels(&sheet.names).into_iter().find(is_new)) {
        warnings.push(format!(
            "the column {:?} becomes a field; call it \"label\" to change the labels",
            sheet.names[at]
        ));
    }
    if empty > 0 && !clear_empty {
        warnings.push(format!(
            "{empty} of the cells of {} are empty and change nothing; `clear_empty` takes those values away",
            path.display()
        ));
    }
    Ok(Changes { rows, trims_keys: sheet.is_text, warnings })
}

/// A column `labels` is a field like any other in a dataset that has one label for each sample.
fn label_column(names: &[String], target: &Target<'_>) -> Option<usize> {
    let find = |wanted| names.iter().position(|name| plain(name) == wanted);
    let is_other_field =
        !target.is_multi_label && target.fields.iter().any(|(name, _)| name == LABELS_FIELD);
    find("label").or(find(LABELS_FIELD).filter(|_| !target.has_labels && !is_other_field))
}

/// Refuses what cannot be read more than once, since a second pass would silently find less.
fn check_is_file(path: &Path) -> Result<()> {
    match fs::metadata(path).cannot("open", path)?.is_file() {
        true => Ok(()),
        false => Err(Error::in_source(path, "it is a folder or a pipe; give a file")),
    }
}
