//! Where a source's labels are, what its values mean as labels, and whether the result is believable.

pub(super) mod audit;
pub(super) mod choice;
pub(super) mod lists;
pub(super) mod text;
pub(super) mod typed;
