//! Loads two epochs of training batches, the second at full fidelity.
//!
//! `cargo run --release -p load-batches -- DATASET`

use pcr_loader::{Dtype, Layout, Level, Loader};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let dataset = std::env::args_os().nth(1).ok_or("usage: load-batches DATASET")?;
    let mut loader = Loader::builder(dataset)
        .batch_size(32)
        .level(Level::Standard)
        .dtype(Dtype::Float32)
        .layout(Layout::ChannelsFirst)
        .build()?;

    for epoch in 0..2 {
        for batch in loader.epoch(epoch) {
            let batch = batch?;
            // A training step goes here, with `batch.images().as_f32()` and `batch.labels()`.
            if batch.step() == 0 {
                let (shape, labels) = (batch.images().shape(), &batch.labels()[..8]);
                println!("epoch {epoch}, level {}: {shape:?}, labels {labels:?}", batch.level());
            }
        }
        loader.set_level(Level::Full)?;
    }
    println!("{:?}", loader.stats());
    println!("Save this with a checkpoint: {}", loader.state().to_json());
    Ok(())
}
