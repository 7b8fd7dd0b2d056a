//! Scaling along the axes with the nearest pixel.
//!
//! With a round factor such as 1.5, many points fall exactly between two pixels, and rounding
//! errors decide which is taken. So the points are worked out just as each library does it.

use pcr_simd::Isa;

use crate::op::Convention;
use crate::pixels::image::Image;
use crate::pixels::rows::transpose;

/// Along one axis, the point `at` of the result comes from `step * at + offset`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Scale {
    pub step: f64,
    pub offset: f64,
    pub len: usize,
}

/// Scales `image` in place, across and then down.
pub(super) fn scale(
    [image, spare]: [&mut Image; 2],
    axes: [Scale; 2],
    fill: [u8; 3],
    convention: Convention,
    isa: Isa,
) {
    for axis in axes {
        transpose(image, isa, spare);
        pick_rows(spare, axis, fill, convention, image);
    }
}

fn pick_rows(from: &Image, scale: Scale, fill: [u8; 3], convention: Convention, to: &mut Image) {
    let Scale { step, offset, len } = scale;
    to.reshape((from.width, len), 3);
    // torchvision measures from the centres, in single precision and in halves of the source.
    let (half, own_half) = (from.height as f32 / 2.0, len as f64 / 2.0);
    let shift = (step * own_half + offset - f64::from(half)) as f32 / half;
    for (channel, plane) in to.planes_mut().enumerate() {
        let mut summed = offset + 0.5 * step;
        for (y, out) in plane.chunks_exact_mut(from.width).enumerate() {
            let row = if convention == Convention::Pillow {
                summed.floor()
            } else {
                let grid = (y as f64 + 0.5 - own_half) as f32 * (step as f32 / half) + shift;
                ((f64::from(grid + 1.0) * f64::from(half) - 0.5) as f32).round_ties_even().into()
            };
            summed += step;
            if (0.0..from.height as f64).contains(&row) {
                out.copy_from_slice(
                    &from.plane(channel)[row as usize * from.width..][..from.width],
                );
            } else {
                out.fill(fill[channel]);
            }
        }
    }
}
