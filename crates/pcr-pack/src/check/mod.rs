//! Checks a dataset against its checksums, and against its source.

pub(crate) mod compare;
pub(crate) mod verify;
