//! Each view's transform, from Python's description of it.

use pcr_loader::augment::steps::Compose;
use pcr_loader::{Filter, Orientation, Transform};
use pyo3::prelude::*;

use crate::dataset::Dataset;
use crate::error::OrRaise;
use crate::options::{Options, With, invalid};
use crate::signals::interruptible;
use crate::step_options::range;
use crate::steps::steps;

/// How many images stand for the dataset when a recipe's output size depends on theirs.
const PROBED_SAMPLES: u64 = 32;

pub fn transform(options: &Options<'_>) -> PyResult<Transform> {
    if let Some(buckets) = options.get::<Vec<Options<'_>>>("buckets")? {
        return Ok(Transform::buckets(
            buckets.iter().map(transform).collect::<PyResult<Vec<_>>>()?,
        ));
    }
    let (size, height) = options.required("size")?;
    let transform = match options.get("random")? {
        None => return Ok(Transform::from_steps(size, steps(options)?).height(height)),
        Some(true) => Transform::random_resized_crop(size),
        Some(false) => Transform::center_crop(size),
    };
    let filter = match options.required::<String>("interpolation")?.as_str() {
        "bilinear" => Filter::Bilinear,
        "bicubic" => Filter::Bicubic,
        name => {
            return Err(invalid("interpolation", format!("{name:?} is not bilinear or bicubic")));
        }
    };
    Ok(transform
        .height(height)
        .filter(filter)
        .with(Transform::scale, options.get("scale")?.map(range))
        .with(Transform::ratio, options.get("ratio")?.map(range))
        .with(Transform::resize, options.get("resize")?)
        .with(Transform::flip_probability, options.get("flip")?))
}

/// Checks one step's parameters, so that the caller can name the step in an error.
#[pyfunction]
pub fn check_step(options: Options<'_>) -> PyResult<()> {
    let built = Compose::from_iter(steps(&options)?).build();
    built.map(drop).map_err(pcr_loader::Error::from).or_raise()
}

/// The width and height that a recipe gives every image, or else each of the first few images.
/// It is `None` where the size is random.
#[pyfunction]
pub fn output_sizes(
    py: Python<'_>,
    options: Options<'_>,
    dataset: &Dataset,
) -> PyResult<Vec<Option<(u32, u32)>>> {
    let (compose, dataset) = (Compose::from_iter(steps(&options)?), dataset.0.clone());
    if let Some(size) = compose.output_size(None) {
        return Ok(vec![Some(size)]);
    }
    let turns: bool = options.required("apply_orientation")?;
    let probe = move || {
        let size = |id| {
            let sample = dataset.sample(id)?;
            let orientation = Orientation::from_exif(if turns { sample.orientation() } else { 1 });
            Ok(compose.output_size(Some(orientation.upright_size(sample.size()))))
        };
        (0..dataset.len().min(PROBED_SAMPLES)).map(size).collect::<pcr_loader::Result<_>>()
    };
    interruptible(py, probe)?.or_raise()
}
