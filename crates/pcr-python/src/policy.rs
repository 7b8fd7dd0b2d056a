//! Level policies from Python's options, and the probe of the gradient tuner.

use pcr_loader::{ByGradient, ByLoss, BySupply, Choice, Level, Policy, Vote};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::epoch::Epoch;
use crate::error::OrRaise;
use crate::options::{Options, With, invalid, parse};

/// `options` has the name of a class of `pcrecords.policies`, and its attributes.
pub fn policy(options: &Options<'_>) -> PyResult<Policy> {
    let policy = match options.required::<String>("kind")?.as_str() {
        "Schedule" => {
            let levels = levels(options, "levels")?;
            Policy::schedule(levels.into_iter().map(|(level, epoch)| (epoch, level)))
        }
        "Mixture" => {
            let per = parse(&options.required::<Bound<'_, PyAny>>("per")?)?;
            Policy::mixture(levels(options, "weights")?, per)
        }
        "BySupply" => BySupply::default()
            .with(BySupply::floor, options.parsed("floor")?)
            .with(BySupply::interval, options.get("interval")?)
            .into(),
        "ByLoss" => ByLoss::default()
            .with(ByLoss::start, options.parsed("start")?)
            .with(ByLoss::patience, options.get("patience")?)
            .with(ByLoss::min_improvement, options.get("min_improvement")?)
            .into(),
        "Replay" => {
            let choices: Vec<(u64, u64, u8, bool)> = options.required("choices")?;
            Policy::replay(choices.into_iter().map(|(epoch, step, level, mixed)| {
                let mut choice = Choice::new(epoch, step, level);
                choice.mixed = mixed;
                choice
            }))
        }
        kind => return Err(invalid("level", format!("there is no policy {kind}"))),
    };
    options.refuse_unknown().map(|()| policy)
}

fn levels<'py, T: FromPyObjectOwned<'py>>(
    options: &Options<'py>,
    name: &str,
) -> PyResult<Vec<(Level, T)>> {
    let pairs: Vec<(Bound<'_, PyAny>, T)> = options.required(name)?;
    pairs.into_iter().map(|(level, value)| Ok((parse(&level)?, value))).collect()
}

/// An exception that `agree` raises reaches the caller as it is.
pub fn agreement(
    agree: Py<PyAny>,
) -> impl Fn(Vote) -> Result<u8, Box<dyn std::error::Error + Send + Sync>> {
    move |Vote { epoch, step, level, .. }| {
        Ok(Python::attach(|py| agree.call1(py, (epoch, step, level))?.extract::<u8>(py))?)
    }
}

#[pyclass(frozen, module = "pcrecords._native")]
pub struct Tuner(pub ByGradient);

#[pymethods]
impl Tuner {
    #[new]
    fn new(options: Options<'_>) -> PyResult<Self> {
        let tuner = ByGradient::default()
            .with(ByGradient::threshold, options.get("threshold")?)
            .with(ByGradient::warm_up, options.get("warm_up")?)
            .with(ByGradient::every, options.get("every")?)
            .with(ByGradient::samples, options.get("samples")?)
            .with(ByGradient::split, options.get("split")?);
        options.refuse_unknown()?;
        tuner.check().or_raise().map(|()| Self(tuner))
    }
}

#[pyclass(module = "pcrecords._native")]
pub struct Probe(pub Option<pcr_loader::Probe>);

#[pymethods]
impl Probe {
    fn batches(&mut self, level: &Bound<'_, PyAny>) -> PyResult<Epoch> {
        self.0.as_mut().ok_or_else(adopted)?.batches(parse(level)?).or_raise().map(Epoch::from)
    }

    fn next_level(&self) -> Option<String> {
        Some(self.0.as_ref()?.next_level()?.to_string())
    }

    fn report(&mut self, cosine: f64) -> PyResult<()> {
        self.0.as_mut().ok_or_else(adopted).map(|probe| probe.report(cosine))
    }
}

pub fn adopted() -> PyErr {
    PyRuntimeError::new_err("this probe has been adopted")
}
