//! Reads a dataset from any store, and checks it against its checksums and against its source.

pub(crate) mod compare;
pub(crate) mod comparer;
mod download;
pub(crate) mod duplicates;
pub(crate) mod heads;
pub(crate) mod reader;
pub(crate) mod verify;
