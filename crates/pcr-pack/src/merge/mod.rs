//! Joins the parts of one source, or whole datasets, into one dataset.
//!
//! A `Merger` finds its `inputs`. `parts` agree in everything, so `join` only lists their records.
//! Whole `datasets` first get the `union` of their classes and fields, and each `member` then has its
//! records rewritten where that changed their numbers.

mod datasets;
mod inputs;
mod join;
mod member;
pub(crate) mod merger;
mod parts;
mod relevel;
mod union;
