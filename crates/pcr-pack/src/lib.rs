//! Pack images into a dataset, check it against its source, and extract it again.
//!
//! ```no_run
//! let summary = pcr_pack::Packer::new("train.pcr").pack_paths(&["photos/train"])?;
//! println!("{} samples, {} rejected", summary.manifest.samples(), summary.rejected.len());
//! # Ok::<(), pcr_pack::Error>(())
//! ```
//!
//! A source is any one-pass iterator of [`source::Item`]s. The packer first spools it to disk, which
//! settles the classes and a shuffle of all samples. It then transcodes in that order on every core, and
//! writes the records one after another.

mod compare;
mod convert;
mod error;
mod extract;
#[cfg(test)]
mod fault_tests;
mod losses;
mod output;
mod packer;
mod parallel;
mod progress;
mod raster;
mod run;
pub mod source;
mod spool;
mod tiff_palette;
mod verify;

pub use compare::{Comparison, Difference, compare};
pub use error::{Error, Result};
pub use extract::{Extraction, Renamed, extract};
pub use losses::{OnError, Rejection};
pub use packer::{Packer, Summary, find_ladder};
pub use pcr_jpeg::Ladder;
pub use progress::{Progress, Stage, Watcher};
pub use verify::verify;
