//! Where a dataset is written.

pub(crate) mod disk;
pub(crate) mod folder;
pub(crate) mod journal;
