//! Splitting one view's operations between the JPEG decoder and the augmenter.
//!
//! The decoder crops, resizes and flips as it decodes, and skips what lies outside the crop. So
//! it takes as many of the first operations as it can, and the augmenter runs the rest.

use pcr_augment::steps::{Compose, Recipe};
use pcr_augment::{Affine, Draw, Erase, Geometry, Op};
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
    needs_boxes: bool,
}

/// What was drawn for one view of one sample.
#[derive(Default)]
pub(crate) struct ViewPlan {
    draw: Draw,
    /// How many of the operations the decoder does.
    decoded: usize,
    /// What the augmenter still does for those: it pads, and takes up their convention.
    owed: Vec<Op>,
    is_luma: bool,
}

/// What a view is drawn for.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    /// The oriented image's width and height.
    pub size: (u32, u32),
    pub boxes: &'a [[f32; 4]],
    /// The map from the boxes' coordinates to that image.
    pub to_image: Affine,
    /// Whether the output has one channel.
    pub is_gray: bool,
}

impl ViewRecipe {
    pub fn new(compose: &Compose, size: (u32, u32)) -> Result<Self> {
        let recipe = compose.build()?;
        let built = Self { needs_boxes: recipe.needs_boxes(), recipe, size };
        compose.output_size(None).map_or(Ok(()), |size| built.check_size(size))?;
        Ok(built)
    }

    /// The output's width and height.
    pub fn size(&self) -> (u32, u32) {
        self.size
    }

    pub fn needs_boxes(&self) -> bool {
        self.needs_boxes
    }

    /// Draws the view into `plan`.
    pub fn draw(
        &self,
        subject: Subject<'_>,
        key: u64,
        plan: &mut ViewPlan,
    ) -> Result<(View, Crop)> {
        let Subject { size, boxes, to_image, is_gray } = subject;
        let boxes = if self.needs_boxes { boxes } else { &[] };
        self.recipe.draw_with_boxes(size, key, boxes.iter().copied(), to_image, &mut plan.draw)?;
        self.check_size(plan.draw.size())?;
        plan.is_luma = is_gray && !plan.draw.needs_colour();
        let (mut decoding, ops, mut follow) = (Decoding::new(size), plan.draw.ops(), None);
        let mut takes = |at: &usize| match ops[*at..] {
            [Op::Grayscale, ..] => plan.is_luma,
            [op @ Op::Follow(_), Op::Grayscale, ..] if plan.is_luma => {
                follow = Some(op);
                true
            }
            _ => decoding.take(&ops[*at]),
        };
        plan.decoded = (0..ops.len()).take_while(&mut takes).count();
        plan.owed.clear();
        plan.owed.extend(decoding.padding().into_iter().chain(follow));
        let view = decoding.view().luma(plan.is_luma);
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
        [&self.owed, &self.draw.ops()[self.decoded..]]
    }

    /// Whether the view starts from the image's luma.
    pub fn is_luma(&self) -> bool {
        self.is_luma
    }

    /// `to_image` takes the annotations' coordinates to the oriented image.
    pub fn geometry(&self, to_image: Affine) -> Geometry<'_> {
        Geometry::new(&self.draw, to_image)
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
