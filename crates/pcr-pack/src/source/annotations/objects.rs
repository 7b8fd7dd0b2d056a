//! The objects in one image, and how they become fields in the upright image's pixels.

use pcr_format::{BOX_LABELS_FIELD, List, Value};
use serde_json::Value as Json;

use crate::error::Verdict;
use crate::image::frame::Frame;

/// Rounding takes boxes this far past the edge: in pixels, and as a fraction of the side.
const PIXEL_SLACK: f64 = 1.001;
const FRACTION_SLACK: f64 = 0.01;

#[derive(Clone, Default)]
pub(super) struct Objects {
    /// Whether coordinates are fractions of the image's sides, and not pixels.
    pub are_fractions: bool,
    /// x1, y1, x2, y2.
    pub boxes: Vec<[f64; 4]>,
    pub labels: Vec<i64>,
    /// How many keypoints an object has.
    pub points: usize,
    /// x, y and visibility, with `points` of them for each box.
    pub keypoints: Vec<[f64; 3]>,
    /// For each box, COCO's list of polygons or its run-length mask.
    pub segmentation: Option<Vec<Json>>,
}

impl Objects {
    /// Brings everything into the upright image's pixels. Returns whether a box had to be clipped.
    pub fn fit(&mut self, frame: Frame, is_stored: bool, may_clip: bool) -> Verdict<bool> {
        let (width, height) = if is_stored { frame.stored } else { frame.upright() };
        let sides = [width, height].map(f64::from);
        if self.are_fractions {
            self.map(|(x, y)| (x * sides[0], y * sides[1]));
        }
        let mut is_clipped = false;
        for corners in &mut self.boxes {
            let [x1, y1, x2, y2] = *corners;
            let shown = || format!("its box from ({x1:.1}, {y1:.1}) to ({x2:.1}, {y2:.1})");
            if !(x1 <= x2 && y1 <= y2) {
                return Err(format!("{} has a negative width or height; fix it", shown()));
            }
            for (value, side) in corners.iter_mut().zip(sides.repeat(2)) {
                let slack = if self.are_fractions { side * FRACTION_SLACK } else { 0.0 };
                let inside = value.clamp(0.0, side);
                let overshoot = (*value - inside).abs();
                if overshoot > slack.max(PIXEL_SLACK) && !may_clip {
                    return Err(format!(
                        "{} lies outside the image, which is {width}×{height}; fix it, or pass \
                         `clip_boxes`",
                        shown()
                    ));
                }
                is_clipped |= overshoot > 1e-6;
                *value = inside;
            }
        }
        if is_stored && frame.is_turned() {
            if self.segmentation.iter().flatten().any(Json::is_object) {
                return Err("its EXIF data turns it, and its run-length mask is of the stored \
                            image; remove the orientation from the file"
                    .into());
            }
            self.map(|point| frame.turn(point));
            for corners in &mut self.boxes {
                let [x1, y1, x2, y2] = *corners;
                *corners = [x1.min(x2), y1.min(y2), x1.max(x2), y1.max(y2)];
            }
        }
        Ok(is_clipped)
    }

    fn map(&mut self, map: impl Fn((f64, f64)) -> (f64, f64)) {
        let corners = self.boxes.as_flattened_mut().chunks_mut(2);
        // A keypoint that is not labelled stays at 0, 0.
        let keypoints = self.keypoints.iter_mut().filter(|point| point[2] > 0.0);
        for point in corners.chain(keypoints.map(|point| &mut point[..])) {
            (point[0], point[1]) = map((point[0], point[1]));
        }
        let map_polygon = |numbers: &mut Vec<Json>| {
            for [x, y] in numbers.as_chunks_mut().0 {
                if let Some((new_x, new_y)) = x.as_f64().zip(y.as_f64()).map(&map) {
                    (*x, *y) = (new_x.into(), new_y.into());
                }
            }
        };
        for polygons in self.segmentation.iter_mut().flatten().filter_map(Json::as_array_mut) {
            // Some tools leave out the list around a lone polygon.
            map_polygon(polygons);
            polygons.iter_mut().filter_map(Json::as_array_mut).for_each(map_polygon);
        }
    }

    pub fn into_fields(self) -> impl Iterator<Item = (String, Value)> {
        let rows = |values, width| List::rows(values, width as u32).map(Value::Floats);
        let fields = [
            ("boxes", rows(self.boxes.into_flattened(), 4)),
            (BOX_LABELS_FIELD, Some(Value::Ints(self.labels.into()))),
            ("keypoints", rows(self.keypoints.into_flattened(), 3 * self.points)),
            ("segmentation", self.segmentation.map(|all| Value::Json(Json::from(all).to_string()))),
        ];
        fields.into_iter().filter_map(|(name, value)| Some((name.into(), value?)))
    }
}

/// The smallest box around some points.
pub(super) fn bounds(points: impl Iterator<Item = [f64; 2]>) -> Option<[f64; 4]> {
    let join =
        |a: [f64; 4], b: [f64; 4]| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])];
    points.map(|[x, y]| [x, y, x, y]).reduce(join)
}
