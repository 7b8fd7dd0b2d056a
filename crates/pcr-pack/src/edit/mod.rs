//! Changes a dataset's labels, fields and classes, and removes samples.
//!
//! An `Editor` holds the `request`. Its keys are looked up in `keys`, and `schema` settles the classes
//! and fields. That gives a `plan` for each record, before anything is written. Last, `run` rewrites
//! those records and commits them.

pub(crate) mod editor;
mod keys;
mod plan;
mod record;
mod request;
mod run;
mod schema;
mod statements;
pub(crate) mod summary;
