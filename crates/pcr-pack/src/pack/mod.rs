//! Samples → a dataset.
//!
//! A `Packer`'s options are resolved once, into a `Config`. The `Writer` then takes the samples, and
//! puts them in the `spool` while the `schema` notes their classes and fields. Last, `run` keeps what
//! an interrupted run finished (`resume`), and transcodes the rest (`worker`) into `records`.

pub(crate) mod config;
mod describe;
pub(crate) mod listing;
mod overflow;
pub(crate) mod packer;
mod pin;
mod prefetch;
mod records;
pub(crate) mod rejections;
mod resume;
mod run;
mod schema;
mod spool;
pub(crate) mod summary;
mod worker;
pub(crate) mod writer;
