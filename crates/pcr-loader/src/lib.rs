//! Loads shuffled, cropped batches from a dataset of Progressive Compressed Records.
//!
//! ```
//! use pcr_loader::{Level, Loader};
//! # let site = pcr_testkit::site::Site::new();
//! # let location = site.dataset();
//!
//! let mut loader = Loader::builder(location).batch_size(64).level(Level::Standard).build()?;
//! for batch in loader.epoch(0) {
//!     let batch = batch?;
//!     assert_eq!(batch.images().shape(), [64, 224, 224, 3]);
//!     assert_eq!(batch.labels().len(), 64);
//! }
//! # Ok::<(), pcr_loader::Error>(())
//! ```
//!
//! Batches depend on the dataset, the options and the epoch, and never on the threads.

// In layers: each module imports only from the groups above its own, and by the module's path.
mod cpus;
mod error;
mod fork;
mod options;
mod random;
mod sync;

mod dataset;
mod plan;
mod transform;

mod batch;
mod blend;
mod level;

mod annotate;

mod config;
mod control;
mod recipe;
mod stats;

mod fetch;

mod pipeline;

mod state;

mod builder;
mod epoch;
mod iterate;
mod loader;
mod probe;
mod resume;

pub use half::{bf16, f16};
/// The steps and policies that a [`Transform`] can run.
pub use pcr_augment as augment;
pub use pcr_format::{Field, Level, List, Value};
pub use pcr_jpeg::{DecodeOptions, Filter, Isa, Layout, Orientation, Rect};
pub use pcr_store::{Cancel, Options as StorageOptions};

pub use batch::{Annotation, Batch, Boxes, Images, Masks};
pub use blend::{Blend, BlendSource};
pub use builder::Builder;
pub use cpus::default_threads;
pub use dataset::{Dataset, Image, Sample};
pub use epoch::Epoch;
pub use error::{Error, Result};
#[doc(hidden)]
pub use fetch::{Exchange, Post};
pub use level::{ByGradient, ByLoss, BySupply, Choice, Policy, Vote, cosine};
pub use loader::Loader;
pub use options::{
    ClassLists, Dtype, IMAGENET_MEAN, IMAGENET_STD, OnDamage, Order, Per, Role, Tail, Task,
};
#[doc(hidden)]
pub use plan::LocalitySimulation;
pub use probe::Probe;
pub use state::State;
pub use stats::{SourceStats, Stats};
pub use transform::{Crop, Transform};
