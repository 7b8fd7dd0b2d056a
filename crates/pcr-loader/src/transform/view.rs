//! Splitting one view's operations between the JPEG decoder and the augmenter.
//!
//! The decoder crops, resizes and flips as it decodes, and skips what lies outside the crop. So
//! it takes as many of the first operations as it can, and the augmenter runs the rest.

use pcr_augment::steps::{Compose, Recipe};
use pcr_augment::{Draw, Erase, Interpolation, Op};
use pcr_jpeg::{Filter, Rect, View};

use crate::error::{Error, Result};

/// The most pixels that a thread holds between two steps. It is the largest output's.
const MAX_PIXELS: u64 = 1 << 28;

/// The part of a sample that an output shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Crop {
    /// The box in the oriented image. For a centre crop it is rounded outwards to whole pixels.
    ///
    /// It follows a transform's first crops and resize. Padding, warps and any crops that come
    /// after other steps act on what is inside it.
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
}

/// The operations that the decoder has taken so far.
struct Decoding {
    crop: Rect,
    /// The crop's new size, and the part of the resized crop that is kept.
    resized: Option<((u32, u32), Rect)>,
    filter: Filter,
    flip: bool,
}

impl ViewRecipe {
    pub fn new(compose: &Compose, side: u32) -> Result<Self> {
        let built = Self { recipe: compose.build()?, size: (side, side) };
        compose.output_size(None).map_or(Ok(()), |size| built.check_size(size))?;
        Ok(built)
    }

    /// Draws the view of an oriented image of this width and height into `plan`.
    pub fn draw(&self, source: (u32, u32), key: u64, plan: &mut ViewPlan) -> Result<(View, Crop)> {
        self.recipe.draw(source, key, &mut plan.draw)?;
        self.check_size(plan.draw.size())?;
        let (crop, filter) = (whole(source), Filter::default());
        let mut decoding = Decoding { crop, resized: None, filter, flip: false };
        let ops = plan.draw.ops();
        plan.decoded = ops.iter().take_while(|op| decoding.take(op)).count();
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
        let (side, remedy) = (self.size.0, "add a resize or a crop to that size");
        let problem = format!("its steps give {width}×{height}, not {side}×{side}; {remedy}");
        Err(Error::option("transform", problem))
    }
}

impl ViewPlan {
    /// The operations that are left after decoding.
    pub fn ops(&self) -> &[Op] {
        &self.draw.ops()[self.decoded..]
    }

    pub fn erases(&self) -> &[Erase] {
        self.draw.erases()
    }
}

impl Decoding {
    /// Takes on the next operation, if the decoder can do it.
    fn take(&mut self, op: &Op) -> bool {
        match *op {
            Op::FlipHorizontal => self.flip = !self.flip,
            Op::Crop { origin, size: (width, height), .. } => {
                let kept = self.resized.as_mut().map_or(&mut self.crop, |(_, window)| window);
                let spare = |start: i32, len: u32, outer: u32| {
                    let before = u32::try_from(start).ok()?;
                    Some((before, outer.checked_sub(len)?.checked_sub(before)?))
                };
                let across = spare(origin.0, width, kept.width);
                let Some(((left, right), (top, _))) =
                    across.zip(spare(origin.1, height, kept.height))
                else {
                    return false;
                };
                // The decoder flips last, so a crop of a flipped image counts from the right.
                let x = kept.x + if self.flip { right } else { left };
                *kept = Rect { x, y: kept.y + top, width, height };
            }
            Op::Resize { size, interpolation } if self.resized.is_none() => {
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

    fn size_and_window(&self) -> ((u32, u32), Rect) {
        let size = (self.crop.width, self.crop.height);
        self.resized.unwrap_or((size, whole(size)))
    }

    fn view(&self) -> View {
        let (size, window) = self.size_and_window();
        View::new(self.crop, size).window(window).flip(self.flip).filter(self.filter)
    }

    fn region(&self) -> Rect {
        let (size, window) = self.size_and_window();
        let (x, width) = map_back(window.x, window.width, size.0, self.crop.width);
        let (y, height) = map_back(window.y, window.height, size.1, self.crop.height);
        Rect { x: self.crop.x + x, y: self.crop.y + y, width, height }
    }
}

fn whole((width, height): (u32, u32)) -> Rect {
    Rect { x: 0, y: 0, width, height }
}

/// The start and length of the source pixels under a span of resized ones.
fn map_back(start: u32, len: u32, resized: u32, source: u32) -> (u32, u32) {
    let first = u64::from(start) * u64::from(source) / u64::from(resized);
    let end = (u64::from(start + len) * u64::from(source)).div_ceil(resized.into());
    (first as u32, (end - first) as u32)
}

fn check_pixels((width, height): (u32, u32)) -> Result<()> {
    let max_side = u32::from(u16::MAX);
    if u64::from(width) * u64::from(height) <= MAX_PIXELS && width.max(height) <= max_side {
        return Ok(());
    }
    let problem = format!("{width}×{height} is too large for its steps; crop before them");
    Err(Error::option("transform", problem))
}
