//! The loader from outside, on datasets written for each test.

mod batches;
mod cursor;
mod damage;
mod fields;
mod fixture;
mod local;
mod locality;
mod pillow;
mod policies;
mod recipes;
mod released;
#[cfg(target_os = "linux")]
mod resources;
mod resume;
mod skipping;
mod storage;
mod supply;
mod transit;
mod tuning;
