//! Masks through a draw, in one pass.
//!
//! The centre of each output pixel is followed back through all the operations, and takes the
//! value that it lands on. No mask is made in between, so errors do not add up.

use std::ops::Range;

use crate::affine::Affine;
use crate::check::{self, require};
use crate::draw::Size;
use crate::error::Result;
use crate::geometry::Geometry;
use crate::geometry::boxes::{map_and_clip, whole};
use crate::op::Padding;
use crate::pixels::crop::source_index;
use crate::pixels::warp::line;

/// An offset that is past the end of every mask, and so reads as the ignore value.
const OUTSIDE: usize = usize::MAX;

/// One move backwards: the map to an earlier image, that image's size, and what lies around it.
#[derive(Clone, Copy)]
struct Hop {
    map: Affine,
    size: Size,
    padding: Option<Padding>,
}

/// The hops from the output to the mask.
struct Path(Vec<Hop>);

impl Geometry<'_> {
    /// Writes the mask that fits the output to `out`, which has one value for each of its pixels.
    ///
    /// `mask` has rows of one value for each pixel of `size`, in the annotations' coordinates. It
    /// may end after [`Self::mask_rows`]. Wherever the image is filled with a colour, `out` gets
    /// `ignore`; padding that repeats the image repeats the mask too.
    pub fn map_mask<T: Copy + Into<O>, O: Copy>(
        &self,
        mask: &[T],
        size: (u32, u32),
        ignore: O,
        out: &mut [O],
    ) -> Result<()> {
        let (stride, _) = check::size("mask", size)?;
        let (width, height) = check::size("image size", self.draw.size())?;
        require(out.len() == width * height, "output", || {
            format!("{} values are not a {width}x{height} mask", out.len())
        })?;
        require(mask.len() >= self.mask_rows(size).end * stride, "mask", || {
            format!("{} values are too few for {}x{}", mask.len(), size.0, size.1)
        })?;
        let path = self.path(size);
        if let Some([columns, rows]) = path.offsets([width, height], stride) {
            by_offsets(mask, &columns, &rows, ignore, out);
        } else if let Some(maps) = path.composed() {
            by_lines(mask, &maps, width, ignore, out);
        } else {
            path.by_pixels(mask, [width, stride], ignore, out);
        }
        Ok(())
    }

    /// The rows of a mask of this width and height that [`Self::map_mask`] may read.
    pub fn mask_rows(&self, size: (u32, u32)) -> Range<usize> {
        let back = |edges, hop: &Hop| match hop.padding {
            Some(_) => Some(whole(hop.size)),
            None => map_and_clip(edges, hop.map, hop.size),
        };
        // A singular warp leaves no area, though it reads a line of the mask.
        let edges = self.path(size).0.iter().try_fold(whole(self.draw.size()), back);
        let [_, top, _, bottom] = edges.unwrap_or(whole(size));
        top as usize..(bottom as usize + 1).min(size.1 as usize)
    }

    fn path(&self, size: Size) -> Path {
        let map = self.to_image.inverse().unwrap_or(Affine([f64::NAN; 6]));
        let mut hops = vec![Hop { map, size, padding: None }];
        hops.extend(self.moves().map(|step| Hop {
            map: step.backward(),
            size: step.from,
            padding: step.repeating_padding(),
        }));
        hops.reverse();
        Path(hops)
    }
}

impl Hop {
    /// Brings a coordinate along one axis into the image, unless it lies in a fill.
    fn settle(&self, axis: usize, at: f64) -> Option<f64> {
        let side = [self.size.0, self.size.1][axis];
        if (0.0..side.into()).contains(&at) {
            return Some(at);
        }
        Some(source_index(at.floor() as isize, side as usize, self.padding?) as f64 + 0.5)
    }
}

impl Path {
    /// Where each column and each row of the output adds to the offset in the mask, if no hop
    /// rotates or shears, other than by quarter turns.
    fn offsets(&self, sides: [usize; 2], stride: usize) -> Option<[Vec<usize>; 2]> {
        let keeps_axes = |hop: &Hop| {
            let [a, b, _, d, e, _] = hop.map.0;
            (b, d) == (0.0, 0.0) || (a, e) == (0.0, 0.0)
        };
        let offset = |mut axis: usize, pixel: usize| {
            let mut at = pixel as f64 + 0.5;
            for hop in &self.0 {
                let to = if hop.map.0[1] == 0.0 && hop.map.0[3] == 0.0 { axis } else { 1 - axis };
                at = hop.settle(to, hop.map.0[3 * to + axis] * at + hop.map.0[3 * to + 2])?;
                axis = to;
            }
            Some(at as usize * [1, stride][axis])
        };
        let along = |axis| (0..sides[axis]).map(|i| offset(axis, i).unwrap_or(OUTSIDE)).collect();
        self.0.iter().all(keeps_axes).then(|| [0, 1].map(along))
    }

    /// The map from the output to each earlier image, and its size. There are none if padding
    /// repeats the image, or if positions would not fit in fixed point.
    fn composed(&self) -> Option<Vec<(Affine, Size)>> {
        let mut map = Affine::IDENTITY;
        let compose = |hop: &Hop| {
            map = map.then(hop.map);
            (hop.padding.is_none() && check::map(&map).is_ok()).then_some((map, hop.size))
        };
        self.0.iter().map(compose).collect()
    }

    /// The plain way, which takes any path.
    fn by_pixels<T: Copy + Into<O>, O: Copy>(
        &self,
        mask: &[T],
        [width, stride]: [usize; 2],
        ignore: O,
        out: &mut [O],
    ) {
        for (i, out) in out.iter_mut().enumerate() {
            let centre = ((i % width) as f64 + 0.5, (i / width) as f64 + 0.5);
            let source = self.0.iter().try_fold(centre, |point, hop| {
                let (x, y) = hop.map.apply(point);
                hop.settle(0, x).zip(hop.settle(1, y))
            });
            let offset = source.map_or(OUTSIDE, |(x, y)| y as usize * stride + x as usize);
            *out = read(mask, offset, ignore);
        }
    }
}

#[inline(always)]
fn read<T: Copy + Into<O>, O>(mask: &[T], offset: usize, ignore: O) -> O {
    match mask.get(offset) {
        Some(&value) => value.into(),
        None => ignore,
    }
}

fn by_offsets<T: Copy + Into<O>, O: Copy>(
    mask: &[T],
    columns: &[usize],
    rows: &[usize],
    ignore: O,
    out: &mut [O],
) {
    let width = columns.len();
    for (y, &row) in rows.iter().enumerate() {
        if y > 0 && row == rows[y - 1] {
            out.copy_within((y - 1) * width..y * width, y * width);
        } else if let Some(row) = mask.get(row..) {
            for (out, &column) in out[y * width..].iter_mut().zip(columns) {
                *out = read(row, column, ignore);
            }
        } else {
            out[y * width..][..width].fill(ignore);
        }
    }
}

/// Each row of the output is a line through every earlier image. The part that lies inside them
/// all is sampled.
fn by_lines<T: Copy + Into<O>, O: Copy>(
    mask: &[T],
    maps: &[(Affine, Size)],
    width: usize,
    ignore: O,
    out: &mut [O],
) {
    let Some(&(to_mask, (stride, _))) = maps.last() else { return };
    for (y, out) in out.chunks_exact_mut(width).enumerate() {
        let span = maps.iter().fold(0..width, |span, (map, size)| {
            let size = (size.0 as usize, size.1 as usize);
            let inside = line::inside(line::exact(map, y), size, 0, width);
            span.start.max(inside.start)..span.end.min(inside.end)
        });
        out.fill(ignore);
        let [across, down] = line::exact(&to_mask, y);
        for x in span {
            let (column, row) = ((across.at(x) >> 32) as usize, (down.at(x) >> 32) as usize);
            out[x] = read(mask, row * stride as usize + column, ignore);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::draw::Draw;
    use crate::steps::{Compose, Pad, RandomAffine, RandomCrop, RandomResizedCrop, Step};
    use crate::{Op, steps};

    #[test]
    fn the_fast_ways_equal_the_plain_one() {
        let any = Step::choice([
            Step::from(RandomResizedCrop::new((37, 29))),
            RandomCrop::new((41, 23)).pad_if_needed(true).into(),
            Pad::new([3, 50, 9, 0]).padding_mode(Padding::Reflect).into(),
            RandomAffine::new(-40.0..=40.0).scale(0.5..=2.0).into(),
            steps::Letterbox::new((50, 31)).into(),
            Op::FlipHorizontal.into(),
            Op::FlipVertical.into(),
        ]);
        let recipe = Compose::from_iter(vec![any; 3]).build().unwrap();
        let (mask, mut draw) = ((0..61 * 47).collect::<Vec<u16>>(), Draw::default());
        let turned_and_shrunk = Affine([0.0, -31.0 / 47.0, 31.0, 41.0 / 61.0, 0.0, 0.0]);
        for key in 0..400 {
            let (size, to_image) =
                [((61, 47), Affine::IDENTITY), ((31, 41), turned_and_shrunk)][key % 2];
            recipe.draw(size, key as u64, &mut draw).unwrap();
            let (geometry, (width, height)) = (Geometry::new(&draw, to_image), draw.size());
            let [mut fast, mut plain] = [0, 1].map(|_| vec![0i64; (width * height) as usize]);
            let needed = &mask[..61 * geometry.mask_rows((61, 47)).end];
            geometry.map_mask(needed, (61, 47), -1, &mut fast).unwrap();
            geometry.path((61, 47)).by_pixels(&mask, [width as usize, 61], -1, &mut plain);
            // A warp leaves the middle in place, and rounding decides if that is on an edge.
            let differing = fast.iter().zip(&plain).filter(|(a, b)| a != b).count();
            let warps = draw.ops().iter().any(|op| matches!(op, Op::Warp { .. }));
            assert!(differing <= usize::from(warps), "{differing} in {draw:?}");
        }
    }
}
