//! What the tests of several crates share.
//!
//! A test asks here for the real images and outside programs that it needs. If one is missing, the
//! test says that it was skipped and returns. With `PCR_TEST_SKIPS=fail`, as in CI, it fails.

mod needs;

pub use needs::{has_tool, python, real_images, skip};
