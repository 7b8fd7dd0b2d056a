//! The coordinates that annotations are in: pixels of the source image, upright and not shrunk.

use pcr_augment::Affine;
use pcr_jpeg::Orientation;

#[derive(Clone, Copy)]
pub(crate) struct Frame {
    /// The upright source's width and height.
    pub size: (u32, u32),
    /// The map to the image that the transforms are given.
    pub to_image: Affine,
}

impl Frame {
    /// For a sample that was shrunk by a release that did not record its size.
    pub const UNKNOWN: Self = Self { size: (0, 0), to_image: Affine([f64::NAN; 6]) };

    /// Both sizes are from before `orientation`. Unless `is_turned`, the image stays as it is stored.
    pub fn new(
        source: (u32, u32),
        stored: (u32, u32),
        orientation: Orientation,
        is_turned: bool,
    ) -> Self {
        let (size, upright) = (orientation.upright_size(source), orientation.upright_size(stored));
        let factor = |to: u32, from: u32| f64::from(to) / f64::from(from);
        let shrink = Affine::scale(factor(upright.0, size.0), factor(upright.1, size.1));
        let to_image = if is_turned { shrink } else { shrink.then(turn_back(orientation, stored)) };
        Self { size, to_image }
    }
}

/// The map from the upright image to the stored one, which has this width and height.
fn turn_back(orientation: Orientation, (width, height): (u32, u32)) -> Affine {
    let (width, height) = (f64::from(width), f64::from(height));
    Affine(match orientation.to_exif() {
        2 => [-1.0, 0.0, width, 0.0, 1.0, 0.0],
        3 => [-1.0, 0.0, width, 0.0, -1.0, height],
        4 => [1.0, 0.0, 0.0, 0.0, -1.0, height],
        5 => [0.0, 1.0, 0.0, 1.0, 0.0, 0.0],
        6 => [0.0, 1.0, 0.0, -1.0, 0.0, height],
        7 => [0.0, -1.0, width, -1.0, 0.0, height],
        8 => [0.0, -1.0, width, 1.0, 0.0, 0.0],
        _ => Affine::IDENTITY.0,
    })
}
