//! What a recipe drew for one image.

use crate::op::{Convention, Op};
use crate::output::Erase;

/// A width and a height.
pub(crate) type Size = (u32, u32);

/// The operations that [`Recipe::draw`](crate::steps::Recipe::draw) chose for one image.
///
/// Use one again for the next image, and it allocates nothing. Every geometric operation in it
/// is an exact affine map, so anything else that lies on the image can follow the same list.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Draw {
    ops: Vec<Op>,
    erases: Vec<Erase>,
    size: Size,
    convention: Convention,
    /// A stack of the indices that the enclosing random orders and choices have yet to take.
    pub(crate) untaken: Vec<usize>,
}

impl Draw {
    /// What to give [`Augmenter::apply`](crate::Augmenter::apply).
    pub fn ops(&self) -> &[Op] {
        &self.ops
    }

    /// What to give [`Augmenter::write`](crate::Augmenter::write).
    pub fn erases(&self) -> &[Erase] {
        &self.erases
    }

    /// The image's width and height after the operations.
    pub fn size(&self) -> (u32, u32) {
        self.size
    }

    pub(crate) fn restart(&mut self, size: Size) {
        self.ops.clear();
        self.erases.clear();
        self.untaken.clear();
        (self.size, self.convention) = (size, Convention::default());
    }

    pub(crate) fn convention(&self) -> Convention {
        self.convention
    }

    pub(crate) fn push(&mut self, op: Op) {
        match op {
            Op::Follow(convention) if convention == self.convention => return,
            Op::Follow(convention) => self.convention = convention,
            _ => self.size = size_set_by(&op).unwrap_or(self.size),
        }
        self.ops.push(op);
    }

    pub(crate) fn erase(&mut self, erase: Erase) {
        self.erases.push(erase);
    }

    /// The middle of the image, which Pillow and torchvision turn it about.
    pub(crate) fn center(&self) -> (f64, f64) {
        (f64::from(self.size.0) / 2.0, f64::from(self.size.1) / 2.0)
    }
}

pub(crate) fn size_set_by(op: &Op) -> Option<Size> {
    match *op {
        Op::Crop { size, .. } | Op::Resize { size, .. } => Some(size),
        Op::Warp { size, .. } => size,
        _ => None,
    }
}

/// Python's `round`, which takes halves to the even neighbour.
pub(crate) fn round(value: f64) -> u32 {
    value.round_ties_even() as u32
}
