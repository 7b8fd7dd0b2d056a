//! What a recipe drew for one image.

use crate::op::{Convention, Op};
use crate::output::Erase;

/// A width and a height.
pub(crate) type Size = (u32, u32);

/// A box's left, top, right and bottom.
pub(crate) type Edges = [f64; 4];

/// Which boxes a step keeps, in the pixels of the image at that step.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum BoxRule {
    AtLeast { side: f32, area: f32 },
    CentreIn(Edges),
}

impl BoxRule {
    pub fn keeps(&self, [x1, y1, x2, y2]: Edges) -> bool {
        match *self {
            Self::AtLeast { side, area } => {
                // In single precision, so that rounding errors do not drop a box of just that size.
                let (width, height) = ((x2 - x1) as f32, (y2 - y1) as f32);
                width.min(height) >= side && width * height >= area
            }
            Self::CentreIn([left, top, right, bottom]) => {
                let (x, y) = ((x1 + x2) / 2.0, (y1 + y2) / 2.0);
                left < x && x < right && top < y && y < bottom
            }
        }
    }
}

/// The operations that [`Recipe::draw`](crate::steps::Recipe::draw) chose for one image.
///
/// Use one again for the next image, and it allocates nothing. Every geometric operation in it
/// is an exact affine map, so a [`Geometry`](crate::Geometry) can take annotations through them.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Draw {
    ops: Vec<Op>,
    erases: Vec<Erase>,
    /// Each rule, with the number of operations that come before it.
    box_rules: Vec<(usize, BoxRule)>,
    /// The source's boxes, for the steps that choose a crop by them.
    pub(crate) boxes: Vec<[f32; 4]>,
    source_size: Size,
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

    /// Whether an operation that mixes or changes colours comes before one that makes the image
    /// gray. Otherwise an output of one channel can start from the image's luma.
    pub fn needs_colour(&self) -> bool {
        let before = self.ops.iter().position(|op| *op == Op::Grayscale).unwrap_or(0);
        self.ops[..before].iter().any(|op| !op.moves_pixels() && !matches!(op, Op::Follow(_)))
    }

    pub(crate) fn source_size(&self) -> Size {
        self.source_size
    }

    pub(crate) fn box_rules(&self) -> &[(usize, BoxRule)] {
        &self.box_rules
    }

    pub(crate) fn filter_boxes(&mut self, rule: BoxRule) {
        self.box_rules.push((self.ops.len(), rule));
    }

    pub(crate) fn restart(&mut self, size: Size) {
        self.ops.clear();
        self.erases.clear();
        self.untaken.clear();
        self.box_rules.clear();
        self.boxes.clear();
        (self.source_size, self.size, self.convention) = (size, size, Convention::default());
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
