//! What the benchmarks share.

use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use pcr_loader::Loader;
use pcr_pack::{Ladder, Packer};
use tempfile::TempDir;

/// Packs a folder of class folders into a temporary dataset.
pub fn pack(images: &Path, ladder: Ladder) -> Result<TempDir> {
    let dataset = tempfile::tempdir()?;
    Packer::new(dataset.path()).ladder(ladder).pack_paths(&[images])?;
    Ok(dataset)
}

/// Loads the next epoch, and returns its images per second.
pub fn epoch_speed(loader: &mut Loader) -> Result<f64> {
    let (start, mut images) = (Instant::now(), 0);
    for batch in loader.next_epoch() {
        images += batch?.len();
    }
    Ok(images as f64 / start.elapsed().as_secs_f64())
}

/// The middle one of some values, of which there is at least one.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The tests run the benchmarks in a debug build, which slows the rivals far more than the codec.
pub fn warn_if_unoptimised() {
    if cfg!(debug_assertions) {
        println!("This is a debug build, so these figures mean nothing. Use --release.");
    }
}
