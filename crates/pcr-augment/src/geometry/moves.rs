//! The operations that move pixels, each as a map between two images.

use crate::affine::Affine;
use crate::draw::{Draw, Size, size_set_by};
use crate::op::{Op, Padding};

/// Settles a point that a resize puts exactly between two pixels on the later one, as Pillow and
/// torch do. It is far above rounding errors, and far below any real distance.
const TIE_BREAK: f64 = 1e-9;

/// One geometric operation of a draw.
#[derive(Debug, Clone, Copy)]
pub(super) struct Move {
    /// Its position among all the draw's operations.
    pub index: usize,
    pub op: Op,
    /// The image's size before it, and after.
    pub from: Size,
    pub to: Size,
}

pub(super) fn moves(draw: &Draw) -> impl Iterator<Item = Move> {
    let ops = draw.ops().iter().enumerate().filter(|(_, op)| op.moves_pixels());
    ops.scan(draw.source_size(), |size, (index, &op)| {
        let from = *size;
        *size = size_set_by(&op).unwrap_or(from);
        Some(Move { index, op, from, to: *size })
    })
}

impl Move {
    /// From the image before to the image after.
    pub fn forward(&self) -> Affine {
        match self.op {
            Op::Resize { .. } => stretch(self.from, self.to),
            // A warp that cannot be undone shows a single line of the image, and no object.
            _ => self.backward().inverse().unwrap_or(Affine([0.0, 0.0, -1.0, 0.0, 0.0, -1.0])),
        }
    }

    /// From the image after to the image before.
    pub fn backward(&self) -> Affine {
        let (width, height) = (f64::from(self.from.0), f64::from(self.from.1));
        match self.op {
            Op::FlipHorizontal => Affine([-1.0, 0.0, width, 0.0, 1.0, 0.0]),
            Op::FlipVertical => Affine([1.0, 0.0, 0.0, 0.0, -1.0, height]),
            Op::Crop { origin: (x, y), .. } => shift(x.into(), y.into()),
            Op::Resize { .. } => stretch(self.to, self.from).then(shift(TIE_BREAK, TIE_BREAK)),
            Op::Warp { map, .. } => map,
            _ => Affine::IDENTITY,
        }
    }

    /// The padding that it adds, if that repeats the image's own pixels.
    pub fn repeating_padding(&self) -> Option<Padding> {
        match self.op {
            Op::Crop { padding: Padding::Constant(_), .. } => None,
            Op::Crop { origin: (x, y), size, padding } => {
                let pads = |start: i32, len: u32, side: u32| {
                    start < 0 || i64::from(start) + i64::from(len) > side.into()
                };
                (pads(x, size.0, self.from.0) || pads(y, size.1, self.from.1)).then_some(padding)
            }
            _ => None,
        }
    }
}

fn shift(x: f64, y: f64) -> Affine {
    Affine([1.0, 0.0, x, 0.0, 1.0, y])
}

fn stretch(from: Size, to: Size) -> Affine {
    Affine::scale(f64::from(to.0) / f64::from(from.0), f64::from(to.1) / f64::from(from.1))
}
