//! Splitting one view's operations between the JPEG decoder and the augmenter.
//!
//! The decoder crops, resizes and flips as it decodes, and skips what lies outside the crop. So
//! it takes as many of the first operations as it can, and the augmenter runs the rest.

use pcr_augment::steps::{Compose, Recipe};
use pcr_augment::{Draw, Erase, Op};
use pcr_jpeg::{Rect, View};

use super::decoding::Decoding;
use crate::error::{Error, Result};

/// The most pixels that a thread holds between two steps. It is the largest output's.
const MAX_PIXELS: u64 = 1 << 28;

/// The part of a sample that an output shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Crop {
    /// The box in the oriented image. For a centre crop it is rounded outwards to whole pixels.
    ///
    /// It follows a transform's first crops and resize, and leaves out their padding. Warps, and
    /// any crops that come after other steps, act on what is inside it.
    pub region: Rect,
    /// Whether the output is mirrored left to right.
    pub flipped: bool,
}

/// A transform that has been checked.
#[derive(Clone)]
pub(crate) struct ViewRecipe {
    recipe: Recipe,
    size: (u32, u32),
}

/// What was drawn for one view of one sample.
#[derive(Default)]
pub(crate) struct ViewPlan {
    draw: Draw,
    /// How many of the operations the decoder does.
    decoded: usize,
    /// What puts the padding of those operations around the decoder's result.
    padding: Option<Op>,
}

impl ViewRecipe {
    pub fn new(compose: &Compose, size: (u32, u32)) -> Result<Self> {
        let built = Self { recipe: compose.build()?, size };
        compose.output_size(None).map_or(Ok(()), |size| built.check_size(size))?;
        Ok(built)
    }

    /// The output's width and height.
    pub fn size(&self) -> (u32, u32) {
        self.size
    }

    /// Draws the view of an oriented image of this width and height into `plan`.
    pub fn draw(&self, source: (u32, u32), key: u64, plan: &mut ViewPlan) -> Result<(View, Crop)> {
        self.recipe.draw(source, key, &mut plan.draw)?;
        self.check_size(plan.draw.size())?;
        let mut decoding = Decoding::new(source);
        let ops = plan.draw.ops();
        plan.decoded = ops.iter().take_while(|op| decoding.take(op)).count();
        plan.padding = decoding.padding();
        let view = decoding.view();
        if plan.decoded < ops.len() {
            check_pixels(view.output_size())?;
        }
        let flips = ops.iter().filter(|&op| *op == Op::FlipHorizontal).count();
        Ok((view, Crop { region: decoding.region(), flipped: flips % 2 == 1 }))
    }

    fn check_size(&self, (width, height): (u32, u32)) -> Result<()> {
        if (width, height) == self.size {
            return Ok(());
        }
        let ((across, down), remedy) = (self.size, "add a resize or a crop to that size");
        let problem = format!("its steps give {width}×{height}, not {across}×{down}; {remedy}");
        Err(Error::option("transform", problem))
    }
}

impl ViewPlan {
    /// Whether the decoder's result is the output.
    pub fn is_only_decoded(&self) -> bool {
        self.ops_left().iter().all(|ops| ops.is_empty()) && self.erases().is_empty()
    }

    /// All the operations, for an image that the JPEG decoder does not see.
    pub fn ops(&self) -> &[Op] {
        self.draw.ops()
    }

    /// The operations that are left after decoding, in two parts.
    pub fn ops_left(&self) -> [&[Op]; 2] {
        [self.padding.as_slice(), &self.draw.ops()[self.decoded..]]
    }

    pub fn erases(&self) -> &[Erase] {
        self.draw.erases()
    }
}

fn check_pixels((width, height): (u32, u32)) -> Result<()> {
    let max_side = u32::from(u16::MAX);
    if u64::from(width) * u64::from(height) <= MAX_PIXELS && width.max(height) <= max_side {
        return Ok(());
    }
    let problem = format!("{width}×{height} is too large for its steps; crop before them");
    Err(Error::option("transform", problem))
}
