//! Flipping, cropping and padding, which only move pixels.

use crate::op::Padding;
use crate::pixels::image::Image;

#[inline(always)]
pub(crate) fn flip_horizontal(image: &mut Image) {
    let width = image.width;
    for plane in image.planes_mut() {
        for row in plane.chunks_exact_mut(width) {
            row.reverse();
        }
    }
}

#[inline(always)]
pub(crate) fn flip_vertical(image: &mut Image) {
    let width = image.width;
    for plane in image.planes_mut() {
        let mut rows = plane.chunks_exact_mut(width);
        while let (Some(upper), Some(lower)) = (rows.next(), rows.next_back()) {
            upper.swap_with_slice(lower);
        }
    }
}

/// Which of `len` pixels stands at `at`, which may be outside them. A constant counts as an edge.
#[inline(always)]
pub(crate) fn source_index(at: isize, len: usize, padding: Padding) -> usize {
    let last = len as isize - 1;
    let fold = |period: isize, mirror: isize| {
        let at = at.rem_euclid(period.max(1));
        if at > last { mirror - at } else { at }
    };
    (match padding {
        _ if (0..=last).contains(&at) => at,
        Padding::Constant(_) | Padding::Edge => at.clamp(0, last),
        Padding::Reflect => fold(2 * last, 2 * last),
        Padding::Symmetric => fold(2 * last + 2, 2 * last + 1),
    }) as usize
}

/// Fills `to`, which has its size already, from the rectangle of `from` that starts at `origin`.
pub(crate) fn crop(from: &Image, origin: (i32, i32), padding: Padding, to: &mut Image) {
    let (left, top, width) = (origin.0 as isize, origin.1 as isize, to.width);
    let column = |source: isize| (source - left).clamp(0, width as isize) as usize;
    let inside = column(0)..column(from.width as isize);
    for (channel, plane) in to.planes_mut().enumerate() {
        for (y, out) in (top..).zip(plane.chunks_exact_mut(width)) {
            let row = source_index(y, from.height, padding);
            let source = &from.plane(channel)[row * from.width..][..from.width];
            if let Padding::Constant(colour) = padding {
                out.fill(colour[channel]);
                if row as isize != y {
                    continue;
                }
            } else {
                for x in (0..inside.start).chain(inside.end..width) {
                    out[x] = source[source_index(left + x as isize, from.width, padding)];
                }
            }
            if !inside.is_empty() {
                let first = (left + inside.start as isize) as usize;
                out[inside.clone()].copy_from_slice(&source[first..][..inside.len()]);
            }
        }
    }
}
