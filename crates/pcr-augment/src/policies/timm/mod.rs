//! timm's RandAugment and 3-Augment.
//!
//! Unlike torchvision, timm applies each drawn operation only with some probability, adds noise
//! to the magnitude, fills with the mean colour, and translates by fractions of a pixel.

mod config;
mod operation;

pub use config::{rand_augment, three_augment};
pub use operation::{Options, augment_op};
