//! What the tests of several crates share.
//!
//! A test asks here for the real images and outside programs that it needs. If one is missing, the
//! test says that it was skipped and returns. With `PCR_TEST_SKIPS=fail`, as in CI, it fails.

#[cfg(feature = "scratch")]
mod drawing;
pub mod http;
mod locks;
mod needs;
pub mod proxy;
#[cfg(feature = "scratch")]
mod scratch;
#[cfg(feature = "site")]
pub mod servers;
#[cfg(feature = "site")]
pub mod site;
mod support;

#[cfg(feature = "scratch")]
pub use drawing::{encoded, grainy_jpeg, jpeg, oriented, picture};
pub use locks::refuse_locks;
pub use needs::{has_tool, python, real_images, skip};
#[cfg(feature = "scratch")]
pub use scratch::{Content, Scratch, files};
pub use support::{disk_size, file_paths, output, wait_until};
