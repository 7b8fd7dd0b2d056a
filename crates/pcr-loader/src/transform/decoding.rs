//! Folding a view's first crops, pads, flips and resize into one window for the decoder.

use std::ops::Range;

use pcr_augment::{Interpolation, Op, Padding};
use pcr_jpeg::{Filter, Rect, View};

/// The operations that the decoder has taken so far.
pub(super) struct Decoding {
    crop: Rect,
    /// The crop's new size, and the part of the resized crop that is kept.
    resized: Option<((u32, u32), Rect)>,
    filter: Filter,
    flip: bool,
    canvas: Option<Canvas>,
}

/// A larger rectangle of one colour around the decoder's result.
#[derive(Clone, Copy)]
struct Canvas {
    /// Its left and top edges, counted from those of the result, and so 0 or less.
    origin: (i32, i32),
    size: (u32, u32),
    fill: [u8; 3],
}

impl Decoding {
    pub fn new(source: (u32, u32)) -> Self {
        let (resized, filter, flip, canvas) = Default::default();
        Self { crop: whole(source), resized, filter, flip, canvas }
    }

    /// Takes on the next operation, if the decoder can do it.
    pub fn take(&mut self, op: &Op) -> bool {
        match *op {
            Op::FlipHorizontal => {
                let width = self.size_and_window().1.width;
                if let Some(Canvas { origin, size, .. }) = &mut self.canvas {
                    origin.0 = (i64::from(width) - i64::from(origin.0) - i64::from(size.0)) as i32;
                }
                self.flip = !self.flip;
            }
            Op::Crop { origin, size, padding } => {
                return self.crop(origin, size, padding).is_some();
            }
            Op::Resize { size, interpolation }
                if self.resized.is_none() && self.canvas.is_none() =>
            {
                self.filter = match interpolation {
                    Interpolation::Bilinear => Filter::Bilinear,
                    Interpolation::Bicubic => Filter::Bicubic,
                    _ => return false,
                };
                self.resized = Some((size, whole(size)));
            }
            _ => return false,
        }
        true
    }

    /// Narrows the window to what the crop shows. It changes nothing, and gives `None`, if the crop
    /// shows no pixel of the image, or if its padding is not the one colour used so far.
    fn crop(&mut self, origin: (i32, i32), size: (u32, u32), padding: Padding) -> Option<()> {
        let kept = self.resized.as_mut().map_or(&mut self.crop, |(_, window)| window);
        let (corner, outer) =
            self.canvas.map_or(((0, 0), (kept.width, kept.height)), |c| (c.origin, c.size));
        let fits = |start, len: u32, outer| overlap(start, len, outer).len() == len as usize;
        let fill = self.canvas.map(|canvas| canvas.fill);
        let fill = match padding {
            _ if fits(origin.0, size.0, outer.0) && fits(origin.1, size.1, outer.1) => fill,
            Padding::Constant(new) if fill.is_none_or(|old| old == new) => Some(new),
            _ => return None,
        };
        let (left, top) = (corner.0.checked_add(origin.0)?, corner.1.checked_add(origin.1)?);
        let (across, down) = (overlap(left, size.0, kept.width), overlap(top, size.1, kept.height));
        if across.is_empty() || down.is_empty() {
            return None;
        }
        // The decoder flips last, so a crop of a flipped image counts from the right.
        let x = kept.x + if self.flip { kept.width - across.end } else { across.start };
        let (width, height) = (across.len() as u32, down.len() as u32);
        *kept = Rect { x, y: kept.y + down.start, width, height };
        let canvas = |fill| Canvas { origin: (left.min(0), top.min(0)), size, fill };
        self.canvas = fill.filter(|_| (width, height) != size).map(canvas);
        Some(())
    }

    fn size_and_window(&self) -> ((u32, u32), Rect) {
        let size = (self.crop.width, self.crop.height);
        self.resized.unwrap_or((size, whole(size)))
    }

    pub fn view(&self) -> View {
        let (size, window) = self.size_and_window();
        View::new(self.crop, size).window(window).flip(self.flip).filter(self.filter)
    }

    /// The operation that pads the decoder's result, if it needs one.
    pub fn padding(&self) -> Option<Op> {
        let Canvas { origin, size, fill } = self.canvas?;
        Some(Op::Crop { origin, size, padding: Padding::Constant(fill) })
    }

    /// The source pixels under the window.
    pub fn region(&self) -> Rect {
        let (size, window) = self.size_and_window();
        let (x, width) = map_back(window.x, window.width, size.0, self.crop.width);
        let (y, height) = map_back(window.y, window.height, size.1, self.crop.height);
        Rect { x: self.crop.x + x, y: self.crop.y + y, width, height }
    }
}

fn whole((width, height): (u32, u32)) -> Rect {
    Rect { x: 0, y: 0, width, height }
}

/// The part of a span that lies in `0..outer`.
fn overlap(start: i32, len: u32, outer: u32) -> Range<u32> {
    let inside = |at: i64| at.clamp(0, outer.into()) as u32;
    inside(start.into())..inside(i64::from(start) + i64::from(len))
}

/// The start and length of the source pixels under a span of resized ones.
fn map_back(start: u32, len: u32, resized: u32, source: u32) -> (u32, u32) {
    let first = u64::from(start) * u64::from(source) / u64::from(resized);
    let end = (u64::from(start + len) * u64::from(source)).div_ceil(resized.into());
    (first as u32, (end - first) as u32)
}

#[cfg(test)]
mod tests {
    use pcr_augment::{Augmenter, Dtype, Output};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const SIZE: (u32, u32) = (7, 5);

    fn run(ops: &[Op]) -> ((u32, u32), Vec<u8>) {
        let mut augmenter = Augmenter::default();
        augmenter.input(SIZE).unwrap().iter_mut().zip(10..).for_each(|(pixel, n)| *pixel = n);
        augmenter.apply(ops).unwrap();
        let (width, height) = augmenter.size();
        let mut out = vec![0; 3 * (width * height) as usize];
        augmenter.write(&Output::new(Dtype::Uint8), &[], &mut out).unwrap();
        ((width, height), out)
    }

    fn op() -> impl Strategy<Value = Op> {
        let padding = (0..5u8).prop_map(|n| match n {
            0 => Padding::Edge,
            n => Padding::Constant([n.min(2); 3]),
        });
        let crop = ((-4..4, -4..4), (1..12u32, 1..12u32), padding)
            .prop_map(|(origin, size, padding)| Op::Crop { origin, size, padding });
        prop_oneof![1 => Just(Op::FlipHorizontal), 2 => crop]
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default()
        })]

        #[test]
        fn folded_crops_and_flips_give_the_same_pixels(ops in prop::collection::vec(op(), 1..6)) {
            let mut decoding = Decoding::new(SIZE);
            let taken = ops.iter().take_while(|op| decoding.take(op)).count();
            let Rect { x, y, width, height } = decoding.region();
            let (origin, size) = ((x as i32, y as i32), (width, height));
            let mut folded = vec![Op::Crop { origin, size, padding: Padding::Edge }];
            folded.extend(decoding.flip.then_some(Op::FlipHorizontal));
            folded.extend(decoding.padding().iter().chain(&ops[taken..]));
            prop_assert_eq!(run(&folded), run(&ops));
        }
    }
}
