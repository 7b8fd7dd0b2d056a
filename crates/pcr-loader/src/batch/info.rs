//! What a batch tells about each sample.

use pcr_augment::Affine;
use pcr_format::{List, Value};
use pcr_jpeg::{Orientation, Rect};

use super::annotations::Boxes;
use crate::transform::Crop;

/// The facts of one loaded sample. [`Batch::new`](super::Batch::new) turns them into columns.
///
/// A sample's info should need no allocation, unless the caller asked for bytes, fields or annotations.
#[derive(Default)]
pub(crate) struct SampleInfo {
    pub id: u64,
    /// Its dataset's place in a blend.
    pub source: u32,
    pub label: i64,
    pub level: u8,
    pub padding: bool,
    /// Width and height, after orientation and before cropping.
    pub source_size: (u32, u32),
    pub orientation: Orientation,
    /// Set if the loader yields JPEG files in place of pixels.
    pub jpeg: Option<Vec<u8>>,
    /// One for each field that was asked for.
    pub values: Vec<Option<Value>>,
    /// View by view, one for each annotated field.
    pub annotations: Vec<Mapped>,
    /// The id of the damaged sample that this one stands in for.
    pub replaces: Option<u64>,
}

/// Where one view of a sample lies in its source.
#[derive(Clone, Copy)]
pub(crate) struct ViewInfo {
    pub crop: Crop,
    pub affine: Affine,
    pub valid_region: Rect,
}

/// What one view of a sample shows of an annotated field.
pub(crate) enum Mapped {
    Boxes(Boxes),
    PerBox(Value),
    Keypoints(List<[f32; 3]>),
    /// Masks are written straight into the batch.
    Mask,
}
