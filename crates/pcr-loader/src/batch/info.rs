//! What a batch tells about each sample.

use pcr_format::Value;
use pcr_jpeg::Orientation;

/// The facts of one loaded sample. [`Batch::new`](super::Batch::new) turns them into columns.
///
/// A sample's info should need no allocation, unless the caller asked for bytes or fields.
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
    /// The id of the damaged sample that this one stands in for.
    pub replaces: Option<u64>,
}
