//! Image augmentation that matches torchvision and timm, in vectorised kernels.
//!
//! An [`Op`] is one operation with fixed parameters. An [`Augmenter`] applies a list of them to
//! an image, and writes the result in the form that an [`Output`] describes. [`Geometry`] takes
//! boxes, keypoints and masks through the same operations. The crate does no I/O and starts no
//! threads.

// Vector kernels index several arrays by one counter. Iterator adaptors would add closures,
// which lose the kernel's instruction set whenever they are not inlined.
#![allow(clippy::needless_range_loop)]

mod affine;
mod augmenter;
mod check;
mod draw;
mod error;
mod geometry;
mod op;
mod output;
mod pixels;
pub mod policies;
mod random;
pub mod steps;

pub use affine::Affine;
pub use augmenter::Augmenter;
pub use draw::Draw;
pub use error::{Error, Result};
pub use geometry::Geometry;
pub use op::{Convention, Interpolation, Op, Padding};
pub use output::{Dtype, Erase, EraseFill, Output};
pub use pcr_simd::Isa;
pub use pixels::load::Pixels;
