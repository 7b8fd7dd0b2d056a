//! What the loader costs apart from decoding: start-up, memory, and the work that threads cannot share.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use clap::Parser;
use cpu_time::ThreadTime;
use pcr_benches::{epoch_speed, median};
use pcr_loader::{Dtype, Level, Loader};

/// Measure the loader's start-up, memory and scaling on training batches of 64
#[derive(Parser)]
struct Args {
    /// The dataset's folder
    dataset: PathBuf,
    /// standard, full, or a number
    #[arg(long, default_value_t = Level::Standard)]
    level: Level,
    /// uint8, float32, float16 or bfloat16
    #[arg(long, default_value_t = Dtype::Uint8)]
    dtype: Dtype,
    /// The threads to compare with one
    #[arg(long, default_value_t = pcr_loader::default_threads())]
    threads: usize,
    /// Epochs of each, after one that warms up
    #[arg(long, default_value_t = 21, value_parser = clap::value_parser!(u64).range(1..))]
    rounds: u64,
}

fn main() -> Result<()> {
    let Args { dataset, level, dtype, threads, rounds } = Args::parse();
    pcr_benches::warn_if_unoptimised();
    let builder = Loader::builder(dataset).level(level).dtype(dtype);

    let start = Instant::now();
    let mut many = builder.clone().threads(threads).build()?;
    let mut epoch = many.epoch(0);
    let mut held = epoch.next().transpose()?;
    println!("first batch, opening included: {:.1} ms", start.elapsed().as_secs_f64() * 1e3);
    let mut most_memory = own_megabytes();
    for batch in epoch {
        held.replace(batch?);
        most_memory = most_memory.zip(own_megabytes()).map(|(a, b)| a.max(b));
    }
    drop(held);
    if let Some(megabytes) = most_memory {
        println!("the process's memory, without mapped files: {megabytes:.0} MB");
    }

    let mut one = builder.threads(1).build()?;
    epoch_speed(&mut one)?;
    let (mut speeds, mut serial) = (vec![], vec![]);
    for _ in 0..rounds {
        let alone = epoch_speed(&mut one)?;
        let (images, caller) = (many.stats().images, ThreadTime::try_now()?);
        speeds.push((alone, epoch_speed(&mut many)?));
        serial.push(caller.try_elapsed()?.as_secs_f64() / (many.stats().images - images) as f64);
    }
    let (alone, together) =
        (median(speeds.iter().map(|s| s.0)), median(speeds.iter().map(|s| s.1)));
    let ratio = median(speeds.iter().map(|(alone, together)| together / alone));
    println!(
        "1 thread: {alone:.0} images/s; {threads} threads: {together:.0} images/s ({ratio:.2}×)"
    );
    let serial = median(serial);
    let (micros, percent) = (serial * 1e6, serial * alone * 100.0);
    println!("the caller's thread: {micros:.2} µs for each image, or {percent:.2}% of the work");
    Ok(())
}

/// Resident anonymous memory, where the system tells it.
fn own_megabytes() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
    Some(line.split_whitespace().next()?.parse::<f64>().ok()? * 1024.0 / 1e6)
}
