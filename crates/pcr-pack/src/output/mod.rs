//! Where a dataset is written.
//!
//! A `Transaction` decides what is written and removed, and in which order. A `Destination` stores the
//! bytes: `Folder` on a file system, and `Bucket` in an object store.

mod bucket;
pub(crate) mod claim;
pub(crate) mod destination;
pub(crate) mod disk;
pub(crate) mod folder;
pub(crate) mod journal;
mod location;
pub(crate) mod transaction;

pub(crate) use location::{is_same_place, names_in, open_store, opener};
