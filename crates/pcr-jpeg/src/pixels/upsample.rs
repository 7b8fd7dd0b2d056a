//! Bringing part of a component to full resolution, exactly as libjpeg does.

use std::ops::Range;

use super::Plane;
use crate::syntax::Frame;

/// The axes along which libjpeg interpolates a component. Along others it repeats samples.
pub(super) fn interpolates(frame: &Frame, c: usize) -> [bool; 2] {
    let component = &frame.components[c];
    let is = |ratio: usize| {
        [0, 1].map(|axis| ratio * component.sampling[axis] == frame.max_sampling[axis])
    };
    let (whole, halved) = (is(1), is(2));
    let simple = (whole[0] || halved[0] && component.samples[0] > 2) && (whole[1] || halved[1]);
    if simple { halved } else { [false; 2] }
}

/// The samples of a component that some pixels depend on.
pub(super) fn source_span(
    frame: &Frame,
    c: usize,
    axis: usize,
    pixels: &Range<usize>,
) -> Range<usize> {
    let component = &frame.components[c];
    let sample = |pixel: usize| pixel * component.sampling[axis] / frame.max_sampling[axis];
    let margin = usize::from(interpolates(frame, c)[axis]);
    sample(pixels.start).saturating_sub(margin)
        ..(sample(pixels.end - 1) + 1 + margin).min(component.samples[axis])
}

/// Fills `to` with the pixels in `spans`, whose columns start at an even one.
#[inline(always)]
pub(super) fn upsample(
    frame: &Frame,
    c: usize,
    from: &Plane,
    spans: &[Range<usize>; 2],
    sums: &mut Vec<u16>,
    to: &mut Plane,
) {
    let (component, [columns, rows]) = (&frame.components[c], spans);
    to.reshape([columns.start, rows.start], [columns.len(), rows.len()]);
    let source = source_span(frame, c, 0, columns);
    let [across, down] = interpolates(frame, c);
    for (y, out) in rows.clone().zip(to.samples.chunks_exact_mut(to.stride)) {
        let row = y * component.sampling[1] / frame.max_sampling[1];
        let near = &from.at(source.start, row)[..source.len()];
        let other = match (down, y % 2) {
            (false, _) => row,
            (true, 0) => row.saturating_sub(1),
            (true, _) => (row + 1).min(component.samples[1] - 1),
        };
        let far = &from.at(source.start, other)[..source.len()];
        let blended =
            near.iter().zip(far).map(|(&near, &far)| 3 * u16::from(near) + u16::from(far));
        if across {
            // Both ends repeat, for where the image has no neighbour.
            sums.resize(source.len() + 2, 0);
            sums[1..].iter_mut().zip(blended).for_each(|(sum, blended)| *sum = blended);
            (sums[0], sums[source.len() + 1]) = (sums[1], sums[source.len()]);
            let biases = if down { [8, 7] } else { [4, 8] };
            let (sums, pairs) =
                (&sums[columns.start / 2 - source.start..], columns.len().div_ceil(2));
            let (left, middle, right) = (&sums[..pairs], &sums[1..=pairs], &sums[2..pairs + 2]);
            for (x, pair) in out.as_chunks_mut().0[..pairs].iter_mut().enumerate() {
                let first = (3 * middle[x] + left[x] + biases[0]) >> 4;
                let second = (3 * middle[x] + right[x] + biases[1]) >> 4;
                *pair = (first | second << 8).to_le_bytes();
            }
        } else if down {
            let bias = 1 + y as u16 % 2;
            out.iter_mut().zip(blended).for_each(|(out, sum)| *out = ((sum + bias) >> 2) as u8);
        } else if component.sampling[0] == frame.max_sampling[0] {
            out[..near.len()].copy_from_slice(near);
        } else {
            for (x, out) in columns.clone().zip(out) {
                *out = near[x * component.sampling[0] / frame.max_sampling[0] - source.start];
            }
        }
    }
}
