//! A whole recipe, and the stream of random numbers that each of its steps gets.

use std::any::Any;

use crate::affine::Affine;
use crate::draw::Draw;
use crate::error::Result;
use crate::geometry::Geometry;
use crate::op::{Interpolation, Op};
use crate::random::Random;
use crate::steps::resize::Resize;
use crate::steps::resized_crop::RandomResizedCrop;
use crate::steps::step::{Node, Role, Rule, Step, Zoom};

/// A list of steps, as torchvision's `Compose`.
#[derive(Debug, Clone, Default, PartialEq)]
#[must_use]
pub struct Compose(Vec<Step>);

/// A [`Compose`] that has been checked, and can be drawn.
#[derive(Debug, Clone, PartialEq)]
pub struct Recipe {
    steps: Vec<Step>,
    first_flip: Option<usize>,
    first_crop: Option<usize>,
}

impl Compose {
    /// The empty list, which leaves an image as it is.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a step at the end.
    pub fn then(mut self, step: impl Into<Step>) -> Self {
        self.0.push(step.into());
        self
    }

    /// The same recipe with its output changed from `from` to `to` pixels across.
    ///
    /// Resizes, and the crops that follow them, keep their proportions, so the output shows the
    /// same part of the image. A recipe that never resizes gets a bilinear resize at its end.
    pub fn zoomed(&self, from: u32, to: u32) -> Self {
        if from == to || from == 0 {
            return self.clone();
        }
        let mut zoom = Zoom { from, to, has_resized: false };
        let mut steps: Vec<_> = self.0.iter().map(|step| step.zoomed(&mut zoom)).collect();
        if !zoom.has_resized {
            zoom.has_resized = true;
            let size = zoom.size(self.output_size(None).unwrap_or((from, from)));
            let end = steps.iter().position(|step| step.has(Role::Erases)).unwrap_or(steps.len());
            steps.insert(end, Resize::exact(size).interpolation(Interpolation::Bilinear).into());
        }
        Self(steps)
    }

    /// The width and height of the result, for an image of size `input`, or of any size.
    ///
    /// It is `None` if the result's size depends on the image or on the draw.
    pub fn output_size(&self, input: Option<(u32, u32)>) -> Option<(u32, u32)> {
        self.0.iter().fold(input, |size, step| step.output_size(size))
    }

    /// Checks the steps' parameters and their order.
    pub fn build(&self) -> Result<Recipe> {
        Step::from(self.clone()).check()?;
        let is_crop = |step: &Step| match &step.0 {
            Node::Drawn(leaf) => (&**leaf as &dyn Any).is::<RandomResizedCrop>(),
            _ => false,
        };
        let is_flip = |step: &Step| match &step.0 {
            Node::Group(Rule::AllOrNone(_), steps) => *steps == [Op::FlipHorizontal.into()],
            _ => false,
        };
        let [first_flip, first_crop] = [is_flip, is_crop].map(|is| self.0.iter().position(is));
        Ok(Recipe { steps: self.0.clone(), first_flip, first_crop })
    }
}

impl<S: Into<Step>> FromIterator<S> for Compose {
    fn from_iter<I: IntoIterator<Item = S>>(steps: I) -> Self {
        Self(steps.into_iter().map(Into::into).collect())
    }
}

impl From<Compose> for Step {
    fn from(compose: Compose) -> Self {
        Self::sequence(compose.0)
    }
}

impl Recipe {
    /// Chooses the operations for an image of this width and height, in place of those in `draw`.
    ///
    /// The same `key` gives the same draw on every platform. It fails if the image is too small
    /// for a step.
    pub fn draw(&self, size: (u32, u32), key: u64, draw: &mut Draw) -> Result<()> {
        self.draw_with_boxes(size, key, [], Affine::IDENTITY, draw)
    }

    /// Whether a step chooses its crop by the image's boxes.
    pub fn needs_boxes(&self) -> bool {
        self.steps.iter().any(|step| step.has(Role::ReadsBoxes))
    }

    /// The same as [`Self::draw`], for a recipe that [needs boxes](Self::needs_boxes). Each is a
    /// left, top, right and bottom, which `to_image` takes to the image's pixels.
    pub fn draw_with_boxes(
        &self,
        size: (u32, u32),
        key: u64,
        boxes: impl IntoIterator<Item = [f32; 4]>,
        to_image: Affine,
        draw: &mut Draw,
    ) -> Result<()> {
        draw.restart(size);
        for edges in boxes {
            let mapped = Geometry::new(draw, to_image).map_box(edges, 0.0);
            draw.boxes.extend(mapped);
        }
        for (index, step) in self.steps.iter().enumerate() {
            // The first flip takes the key's first number, and the first crop the next ones. Every
            // other step has its own stream, so adding steps never changes those crops and flips.
            let mut random = Random(key);
            if Some(index) == self.first_crop {
                random.next_u64();
            } else if Some(index) != self.first_flip {
                random = random.fork(index as u64);
            }
            step.draw(draw, &mut random)?;
        }
        Ok(())
    }
}
