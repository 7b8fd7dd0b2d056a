//! Boxes, keypoints and masks, as one view of a batch shows them.

use std::fmt;

use pcr_format::{List, Value};

use super::buffer::Buffer;
use super::info::Mapped;
use crate::options::Role;

/// One [annotated](crate::Builder::annotations) field, for each sample, in the output's pixels.
#[derive(Debug)]
#[non_exhaustive]
pub enum Annotation {
    /// The boxes that are left after clipping.
    Boxes(Vec<Boxes>),
    /// The values of those boxes: a list of numbers, rows of them, or a JSON array.
    PerBox(Vec<Value>),
    /// A row of points for each of those boxes. A point is x, y and a visibility.
    Keypoints(Vec<List<[f32; 3]>>),
    /// A class number for each pixel.
    Mask(Masks),
}

/// The boxes of one sample that a view shows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Boxes {
    /// Each box's left, top, right and bottom.
    pub edges: Vec<[f32; 4]>,
    /// Each box's position among those that were packed.
    pub indices: Vec<usize>,
}

/// A contiguous, page-aligned array of masks.
pub struct Masks {
    pub(crate) buffer: Buffer,
    pub(crate) count: usize,
    /// Width and height.
    pub(crate) size: (u32, u32),
}

impl Annotation {
    /// An annotation of no samples yet. A mask takes the next of `masks`, which is complete.
    pub(crate) fn new(role: Role, masks: &mut impl Iterator<Item = Masks>) -> Self {
        match role {
            Role::Boxes => Self::Boxes(Vec::new()),
            Role::PerBox => Self::PerBox(Vec::new()),
            Role::Keypoints => Self::Keypoints(Vec::new()),
            Role::Mask => Self::Mask(masks.next().expect("each mask has a buffer")),
        }
    }

    pub(super) fn push(&mut self, sample: Mapped) {
        match (self, sample) {
            (Self::Boxes(all), Mapped::Boxes(boxes)) => all.push(boxes),
            (Self::PerBox(all), Mapped::PerBox(values)) => all.push(values),
            (Self::Keypoints(all), Mapped::Keypoints(points)) => all.push(points),
            (Self::Mask(_), Mapped::Mask) => {}
            _ => unreachable!("all samples have the same roles"),
        }
    }
}

impl Masks {
    /// N×H×W.
    pub fn shape(&self) -> [usize; 3] {
        [self.count, self.size.1 as usize, self.size.0 as usize]
    }

    /// The class numbers.
    pub fn values(&self) -> &[i64] {
        &bytemuck::cast_slice(self.buffer.bytes())[..self.shape().iter().product()]
    }

    /// The same, for changes in place. Their address stays the same when `self` moves.
    pub fn values_mut(&mut self) -> &mut [i64] {
        let len = self.shape().iter().product();
        &mut bytemuck::cast_slice_mut(self.buffer.bytes_mut())[..len]
    }
}

impl fmt::Debug for Masks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Masks({:?})", self.shape())
    }
}
