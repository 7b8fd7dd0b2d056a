//! Packing, which Ctrl-C stops as cleanly as any other failure.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use pcr_pack::{OnError, Packer, Rejection, Summary, Watcher, source};
use pcr_store::Cancel;
use pyo3::prelude::*;

use crate::error::OrRaise;
use crate::options::{Options, With, invalid};
use crate::rows::{PythonRows, Raised};
use crate::signals::watch;

#[pyfunction]
pub fn pack<'py>(
    py: Python<'py>,
    sources: Vec<PathBuf>,
    datasets: Vec<PythonRows>,
    output: PathBuf,
    options: Options<'py>,
) -> PyResult<Bound<'py, PyAny>> {
    let cancel = Arc::<Cancel>::default();
    let (packer, reading) =
        (packer(output, &options)?.cancel(cancel.clone()), reading(&options, &cancel)?);
    let (is_dry_run, raised) = (options.required("dry_run")?, Raised::default());
    options.refuse_unknown()?;
    let datasets: Vec<_> =
        datasets.into_iter().map(|rows| rows.into_rows(raised.clone())).collect();
    let summary = watch(py, &cancel, |watcher| {
        let source =
            if datasets.is_empty() { reading.open(&sources) } else { reading.open_rows(datasets) }?;
        let description = packer.describe(&source)?;
        let summaries =
            if is_dry_run { Vec::new() } else { packer.pack_source(&source, watcher)? };
        Ok(pcr_cli::described_summary_json(&summaries, &description))
    });
    from_json(py, raised.take().map_or(summary, Err)?)
}

/// Runs a packing job as [`watch`] does, and gives what `pcr pack --json` prints.
pub fn summarise<'py>(
    py: Python<'py>,
    cancel: &Cancel,
    job: impl FnOnce(&mut dyn Watcher) -> pcr_pack::Result<Vec<Summary>> + Send,
) -> PyResult<Bound<'py, PyAny>> {
    from_json(py, watch(py, cancel, |watcher| Ok(pcr_cli::summary_json(&job(watcher)?)))?)
}

pub fn from_json(py: Python<'_>, json: impl ToString) -> PyResult<Bound<'_, PyAny>> {
    py.import("json")?.call_method1("loads", (json.to_string(),))
}

pub fn packer(output: PathBuf, options: &Options<'_>) -> PyResult<Packer> {
    let packer = match options.get::<PathBuf>("ladder")? {
        Some(ladder) => Packer::new(output).ladder_from(ladder).or_raise()?,
        None => Packer::new(output),
    };
    let classes = options.get::<PathBuf>("classes_from")?.map(pcr_pack::read_classes).transpose();
    let on_error = match options.get::<String>("on_error")?.as_deref() {
        None => OnError::Tolerate,
        Some("skip") => OnError::Skip,
        Some("fail") => OnError::Fail,
        Some(name) => return Err(invalid("on_error", format!("{name:?} is not skip or fail"))),
    };
    let threads = options.get("threads")?;
    if let Some(count @ (0 | 1025..)) = threads {
        return Err(invalid("threads", format!("{count} is not from 1 to 1024")));
    }
    Ok(packer
        .on_error(on_error)
        .with(Packer::train_size, options.get("train_size")?)
        .with(Packer::classes, classes.or_raise()?)
        .with(Packer::classes, options.get("classes")?)
        .with(Packer::max_side, options.get("max_side")?)
        .with(Packer::background, options.parsed::<pcr_pack::Background>("background")?)
        .with(Packer::window, options.parsed::<pcr_pack::Window>("window")?)
        .with(Packer::originals, options.parsed("originals")?)
        .with(Packer::part, options.parsed("part")?)
        .with(Packer::storage_options, options.storage("storage_options")?)
        .with(Packer::output_storage_options, options.storage("output_storage_options")?)
        .with(Packer::append, options.get("append")?)
        .with(Packer::threads, threads)
        .with(Packer::record_size, options.bytes("record_size", "")?)
        .with(Packer::seed, options.get("seed")?)
        .with(Packer::overwrite, options.get("overwrite")?)
        .with(Packer::allow_16_bit, options.get("allow_16_bit")?))
}

fn reading(options: &Options<'_>, cancel: &Arc<Cancel>) -> PyResult<source::Options> {
    let mut reading = source::Options::default();
    reading.split = options.get("split")?;
    reading.image_column = options.get("image_column")?;
    reading.label_column = options.get("label_column")?;
    reading.no_labels = options.required("no_labels")?;
    reading.roots = options.required("root")?;
    reading.extension = options.get("extension")?;
    reading.encoding = options.get("encoding")?;
    reading.exact_labels = options.required("exact_labels")?;
    reading.format = options.parsed("format")?;
    reading.split_list = options.get("split_list")?;
    reading.split_column = options.get("split_column")?;
    reading.label_separator = options.get("label_separator")?;
    reading.split_names = options.required("split_names")?;
    reading.no_splits = options.required("no_splits")?;
    reading.labels_from_folders = options.required("labels_from_folders")?;
    reading.one_hot = options.required("one_hot")?;
    reading.multi_label = options.required("multi_label")?;
    reading.one_based = options.required("one_based")?;
    reading.first_word = options.required("first_word")?;
    reading.labels_as_names = options.required("labels_as_names")?;
    reading.file_column = options.required("file_column")?;
    reading.key_prefix = options.required("key_prefix")?;
    reading.prefix_keys = options.required("prefix_keys")?;
    reading.masks = options.get("masks")?;
    reading.clip_boxes = options.required("clip_boxes")?;
    reading.stored_frame = options.required("stored_frame")?;
    reading.storage_options = options.storage("storage_options")?.unwrap_or_default();
    reading.cancel = cancel.clone();
    Ok(reading)
}

pub fn rejections(rejected: &[Rejection]) -> Vec<BTreeMap<&'static str, String>> {
    let fields = |r: &Rejection| [("key", r.key.clone()), ("reason", r.reason.clone())].into();
    rejected.iter().map(fields).collect()
}
