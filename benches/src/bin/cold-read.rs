//! How much a cold epoch reads from the disk, against the bytes that it needs.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use pcr_loader::{Builder, Dataset, Level, Order, StorageOptions, Tail};

/// Drop a dataset from the page cache, load some of its samples, and count what the disk delivers
#[derive(Parser)]
struct Args {
    /// The dataset's folder, on a local disk
    dataset: PathBuf,
    /// standard, full, or a number
    #[arg(long, default_value_t = Level::Standard)]
    level: Level,
    /// Load one in this many samples
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    one_in: u32,
    /// global, streaming or sequential
    #[arg(long, default_value_t = Order::Global)]
    order: Order,
    /// Decoding threads
    #[arg(long, default_value_t = 1)]
    threads: usize,
    /// Give JPEG files in place of pixels, so that the disk sets the speed
    #[arg(long)]
    no_decode: bool,
}

fn main() -> Result<()> {
    let args = Args::parse();
    pcr_benches::warn_if_unoptimised();
    for (name, mmap) in [("default", "false"), ("mmap=true", "true")] {
        let options = StorageOptions::default().set("mmap", mmap);
        let dataset = Dataset::open_with(&args.dataset, &options)?;
        for record in dataset.manifest().records() {
            evict(&args.dataset.join(record.name()))?;
        }
        let ids = (0..dataset.len()).step_by(args.one_in as usize);
        let builder = Builder::new(dataset).subset(ids).order(args.order).tail(Tail::Keep);
        let builder = builder.level(args.level).threads(args.threads).decode(!args.no_decode);
        let mut loader = builder.build()?;

        let (before, start) = (bytes_from_disk()?, Instant::now());
        loader.epoch(0).try_for_each(|batch| batch.map(drop))?;
        let (seconds, stats) = (start.elapsed().as_secs_f64(), loader.stats());
        let (disk, needed) = ((bytes_from_disk()? - before) as f64, stats.bytes_read as f64);
        ensure!(disk > 0.0, "nothing came from a disk; is {} in memory?", args.dataset.display());
        println!(
            "{name}: {:.2} MB from the disk for {:.2} MB needed ({:.2}×); {} images at {:.0} a second",
            disk / 1e6,
            needed / 1e6,
            disk / needed,
            stats.images,
            stats.images as f64 / seconds,
        );
    }
    Ok(())
}

/// Drops one file from the page cache, which only drops pages that have been written out.
fn evict(path: &Path) -> Result<()> {
    let file = File::open(path)?;
    file.sync_all()?;
    #[cfg(target_os = "linux")]
    rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed)?;
    Ok(())
}

fn bytes_from_disk() -> Result<u64> {
    let text = fs::read_to_string("/proc/self/io").context("this needs Linux's /proc/self/io")?;
    let count = text.lines().find_map(|line| line.strip_prefix("read_bytes: "));
    Ok(count.context("/proc/self/io has no read_bytes")?.parse()?)
}
