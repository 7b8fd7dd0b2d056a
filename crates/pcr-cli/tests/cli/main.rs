//! Runs the real `pcr` executable: its flags, exit codes and output.

mod appending;
mod bad_input;
mod checking;
mod editing;
mod extracting;
mod layouts;
mod limits;
mod loading;
mod originals;
mod packing;
mod parts;
mod planning;
mod reporting;
mod resuming;
mod support;
mod tables;
