//! Loads shuffled, cropped batches from a dataset of Progressive Compressed Records.
//!
//! ```no_run
//! use pcr_loader::{Level, Loader};
//!
//! let mut loader = Loader::builder("train.pcr").batch_size(256).level(Level::Standard).build()?;
//! for batch in loader.epoch(0) {
//!     let batch = batch?;
//!     println!("{:?} {:?}", batch.images().shape(), batch.labels());
//! }
//! # Ok::<(), pcr_loader::Error>(())
//! ```
//!
//! Batches depend on the dataset, the options and the epoch, and never on the threads.

mod batch;
mod builder;
mod control;
mod dataset;
mod epoch;
mod error;
mod exchange;
mod fetch;
mod loader;
mod options;
mod pipeline;
mod plan;
mod policy;
mod process;
mod recipe;
mod sampling;
mod state;
mod stats;
mod threads;
mod transform;
mod tuning;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use half::{bf16, f16};
pub use pcr_format::{Field, Level, Value};
pub use pcr_jpeg::{DecodeOptions, Filter, Isa, Layout, Orientation, Rect};
pub use pcr_store::{Cancel, Options as StorageOptions};

pub use batch::{Batch, Images};
pub use builder::Builder;
pub use dataset::{Dataset, Sample};
pub use epoch::Epoch;
pub use error::{Error, Result};
#[doc(hidden)]
pub use exchange::{Exchange, Post};
pub use loader::Loader;
pub use options::{Dtype, OnDamage, Order, Per, Tail, Task};
#[doc(hidden)]
pub use plan::LocalitySimulation;
pub use policy::{ByGradient, ByLoss, BySupply, Choice, Policy, Probe, Vote, cosine};
pub use state::State;
pub use stats::Stats;
pub use threads::default_threads;
pub use transform::{Crop, Transform};

/// The default mean of each channel, on a scale from 0 to 1.
pub const IMAGENET_MEAN: [f32; 3] = [0.485, 0.456, 0.406];
/// The default standard deviation of each channel.
pub const IMAGENET_STD: [f32; 3] = [0.229, 0.224, 0.225];

/// No lock here guards an invariant that a panic could leave broken.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
