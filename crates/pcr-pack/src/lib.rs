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

mod classes;
mod compare;
mod convert;
mod disk;
mod error;
mod extract;
#[cfg(test)]
mod fault_tests;
mod inventory;
mod job;
mod journal;
mod large;
mod losses;
mod merge;
mod output;
mod packer;
mod parallel;
mod parts;
mod progress;
mod raster;
mod resume;
mod run;
pub mod source;
mod spool;
mod survey;
mod tiff_palette;
mod values;
mod verify;
mod writer;

pub use classes::read_classes;
pub use compare::{Comparison, Difference, compare};
pub use error::{Error, Result};
pub use extract::{Extraction, Renamed, extract};
pub use losses::{OnError, Rejection};
pub use merge::merge;
pub use packer::{Packer, Summary, find_ladder};
pub use parts::Share;
pub use pcr_format::{List, Value};
pub use pcr_jpeg::{Ladder, PixelFormat};
pub use progress::{Progress, Stage, Watcher};
pub use verify::verify;
pub use writer::Writer;
