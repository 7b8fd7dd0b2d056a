//! `pcr bench`

use std::num::NonZeroU64;
use std::path::PathBuf;
use std::time::Instant;

use cpu_time::ProcessTime;
use pcr_loader::{Dtype, Isa, Level, Loader, Order, Tail, Task};
use serde_json::json;

use crate::terminal::{say, say_json};
use crate::units::{bytes, counted, parse_bytes};

/// Measure how fast a dataset loads
#[derive(clap::Args)]
pub struct Args {
    /// The dataset's folder
    dataset: PathBuf,
    /// standard, full, or a number
    #[arg(long, default_value_t = Level::Full)]
    level: Level,
    /// train (random crops and flips) or eval (centre crops)
    #[arg(long, default_value_t = Task::Train)]
    task: Task,
    /// global or sequential [default: the task's]
    #[arg(long)]
    order: Option<Order>,
    /// Decoding threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Epochs to measure, after one that warms up
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    epochs: u32,
    /// Samples in each batch
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = clap::value_parser!(u32).range(1..))]
    batch_size: u32,
    /// The side of each output
    #[arg(long, value_name = "PIXELS", default_value_t = 224, value_parser = clap::value_parser!(u16).range(1..))]
    size: u16,
    /// uint8, float32, float16 or bfloat16
    #[arg(long, default_value_t = Dtype::Uint8)]
    dtype: Dtype,
    /// Limit reads to this rate, such as 20MB/s
    #[arg(long, value_name = "RATE", value_parser = parse_rate)]
    bandwidth: Option<NonZeroU64>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

fn parse_rate(text: &str) -> Result<NonZeroU64, String> {
    let rate = parse_bytes(text.strip_suffix("/s").unwrap_or(text)).ok().and_then(NonZeroU64::new);
    rate.ok_or_else(|| "give a number of bytes a second above 0, such as 20MB/s".into())
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let mut loader = build(&args)?;
    drain(&mut loader)?;
    let run = Measurement::take(&mut loader, |epochs, _| epochs < args.epochs)?;
    if args.json {
        return say_json(&json!({
            "images": run.images,
            "images_per_second": run.images_per_second(),
            "cpu_ms_per_image": run.cpu_ms_per_image(),
            "bytes_read": run.bytes_read,
            "seconds": run.seconds,
            "level": loader.level(),
            "threads": loader.threads(),
            "isa": Isa::best().to_string(),
        }));
    }
    say(format_args!(
        "{:.0} images/s at level {}, on {} ({})",
        run.images_per_second(),
        loader.level(),
        counted(loader.threads() as u64, "thread"),
        Isa::best(),
    ))?;
    say(format_args!("{:.3} ms of CPU for each image", run.cpu_ms_per_image()))?;
    say(format_args!(
        "{} read for {}, at {}/s",
        bytes(run.bytes_read),
        counted(run.images, "image"),
        bytes((run.bytes_read as f64 / run.seconds) as u64),
    ))
}

fn build(args: &Args) -> pcr_loader::Result<Loader> {
    let mut builder = Loader::builder(&args.dataset)
        .level(args.level)
        .task(args.task)
        .batch_size(args.batch_size as usize)
        .size(args.size.into())
        .dtype(args.dtype)
        .tail(Tail::Keep);
    if let Some(order) = args.order {
        builder = builder.order(order);
    }
    if let Some(threads) = args.threads {
        builder = builder.threads(threads.into());
    }
    if let Some(rate) = args.bandwidth {
        builder = builder.bandwidth(rate);
    }
    builder.build()
}

/// Loads one epoch, and drops its batches.
pub fn drain(loader: &mut Loader) -> pcr_loader::Result<()> {
    loader.next_epoch().try_for_each(|batch| batch.map(drop))
}

/// Totals over some whole epochs.
pub struct Measurement {
    images: u64,
    bytes_read: u64,
    seconds: f64,
    cpu_seconds: f64,
}

impl Measurement {
    /// Loads epochs for as long as `more` says, given the epochs and seconds so far.
    pub fn take(loader: &mut Loader, more: impl Fn(u32, f64) -> bool) -> anyhow::Result<Self> {
        let (before, start, cpu_start) = (loader.stats(), Instant::now(), ProcessTime::try_now()?);
        for _ in (0..).take_while(|&epochs| more(epochs, start.elapsed().as_secs_f64())) {
            drain(loader)?;
        }
        let after = loader.stats();
        Ok(Self {
            images: after.images - before.images,
            bytes_read: after.bytes_read - before.bytes_read,
            seconds: start.elapsed().as_secs_f64(),
            cpu_seconds: cpu_start.try_elapsed()?.as_secs_f64(),
        })
    }

    pub fn images_per_second(&self) -> f64 {
        self.images as f64 / self.seconds
    }

    fn cpu_ms_per_image(&self) -> f64 {
        1000.0 * self.cpu_seconds / self.images as f64
    }
}
