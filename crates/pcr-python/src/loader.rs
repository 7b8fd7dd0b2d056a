//! Building a loader from Python's options, and steering it.

use std::num::NonZeroU64;
use std::time::Duration;

use numpy::PyReadonlyArray1;
use pcr_loader::{Builder, DecodeOptions, Layout, State};
use pyo3::prelude::*;

use crate::annotations::with_annotations;
use crate::dataset::Dataset;
use crate::epoch::Epoch;
use crate::error::OrRaise;
use crate::options::{Options, With, convert, invalid, parse};
use crate::policy::{Probe, Tuner, adopted, agreement, policy};
use crate::signals::interruptible;
use crate::transform::transform;
use crate::{blend, warnings};

#[pyclass(module = "pcrecords._native")]
pub struct Loader(pcr_loader::Loader);

#[pymethods]
impl Loader {
    #[new]
    fn new(py: Python<'_>, dataset: &Dataset, options: Options<'_>) -> PyResult<Self> {
        let builder = blend::builder(dataset, &options)?;
        let builder = with_output(with_schedule(builder, &options)?, &options)?;
        let builder = with_resources(with_annotations(builder, &options)?, &options)?;
        options.refuse_unknown()?;
        interruptible(py, || builder.build())?.or_raise().map(Self)
    }

    fn steps(&self) -> u64 {
        self.0.len()
    }

    fn threads(&self) -> usize {
        self.0.threads()
    }

    fn iter(&mut self) -> Epoch {
        self.0.iter().into()
    }

    fn peek(&self) -> PyResult<Epoch> {
        self.0.peek_lazily().or_raise().map(Epoch::from)
    }

    fn upcoming_epoch(&self) -> u64 {
        self.0.upcoming_epoch()
    }

    fn set_epoch(&mut self, epoch: &Bound<'_, PyAny>) -> PyResult<()> {
        self.0.set_epoch(convert("epoch", epoch)?);
        warnings::flush(epoch.py())
    }

    fn set_epoch_after_loop(&mut self, epoch: &Bound<'_, PyAny>) -> PyResult<()> {
        self.0.set_epoch_after_loop(convert("epoch", epoch)?);
        warnings::flush(epoch.py())
    }

    fn skip_to(&mut self, step: u64) {
        self.0.skip_to(step);
    }

    fn level(&self) -> u8 {
        self.0.level()
    }

    fn source_levels(&self) -> Vec<u32> {
        self.0.source_levels().into_iter().map(u32::from).collect()
    }

    fn samples_left_out(&self) -> u64 {
        self.0.samples_left_out()
    }

    fn set_level(&mut self, level: &Bound<'_, PyAny>) -> PyResult<()> {
        self.0.set_level(parse(level)?).or_raise()
    }

    fn set_policy(&mut self, options: Options<'_>) -> PyResult<()> {
        self.0.set_policy(policy(&options)?).or_raise()
    }

    fn choices_from(&self, count: usize) -> Vec<(u64, u64, u8, bool, String)> {
        self.0
            .choices_from(count)
            .into_iter()
            .map(|c| (c.epoch, c.step, c.level, c.mixed, c.reason))
            .collect()
    }

    fn report_loss(&mut self, loss: f64) -> PyResult<()> {
        self.0.report_loss(loss).or_raise()
    }

    fn probe(&mut self, tuner: &Tuner) -> PyResult<Option<Probe>> {
        Ok(self.0.probe(&tuner.0).or_raise()?.map(|probe| Probe(Some(probe))))
    }

    fn adopt(&mut self, probe: &mut Probe) -> PyResult<()> {
        self.0.adopt(probe.0.take().ok_or_else(adopted)?).or_raise()
    }

    fn output_sizes(&self) -> Vec<Vec<(u32, u32)>> {
        self.0.output_sizes()
    }

    fn set_sizes(&mut self, sizes: &Bound<'_, PyAny>) -> PyResult<()> {
        self.0.set_sizes(&convert::<Vec<u32>>("size", sizes)?).or_raise()
    }

    fn state_json(&self) -> String {
        self.0.state().to_json()
    }

    fn load_state_json(&mut self, py: Python<'_>, json: &str) -> PyResult<()> {
        State::from_json(json).and_then(|state| self.0.load_state(&state)).or_raise()?;
        warnings::flush(py)
    }

    fn stats_json(&self) -> String {
        serde_json::to_string(&self.0.stats()).expect("statistics are plain values")
    }
}

/// Which samples come when.
fn with_schedule(builder: Builder, options: &Options<'_>) -> PyResult<Builder> {
    let subset: Option<PyReadonlyArray1<'_, u64>> = options.get("subset")?;
    let weights: Option<PyReadonlyArray1<'_, f64>> = options.get("weights")?;
    Ok(builder
        .batch_size(options.required("batch_size")?)
        .rank(options.required("rank")?, options.required("world_size")?)
        .seed(options.required("seed")?)
        .with(Builder::task, options.parsed("task")?)
        .with(Builder::order, options.parsed("order")?)
        .with(Builder::tail, options.parsed("tail")?)
        .with(Builder::subset, subset.map(|ids| ids.as_array().to_vec()))
        .with(Builder::weights, weights.map(|weights| weights.as_array().to_vec()))
        .with(Builder::window, options.bytes("window", "")?)
        .with(Builder::steps_per_epoch, options.get("steps_per_epoch")?)
        .with(Builder::epoch_size, options.get("epoch_size")?))
}

/// What is made of each sample.
fn with_output(builder: Builder, options: &Options<'_>) -> PyResult<Builder> {
    let transforms: Vec<Options<'_>> = options.required("transforms")?;
    let transforms = transforms.iter().map(transform).collect::<PyResult<Vec<_>>>()?;
    let decode_options = DecodeOptions::default()
        .with(DecodeOptions::reduced_idct, options.get("reduced_idct")?)
        .with(DecodeOptions::midpoint, options.get("midpoint")?);
    let channels_last = options.required("channels_last")?;
    Ok(builder
        .transforms(transforms)
        .decode_options(decode_options)
        .layout(if channels_last { Layout::ChannelsLast } else { Layout::ChannelsFirst })
        .normalize(options.required("mean")?, options.required("std")?)
        .with(Builder::level, options.parsed("level")?)
        .with(Builder::policy, options.get("policy")?.as_ref().map(policy).transpose()?)
        .with(Builder::agreement, options.get("agreement")?.map(agreement))
        .with(Builder::fields, options.get::<Vec<String>>("fields")?)
        .with(Builder::on_damage, options.parsed("on_damage")?)
        .with(Builder::channels, options.get("channels")?)
        .with(Builder::dtype, options.parsed("dtype")?)
        .with(Builder::apply_orientation, options.get("apply_orientation")?)
        .with(Builder::decode, options.get("decode")?))
}

/// What the loader may use.
fn with_resources(builder: Builder, options: &Options<'_>) -> PyResult<Builder> {
    let above_zero = |rate| NonZeroU64::new(rate).ok_or_else(|| invalid("bandwidth", "it is 0"));
    let seconds = |seconds: f64| {
        let timeout = Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero());
        timeout.ok_or_else(|| invalid("peer_timeout", "give a number of seconds above 0"))
    };
    Ok(builder
        .with(Builder::peer_exchange, options.get("peer_timeout")?.map(seconds).transpose()?)
        .with(Builder::read_across_epochs, options.get("read_across_epochs")?)
        .with(Builder::threads, options.get("threads")?)
        .with(Builder::prefetch, options.get("prefetch")?)
        .with(Builder::bandwidth, options.bytes("bandwidth", "/s")?.map(above_zero).transpose()?))
}
