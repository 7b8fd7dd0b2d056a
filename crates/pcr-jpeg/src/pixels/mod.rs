//! From coefficients to pixels: inverse DCT, upsampling, resizing and colour conversion.

mod colour;
mod idct;
mod idct_small;
mod idct_vector;
mod interleave;
mod plane;
mod render;
mod resample;
mod route;
mod taps;
mod upsample;

pub(crate) use idct::{Idct, Quantiser};
pub(crate) use plane::Plane;
pub(crate) use render::Renderer;
pub(crate) use route::Route;
