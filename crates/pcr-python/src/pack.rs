//! Packing, which Ctrl-C stops as cleanly as any other failure.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Instant;

use pcr_pack::{OnError, Packer, Rejection, Summary};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::error::OrRaise;
use crate::options::{Options, With, invalid};
use crate::signals::SIGNAL_INTERVAL;

#[pyfunction]
pub fn pack<'py>(
    py: Python<'py>,
    sources: Vec<PathBuf>,
    output: PathBuf,
    options: Options<'py>,
) -> PyResult<Bound<'py, PyDict>> {
    let packer = packer(output, &options)?;
    let (mut interruption, mut checked) = (None, Instant::now());
    let mut watch_signals = |_| {
        if interruption.is_none() && checked.elapsed() >= SIGNAL_INTERVAL {
            interruption = Python::attach(|py| py.check_signals()).err();
            checked = Instant::now();
        }
        if interruption.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let summary = py.detach(|| packer.pack(pcr_pack::source::open(&sources)?, &mut watch_signals));
    match interruption {
        Some(exception) => Err(exception),
        None => describe(py, &summary.or_raise()?),
    }
}

fn packer(output: PathBuf, options: &Options<'_>) -> PyResult<Packer> {
    let train_size = options.required("train_size")?;
    let ladder = pcr_pack::find_ladder(options.required::<PathBuf>("ladder")?, train_size);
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
    Ok(Packer::new(output)
        .ladder(ladder.or_raise()?)
        .train_size(train_size)
        .on_error(on_error)
        .with(Packer::threads, threads)
        .with(Packer::record_size, options.bytes("record_size", "")?)
        .with(Packer::seed, options.get("seed")?)
        .with(Packer::overwrite, options.get("overwrite")?)
        .with(Packer::allow_16_bit, options.get("allow_16_bit")?))
}

fn describe<'py>(py: Python<'py>, summary: &Summary) -> PyResult<Bound<'py, PyDict>> {
    let (manifest, facts) = (&summary.manifest, PyDict::new(py));
    facts.set_item("samples", manifest.samples())?;
    facts.set_item("source_bytes", manifest.source_bytes())?;
    facts.set_item("dataset_bytes", manifest.dataset_bytes())?;
    facts.set_item("reencoded", manifest.reencoded())?;
    facts.set_item("trailing_data", summary.trailing_data)?;
    facts.set_item("rejected", rejections(&summary.rejected))?;
    facts.set_item("ignored", &summary.ignored)?;
    facts.set_item("empty_classes", &summary.empty_classes)?;
    Ok(facts)
}

pub fn rejections(rejected: &[Rejection]) -> Vec<BTreeMap<&'static str, String>> {
    let fields = |r: &Rejection| [("key", r.key.clone()), ("reason", r.reason.clone())].into();
    rejected.iter().map(fields).collect()
}
