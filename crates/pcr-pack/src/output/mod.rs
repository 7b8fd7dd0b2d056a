//! Where a dataset is written.
//!
//! A `Transaction` decides what is written and removed, and in which order. A `Destination` stores the
//! bytes, and `Folder` is the one for a file system.

pub(crate) mod claim;
pub(crate) mod destination;
pub(crate) mod disk;
pub(crate) mod folder;
pub(crate) mod journal;
pub(crate) mod transaction;
