//! The steps of detection and segmentation recipes, from their descriptions.

use pcr_loader::augment::steps::{
    FixedSizeCrop, Letterbox, RandomIoUCrop, RandomResize, RandomShortestSize, RandomZoomOut,
    SanitizeBoxes, ScaleJitter, Step,
};
use pyo3::prelude::*;

use crate::options::{Options, With};
use crate::step_options::{filters, padding, range};

pub fn detection(name: &str, o: &Options<'_>) -> PyResult<Option<Step>> {
    Ok(Some(match name {
        "letterbox" => Letterbox::new(o.required("size")?)
            .fill(o.required("fill")?)
            .enlarge(o.required("enlarge")?)
            .centered(o.required("centered")?)
            .with(Letterbox::interpolation, filters(o)?.next())
            .into(),
        "scale_jitter" => ScaleJitter::new(o.required("size")?)
            .scale(range(o.required("scale")?))
            .with(ScaleJitter::interpolation, filters(o)?.next())
            .into(),
        "random_shortest_size" => {
            RandomShortestSize::new(o.required::<Vec<u32>>("sides")?, o.get("max_size")?)
                .with(RandomShortestSize::interpolation, filters(o)?.next())
                .into()
        }
        "random_resize" => RandomResize::new(o.required("min_size")?..o.required("max_size")?)
            .with(RandomResize::interpolation, filters(o)?.next())
            .into(),
        "fixed_size_crop" => {
            FixedSizeCrop::new(o.required("size")?).padding_mode(padding(o)?).into()
        }
        "zoom_out" => RandomZoomOut::new(range(o.required("factors")?))
            .with(RandomZoomOut::fill, o.get("fill")?)
            .into(),
        "iou_crop" => RandomIoUCrop::new()
            .scale(range(o.required("scale")?))
            .ratio(range(o.required("ratio")?))
            .trials(o.required("trials")?)
            .with(RandomIoUCrop::overlaps, o.get::<Vec<f64>>("overlaps")?)
            .into(),
        "sanitize_boxes" => {
            SanitizeBoxes::new(o.required("min_size")?, o.required("min_area")?).into()
        }
        _ => return Ok(None),
    }))
}
