//! A step of a recipe, and the ways to combine steps.

use std::any::Any;
use std::fmt::Debug;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use crate::draw::{Draw, Size};
use crate::error::Result;
use crate::op::Op;
use crate::random::{Random, Uniform};

/// One step of a recipe. An [`Op`], and every step and policy of this crate, converts into one.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct Step(pub(super) Node);

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Node {
    Fixed(Op),
    Drawn(Arc<dyn Leaf>),
    Group(Rule, Vec<Step>),
}

/// Which steps of a group run.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Rule {
    All,
    AllOrNone(f64),
    Any,
    /// `count` different steps, in the order in which they are drawn.
    Weighted {
        weights: Vec<f64>,
        count: usize,
    },
}

/// A step that holds no other steps.
pub(crate) trait Leaf: Equal + Debug + Send + Sync + RefUnwindSafe {
    fn check(&self) -> Result<()>;

    fn draw(&self, draw: &mut Draw, random: &mut Random) -> Result<()>;

    /// The size that it leaves. `None` stands for a size that differs between images or draws.
    fn output_size(&self, input: Option<Size>) -> Option<Size> {
        input
    }

    /// The same step for another output size, if it has lengths in pixels.
    fn zoomed(&self, _zoom: &mut Zoom) -> Option<Step> {
        None
    }

    fn role(&self) -> Role {
        Role::ChangesPixels
    }
}

/// What a leaf does, as far as the steps around it must know.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    ChangesPixels,
    /// Changes pixels in a way that depends on the image's boxes.
    ReadsBoxes,
    /// Changes no pixel.
    DropsBoxes,
    /// Acts on the normalised output.
    Erases,
}

/// `PartialEq` for a trait object.
pub(crate) trait Equal: Any {
    fn equals(&self, other: &dyn Any) -> bool;
}

impl<T: Any + PartialEq> Equal for T {
    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }
}

impl PartialEq for dyn Leaf {
    fn eq(&self, other: &Self) -> bool {
        Equal::equals(self, other)
    }
}

/// Lets each of these leaves stand wherever a step is wanted.
macro_rules! into_step {
    ($($leaf:ty),*) => {$(
        impl From<$leaf> for $crate::steps::step::Step {
            fn from(leaf: $leaf) -> Self {
                Self::drawn(leaf)
            }
        }
    )*};
}
pub(crate) use into_step;

/// A change of a recipe's output size, as it passes along the steps.
#[derive(Clone, Copy)]
pub(crate) struct Zoom {
    pub from: u32,
    pub to: u32,
    /// Before the first resize, lengths are in the source's pixels, which stay as they are.
    pub has_resized: bool,
}

impl Zoom {
    pub fn length(&self, length: u32) -> u32 {
        let zoomed = u64::from(length) * u64::from(self.to) / u64::from(self.from);
        if self.has_resized { zoomed.clamp(1, u32::MAX.into()) as u32 } else { length }
    }

    pub fn size(&self, (width, height): Size) -> Size {
        (self.length(width), self.length(height))
    }

    pub fn point(&self, (x, y): (f64, f64)) -> (f64, f64) {
        let factor = if self.has_resized { f64::from(self.to) / f64::from(self.from) } else { 1.0 };
        (x * factor, y * factor)
    }
}

impl From<Op> for Step {
    fn from(op: Op) -> Self {
        Self(Node::Fixed(op))
    }
}

impl Step {
    /// Runs the step only this often, as torchvision's `RandomApply` does.
    pub fn with_probability(self, probability: f64) -> Self {
        Self::group(Rule::AllOrNone(probability), [self])
    }

    /// Runs the steps one after another.
    pub fn sequence(steps: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::group(Rule::All, steps)
    }

    /// Runs one of the steps, each equally often, as torchvision's `RandomChoice` does.
    pub fn choice(steps: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::group(Rule::Any, steps)
    }

    /// Runs `count` different steps, each drawn from the rest in proportion to its weight.
    pub fn weighted_choice(
        steps: impl IntoIterator<Item = (impl Into<Self>, f64)>,
        count: usize,
    ) -> Self {
        let (steps, weights): (Vec<_>, _) = steps.into_iter().unzip();
        Self::group(Rule::Weighted { weights, count }, steps)
    }

    /// Runs all the steps in a random order, as torchvision's `RandomOrder` does.
    pub fn random_order(steps: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        let steps: Vec<_> = steps.into_iter().map(|step| (step, 1.0)).collect();
        let count = steps.len();
        Self::weighted_choice(steps, count)
    }

    pub(crate) fn drawn(leaf: impl Leaf) -> Self {
        Self(Node::Drawn(Arc::new(leaf)))
    }

    pub(super) fn group(rule: Rule, steps: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self(Node::Group(rule, steps.into_iter().map(Into::into).collect()))
    }

    pub(crate) fn draw(&self, draw: &mut Draw, random: &mut Random) -> Result<()> {
        let (rule, steps) = match &self.0 {
            Node::Fixed(op) => {
                draw.push(*op);
                return Ok(());
            }
            Node::Drawn(leaf) => return leaf.draw(draw, random),
            Node::Group(rule, steps) => (rule, steps),
        };
        match rule {
            Rule::AllOrNone(probability) if !random.happens(*probability) => Ok(()),
            Rule::All | Rule::AllOrNone(_) => steps.iter().try_for_each(|s| s.draw(draw, random)),
            Rule::Any => steps[random.index(steps.len())].draw(draw, random),
            Rule::Weighted { weights, count } => {
                let start = draw.untaken.len();
                draw.untaken.extend((0..steps.len()).filter(|&index| weights[index] > 0.0));
                for _ in 0..*count {
                    let position = weighted_position(&draw.untaken[start..], weights, random);
                    steps[draw.untaken.remove(start + position)].draw(draw, random)?;
                }
                draw.untaken.truncate(start);
                Ok(())
            }
        }
    }
}

/// A position in `indices`, drawn in proportion to the weight of the index there.
fn weighted_position(indices: &[usize], weights: &[f64], random: &mut Random) -> usize {
    let mut rest = random.between(0.0, indices.iter().map(|&index| weights[index]).sum());
    let is_reached = |&index: &usize| {
        rest -= weights[index];
        rest < 0.0
    };
    indices.iter().position(is_reached).unwrap_or(indices.len() - 1)
}
