//! Pack images into a dataset, check it against its source, and extract it again.
//!
//! ```
//! # let scratch = pcr_testkit::Scratch::with_pets(4);
//! # std::env::set_current_dir(scratch.path(""))?;
//! # std::fs::rename("src", "photos")?;
//! // `photos` has a folder of images for each class.
//! let summary = pcr_pack::Packer::new("train.pcr").pack_paths(&["photos"])?;
//! assert_eq!(summary.manifest.classes(), ["cat", "dog"]);
//!
//! let store = pcr_store::open("train.pcr")?;
//! let comparison = pcr_pack::compare_store(&*store, pcr_pack::source::open(&["photos"])?, &mut ())?;
//! assert_eq!(comparison.identical, summary.manifest.samples());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A source is any one-pass iterator of [`source::Item`]s, or a loop that pushes them to a [`Writer`].
//! The packer first spools it to disk, which settles the classes, the fields and a shuffle of all
//! samples. It then transcodes in that order on every core, and writes the records one after another.
//!
//! Reading zip and Parquet files takes the cargo features `zip` and `parquet`.

// Each group of modules imports only from the groups above it.
mod error;
mod parallel;
mod progress;

mod storage;

mod layout;
mod sample;

mod image;

mod check;

pub mod source;

mod output;

mod pack;

mod copy;
mod edit;
mod extract;
mod merge;

#[cfg(test)]
mod fault_tests;

pub use check::compare::{Comparison, Difference, compare, compare_store};
pub use check::duplicates::Duplicate;
pub use check::verify::{verify, verify_originals, verify_store};
pub use copy::{Copied, Copier};
pub use edit::editor::Editor;
pub use edit::summary::EditSummary;
pub use error::{Error, Rejection, Result};
pub use extract::{Extraction, Renamed, extract, extract_originals, extract_store};
pub use image::background::Background;
#[doc(hidden)]
pub use image::frame::upright_size;
pub use image::mask::encode_mask;
pub use image::originals::{Originals, Window};
pub use merge::merger::{Merger, merge};
pub use pack::packer::Packer;
pub use pack::rejections::OnError;
pub use pack::summary::Summary;
pub use pack::writer::Writer;
pub use pcr_format::{List, Value};
pub use pcr_jpeg::{Ladder, PixelFormat};
pub use pcr_store::Options as StorageOptions;
pub use progress::{Progress, Stage, Watcher};
pub use sample::classes::read_classes;
pub use sample::share::Share;
