//! The loader from outside, on datasets written for each test.

mod batches;
mod damage;
mod fixture;
mod locality;
mod pillow;
#[cfg(target_os = "linux")]
mod resources;
mod resume;
mod storage;
