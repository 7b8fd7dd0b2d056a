//! Each kind of source.

mod archives;
mod folders;
mod shards;
mod tables;
