//! Pack images into a dataset, check it against its source, and extract it again.
//!
//! ```no_run
//! let summary = pcr_pack::Packer::new("train.pcr").pack_paths(&["photos/train"])?;
//! println!("{} samples, {} rejected", summary.manifest.samples(), summary.rejected.len());
//! # Ok::<(), pcr_pack::Error>(())
//! ```
//!
//! A source is any one-pass iterator of [`source::Item`]s, or a loop that pushes them to a [`Writer`].
//! The packer first spools it to disk, which settles the classes, the fields and a shuffle of all
//! samples. It then transcodes in that order on every core, and writes the records one after another.
//!
//! Reading zip and Parquet files takes the cargo features `zip` and `parquet`.

// Each group of modules imports only from the groups above it.
mod error;
mod layout;
mod parallel;
mod progress;

mod sample;

mod image;

pub mod source;

mod output;

mod check;

mod pack;

mod extract;
mod merge;

#[cfg(test)]
mod fault_tests;

pub use check::compare::{Comparison, Difference, compare};
pub use check::verify::verify;
pub use error::{Error, Rejection, Result};
pub use extract::{Extraction, Renamed, extract};
pub use image::background::Background;
pub use merge::merge;
pub use pack::packer::Packer;
pub use pack::rejections::OnError;
pub use pack::summary::Summary;
pub use pack::writer::Writer;
pub use pcr_format::{List, Value};
pub use pcr_jpeg::{Ladder, PixelFormat};
pub use progress::{Progress, Stage, Watcher};
pub use sample::classes::read_classes;
pub use sample::share::Share;
