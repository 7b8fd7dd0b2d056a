//! The steps of a recipe, under torchvision's names. Each draws its parameters for every image.
//!
//! ```
//! use pcr_augment::steps::{ColorJitter, Compose, RandomErasing, RandomResizedCrop, Step};
//! use pcr_augment::{Draw, Op};
//!
//! let recipe = Compose::new()
//!     .then(RandomResizedCrop::new((224, 224)))
//!     .then(Step::from(Op::FlipHorizontal).with_probability(0.5))
//!     .then(ColorJitter::new().brightness(0.6..=1.4).hue(-0.1..=0.1))
//!     .then(RandomErasing::new().probability(0.25));
//!
//! let mut draw = Draw::default();
//! recipe.build()?.draw((500, 375), 7, &mut draw)?;
//! assert_eq!(draw.size(), (224, 224));
//! # Ok::<(), pcr_augment::Error>(())
//! ```
//!
//! Sizes are (width, height), as everywhere in this crate.

pub(crate) mod check;
mod color;
mod compose;
mod crop;
mod detection;
mod erasing;
mod inspect;
mod letterbox;
mod random_resize;
mod resize;
mod resized_crop;
pub(crate) mod step;
#[cfg(test)]
mod tests;
mod warp;

pub use color::{ColorJitter, GaussianBlur, PillowBlur, RandomPhotometricDistort};
pub use compose::{Compose, Recipe};
pub use crop::{CenterCrop, Pad, RandomCrop};
pub use detection::{RandomIoUCrop, RandomZoomOut, SanitizeBoxes};
pub use erasing::RandomErasing;
pub use letterbox::{FixedSizeCrop, Letterbox};
pub use random_resize::{RandomResize, RandomShortestSize, ScaleJitter};
pub use resize::{Resize, ResizeKeepRatio};
pub use resized_crop::RandomResizedCrop;
pub use step::Step;
pub use warp::{RandomAffine, RandomRotation};
