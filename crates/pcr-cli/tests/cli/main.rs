//! Runs the real `pcr` executable, and the packer under it.

mod bad_input;
mod checking;
mod extracting;
mod iterators;
mod loading;
mod packing;
mod photographs;
mod reporting;
mod second_reader;
mod support;
