//! The loader from outside, on datasets written for each test.

mod annotations;
mod batches;
mod buckets;
mod changing;
mod cursor;
mod damage;
mod fields;
mod fixture;
mod large_fields;
mod local;
mod locality;
mod midpoint;
mod mixed;
mod originals;
mod pillow;
mod policies;
mod recipes;
mod released;
#[cfg(target_os = "linux")]
mod resources;
mod resume;
mod resume_changed;
mod sizes;
mod skipping;
mod starting;
mod storage;
mod supply;
mod transit;
mod tuning;
