//! Flipping, cropping and padding, which only move pixels.

use std::ops::Range;

use crate::draw::Size;
use crate::op::{Op, Padding};
use crate::pixels::image::Image;

/// The columns and rows of a rectangle inside an image.
pub(crate) type Window = [Range<usize>; 2];

/// If `ops` start with a crop, takes it off them and splits it in two: the part of an image of
/// `size` that it reads, and the crop that pads that part. Otherwise it gives the whole image.
pub(crate) fn take_window(ops: &mut &[Op], size: Size) -> (Window, Option<Op>) {
    let whole = ([0..size.0 as usize, 0..size.1 as usize], None);
    let [Op::Crop { origin, size: kept, padding }, ref rest @ ..] = **ops else { return whole };
    let span = |start: i32, len: u32, side: u32| {
        let clip = |at: i64| at.clamp(0, side.into()) as usize;
        clip(start.into())..clip(i64::from(start) + i64::from(len))
    };
    let window = [span(origin.0, kept.0, size.0), span(origin.1, kept.1, size.1)];
    let pads = (window[0].len(), window[1].len()) != (kept.0 as usize, kept.1 as usize);
    // A reflection may read pixels that lie outside the crop.
    if window.iter().any(Range::is_empty) || pads && !matches!(padding, Padding::Constant(_)) {
        return whole;
    }
    *ops = rest;
    let origin = (origin.0.min(0), origin.1.min(0));
    (window, pads.then_some(Op::Crop { origin, size: kept, padding }))
}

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
                if row as isize != y {
                    out.fill(colour[channel]);
                    continue;
                }
                out[..inside.start].fill(colour[channel]);
                out[inside.end..].fill(colour[channel]);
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
