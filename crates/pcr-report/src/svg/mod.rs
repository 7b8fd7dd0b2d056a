//! Line plots as SVG, for the report's page and for `pcr plan`.
//!
//! Each mark has a CSS class, and the caller's style sheet gives it its colours.

mod axis;
mod figure;
mod plot;

pub use axis::Axis;
pub use figure::figure;
pub use plot::Plot;
pub(crate) use plot::{HEIGHT, WIDTH};
