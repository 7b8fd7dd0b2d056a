//! Where a draw's operations take the points of an image, and so its annotations.

mod boxes;
mod keypoints;
mod mask;
mod moves;

use crate::affine::Affine;
use crate::draw::Draw;
use crate::geometry::moves::{Move, moves};

/// Maps boxes, keypoints and masks as a [`Draw`] maps the image.
///
/// Coordinates are continuous: pixel `i` covers the span from `i` to `i + 1`.
///
/// ```
/// use pcr_augment::steps::{Compose, Letterbox};
/// use pcr_augment::{Affine, Draw, Geometry};
///
/// let mut draw = Draw::default();
/// Compose::new().then(Letterbox::new((100, 100))).build()?.draw((200, 100), 0, &mut draw)?;
/// let geometry = Geometry::new(&draw, Affine::IDENTITY);
/// assert_eq!(geometry.valid_region(), [0, 25, 100, 75]);
/// assert_eq!(geometry.map_box([20.0, 0.0, 60.0, 50.0], 1.0), Some([10.0, 25.0, 30.0, 50.0]));
/// # Ok::<(), pcr_augment::Error>(())
/// ```
#[derive(Debug, Clone, Copy)]
pub struct Geometry<'a> {
    draw: &'a Draw,
    to_image: Affine,
}

impl<'a> Geometry<'a> {
    /// `to_image` takes the annotations' coordinates to pixels of the image that `draw` is for.
    /// It is the identity unless that image was shrunk or turned after it was annotated.
    pub fn new(draw: &'a Draw, to_image: Affine) -> Self {
        Self { draw, to_image }
    }

    /// The map from the annotations' coordinates to the output's pixels.
    pub fn affine(&self) -> Affine {
        self.moves().fold(self.to_image, |map, step| map.then(step.forward()))
    }

    /// The left, top, right and bottom of the part of the output that shows the image. All
    /// outside it is padding, and after a rotation or shear so are its corners. It is all zeros
    /// if nothing of the image is left.
    pub fn valid_region(&self) -> [u32; 4] {
        let whole = boxes::whole(self.draw.source_size());
        let region = self.moves().try_fold(whole, |region, step| step.map_box(region));
        region.unwrap_or_default().map(|edge| edge.round() as u32)
    }

    fn moves(&self) -> impl Iterator<Item = Move> + use<'a> {
        moves(self.draw)
    }
}
