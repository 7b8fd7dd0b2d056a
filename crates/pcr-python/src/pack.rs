//! Packing, which Ctrl-C stops as cleanly as any other failure.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Instant;

use pcr_pack::{OnError, Packer, Rejection, Summary, Watcher, source};
use pyo3::prelude::*;

use crate::error::OrRaise;
use crate::options::{Options, With, invalid};
use crate::signals::SIGNAL_INTERVAL;

#[pyfunction]
pub fn pack<'py>(
    py: Python<'py>,
    sources: Vec<PathBuf>,
    output: PathBuf,
    options: Options<'py>,
) -> PyResult<Bound<'py, PyAny>> {
    let (packer, reading) = (packer(output, &options)?, reading(&options)?);
    summarise(py, |watcher| packer.pack_source(&reading.open(&sources)?, watcher))
}

/// Runs a packing job without the GIL, and gives what `pcr pack --json` prints.
pub fn summarise<'py>(
    py: Python<'py>,
    job: impl FnOnce(&mut dyn Watcher) -> pcr_pack::Result<Vec<Summary>> + Send,
) -> PyResult<Bound<'py, PyAny>> {
    let (mut interruption, mut checked) = (None, Instant::now());
    let mut watch_signals = |_| {
        if interruption.is_none() && checked.elapsed() >= SIGNAL_INTERVAL {
            interruption = Python::attach(|py| py.check_signals()).err();
            checked = Instant::now();
        }
        if interruption.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let summaries = py.detach(|| job(&mut watch_signals));
    match interruption {
        Some(exception) => Err(exception),
        None => {
            let json = pcr_cli::summary_json(&summaries.or_raise()?).to_string();
            py.import("json")?.call_method1("loads", (json,))
        }
    }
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
        .with(Packer::part, options.parsed("part")?)
        .with(Packer::append, options.get("append")?)
        .with(Packer::threads, threads)
        .with(Packer::record_size, options.bytes("record_size", "")?)
        .with(Packer::seed, options.get("seed")?)
        .with(Packer::overwrite, options.get("overwrite")?)
        .with(Packer::allow_16_bit, options.get("allow_16_bit")?))
}

fn reading(options: &Options<'_>) -> PyResult<source::Options> {
    let mut reading = source::Options::default();
    reading.split = options.get("split")?;
    reading.image_column = options.get("image_column")?;
    reading.label_column = options.get("label_column")?;
    reading.no_labels = options.required("no_labels")?;
    reading.roots = options.required("root")?;
    reading.extension = options.get("extension")?;
    reading.encoding = options.get("encoding")?;
    reading.exact_labels = options.required("exact_labels")?;
    Ok(reading)
}

pub fn rejections(rejected: &[Rejection]) -> Vec<BTreeMap<&'static str, String>> {
    let fields = |r: &Rejection| [("key", r.key.clone()), ("reason", r.reason.clone())].into();
    rejected.iter().map(fields).collect()
}
