//! Editing and merging datasets.

use std::path::PathBuf;
use std::sync::Arc;

use pcr_pack::source::Label;
use pcr_pack::{Editor, Merger};
use pcr_store::Cancel;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use crate::options::{Options, With, convert};
use crate::pack::from_json;
use crate::signals::watch;
use crate::values;

/// A key, a field's name, and the name of the value's type with the value, unless there is none.
type FieldChange<'py> = (String, String, Option<(String, Bound<'py, PyAny>)>);

#[pyfunction]
pub fn edit<'py>(
    py: Python<'py>,
    dataset: PathBuf,
    labels: Vec<(String, Bound<'py, PyAny>)>,
    fields: Vec<FieldChange<'py>>,
    options: Options<'py>,
) -> PyResult<Bound<'py, PyAny>> {
    let cancel = Arc::<Cancel>::default();
    let mut editor = Editor::new(dataset)
        .cancel(cancel.clone())
        .with(Editor::set_from, options.get::<PathBuf>("table")?)
        .with(Editor::remove_from, options.get::<PathBuf>("removal_list")?)
        .with(Editor::clear_empty, options.get("clear_empty")?)
        .with(Editor::exact_labels, options.get("exact_labels")?)
        .with(Editor::encoding, options.get::<String>("encoding")?)
        .with(Editor::storage_options, options.storage("storage_options")?);
    let texts = |name| options.required::<Vec<String>>(name).map(Vec::into_iter);
    editor = texts("remove")?.fold(editor, Editor::remove);
    editor = texts("drop_field")?.fold(editor, Editor::drop_field);
    editor = texts("file_column")?.fold(editor, Editor::file_column);
    for (old, new) in options.required::<Vec<(String, String)>>("rename_class")? {
        editor = editor.rename_class(old, new);
    }
    for (key, value) in labels {
        editor = editor.set_label(key, label(&value)?);
    }
    for (key, name, typed) in fields {
        let value = typed.map(|(kind, value)| values::from_python(&kind, &value)).transpose()?;
        editor = editor.set_field(key, name, value);
    }
    let is_dry_run = options.required("dry_run")?;
    options.refuse_unknown()?;
    let job = if is_dry_run { Editor::dry_run } else { Editor::apply };
    let summary = watch(py, &cancel, |watcher| job(&editor, watcher))?;
    from_json(py, pcr_cli::edit_json(&summary, is_dry_run))
}

/// None, a class name, an integer, or a list of names and integers.
fn label(value: &Bound<'_, PyAny>) -> PyResult<Label> {
    Ok(match value.cast::<PyList>() {
        Ok(items) => {
            Label::Several(items.iter().map(|item| label(&item)).collect::<PyResult<_>>()?)
        }
        _ if value.is_none() => Label::None,
        _ if value.is_instance_of::<PyString>() => Label::Class(value.extract()?),
        _ => Label::Integer(convert("label", value)?),
    })
}

#[pyfunction]
pub fn merge<'py>(
    py: Python<'py>,
    inputs: Vec<PathBuf>,
    output: PathBuf,
    options: Options<'py>,
) -> PyResult<Bound<'py, PyAny>> {
    let cancel = Arc::<Cancel>::default();
    let merger = Merger::new(output)
        .cancel(cancel.clone())
        .with(Merger::overwrite, options.get("overwrite")?)
        .with(Merger::key_prefix, options.get::<Vec<String>>("key_prefix")?)
        .with(Merger::storage_options, options.storage("storage_options")?)
        .with(Merger::output_storage_options, options.storage("output_storage_options")?);
    options.refuse_unknown()?;
    let manifest = watch(py, &cancel, |watcher| merger.merge(&inputs, watcher))?;
    from_json(py, pcr_cli::merge_json(&manifest))
}
