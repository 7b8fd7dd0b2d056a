//! The options that make boxes, keypoints and masks follow the image.

use super::Builder;
use crate::options::Role;

impl Builder {
    /// The fields that follow the image through each transform, by name, each with its role.
    ///
    /// They are stored in pixels of the source image as a viewer shows it: upright, and before any
    /// shrinking by the packer. [`Batch::annotation`](crate::Batch::annotation) gives them in the
    /// output's pixels.
    pub fn annotations(
        mut self,
        fields: impl IntoIterator<Item = (impl Into<String>, Role)>,
    ) -> Self {
        self.annotations.fields =
            fields.into_iter().map(|(name, role)| (name.into(), role)).collect();
        self
    }

    /// Drops a box that ends up narrower or lower than this, in output pixels. The default is 1.
    pub fn min_box_size(mut self, pixels: f32) -> Self {
        self.annotations.min_box_size = pixels;
        self
    }

    /// The keypoints that change places in a mirrored output, such as the two eyes, counted from 0.
    pub fn flip_pairs(mut self, pairs: impl IntoIterator<Item = (usize, usize)>) -> Self {
        self.annotations.flip_pairs = pairs.into_iter().collect();
        self
    }

    /// What a mask holds where the image is padding, and for a sample without one. The default is 255.
    pub fn ignore_index(mut self, value: i64) -> Self {
        self.annotations.ignore_index = value;
        self
    }
}
