//! Runs the real `pcr` executable, and the packer under it.

mod appending;
mod archives;
mod bad_input;
mod checking;
mod extracting;
mod fields;
mod iterators;
mod limits;
mod loading;
mod packing;
mod parts;
mod photographs;
mod planning;
mod reporting;
mod resuming;
mod second_reader;
mod shards;
mod support;
mod tables;
