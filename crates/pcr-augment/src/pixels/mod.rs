//! The kernels behind each operation.
//!
//! Those that implement `Kernel` have a vector form and a plain twin that gives the same bytes.
//! The rest are plain loops, which the compiler vectorises for each instruction set.

pub(crate) mod blur;
pub(crate) mod colour;
pub(crate) mod crop;
pub(crate) mod erase;
pub(crate) mod hue;
pub(crate) mod image;
pub(crate) mod load;
pub(crate) mod lookup;
mod noise;
pub(crate) mod resize;
mod rows;
pub(crate) mod sharpen;
pub(crate) mod statistics;
mod symmetric;
pub(crate) mod table;
mod taps;
pub(crate) mod warp;
pub(crate) mod write;
