//! Scaling along the axes with the nearest pixel, as Pillow does it.
//!
//! With a round factor such as 1.5, many points fall exactly between two pixels. Pillow finds each
//! point by adding a step to the last, and the rounding of that sum decides which pixel it takes.

use pcr_simd::Isa;

use crate::affine::Affine;
use crate::pixels::image::Image;
use crate::pixels::rows::transpose;

/// Scales `image` in place, across and then down. `map` neither rotates nor shears.
pub(super) fn scale(
    [image, spare]: [&mut Image; 2],
    map: Affine,
    size: (usize, usize),
    fill: [u8; 3],
    isa: Isa,
) {
    let [across, _, left, _, down, top] = map.0;
    for (step, offset, len) in [(across, left, size.0), (down, top, size.1)] {
        transpose(image, isa, spare);
        let width = spare.width;
        image.reshape((width, len), 3);
        for (channel, plane) in image.planes_mut().enumerate() {
            let mut row = offset + 0.5 * step;
            for out in plane.chunks_exact_mut(width) {
                if (0.0..spare.height as f64).contains(&row) {
                    out.copy_from_slice(&spare.plane(channel)[row as usize * width..][..width]);
                } else {
                    out.fill(fill[channel]);
                }
                row += step;
            }
        }
    }
}
