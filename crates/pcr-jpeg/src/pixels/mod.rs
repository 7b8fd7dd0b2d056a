//! From coefficients to pixels: inverse DCT, upsampling, resizing and colour conversion.

mod bilinear;
mod colour;
mod deliver;
mod grain;
mod idct;
mod idct_batch;
mod idct_small;
mod idct_vector;
mod plan;
mod plane;
mod quantiser;
mod render;
mod resample;
mod taps;
mod upsample;

pub(crate) use grain::GrainSynthesiser;
pub(crate) use idct::Idct;
pub(crate) use plan::ViewPlan;
pub(crate) use plane::Plane;
pub(crate) use quantiser::Quantiser;
pub(crate) use render::Renderer;
