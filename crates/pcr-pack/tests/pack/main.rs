//! Packing, merging, checking and extracting, through the public API.

mod appending;
mod changing;
mod checking;
mod editing;
mod editing_files;
mod extracting;
mod fields;
mod images;
mod iterators;
mod labels;
mod merging;
mod midpoint;
mod originals;
mod packing;
mod parts;
mod photographs;
mod repacking;
mod resuming;
mod second_reader;
mod sources;
mod support;
