//! A tree of folders, on the disk or in an archive, and what its folders stand for.

pub(super) mod annotated;
pub(super) mod layout;
pub(super) mod listing;
pub(super) mod objections;
