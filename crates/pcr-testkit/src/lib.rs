//! What the tests of several crates share.
//!
//! A test asks here for the real images and outside programs that it needs. If one is missing, the
//! test says that it was skipped and returns. With `PCR_TEST_SKIPS=fail`, as in CI, it fails.

#[cfg(feature = "scratch")]
mod drawing;
mod needs;
#[cfg(feature = "scratch")]
mod scratch;

#[cfg(feature = "scratch")]
pub use drawing::{encoded, jpeg, oriented, picture};
pub use needs::{has_tool, python, real_images, skip};
#[cfg(feature = "scratch")]
pub use scratch::{Content, Scratch, files};
