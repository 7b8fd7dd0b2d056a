//! `pcr bench`

use std::num::NonZeroU64;
use std::path::PathBuf;
use std::time::Instant;

use cpu_time::ProcessTime;
use pcr_loader::{Builder, DecodeOptions, Dtype, Isa, Level, Loader, Order, Tail, Task};
use serde::Serialize;

use crate::location::Location;
use crate::midpoint::Midpoint;
use crate::terminal::{say, say_json};
use crate::units::{bytes, counted, parse_bytes};

/// Measure how fast a dataset loads
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    dataset: Location,
    /// standard, full, or a number
    #[arg(long, default_value_t = Level::Full)]
    level: Level,
    /// train (random crops and flips) or eval (centre crops)
    #[arg(long, default_value_t = Task::Train)]
    task: Task,
    /// global, streaming or sequential [default: the task's, with streaming for remote data]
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
    #[command(flatten)]
    midpoint: Midpoint,
    /// Limit reads to this rate, such as 20MB/s
    #[arg(long, value_name = "RATE", value_parser = parse_rate)]
    bandwidth: Option<NonZeroU64>,
    /// Keep what is read in this folder
    #[arg(long, value_name = "DIR")]
    cache_dir: Option<PathBuf>,
    /// The cache's limit, such as 10GB. Without --cache-dir the cache is in memory
    #[arg(long, value_name = "SIZE", value_parser = parse_bytes)]
    cache_size: Option<u64>,
    /// How much the streaming order mixes at a time [default: from 16MiB to 256MiB]
    #[arg(long, value_name = "SIZE", value_parser = parse_window)]
    window: Option<u64>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

fn parse_rate(text: &str) -> Result<NonZeroU64, String> {
    let rate = parse_bytes(text.strip_suffix("/s").unwrap_or(text)).ok().and_then(NonZeroU64::new);
    rate.ok_or_else(|| "give a number of bytes a second above 0, such as 20MB/s".into())
}

fn parse_window(text: &str) -> Result<u64, &'static str> {
    parse_bytes(text).ok().filter(|&bytes| bytes > 0).ok_or("give a size above 0, such as 64MiB")
}

/// The object that `--json` prints.
#[derive(Serialize)]
struct Outcome<'a> {
    #[serde(flatten)]
    totals: &'a Measurement,
    images_per_second: f64,
    cpu_ms_per_image: f64,
    limit: &'static str,
    order: String,
    level: u8,
    threads: usize,
    isa: String,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let mut loader = build(&args)?;
    drain(&mut loader)?;
    let run = Measurement::take(&mut loader, |epochs, _| epochs < args.epochs)?;
    if args.json {
        return say_json(&Outcome {
            totals: &run,
            images_per_second: run.images_per_second(),
            cpu_ms_per_image: run.cpu_ms_per_image(),
            limit: run.limit(),
            order: loader.order().to_string(),
            level: loader.level(),
            threads: loader.threads(),
            isa: Isa::best().to_string(),
        });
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
    ))?;
    if run.requests + run.bytes_from_cache > 0 {
        let (cached, requests) = (bytes(run.bytes_from_cache), counted(run.requests, "request"));
        say(format_args!(
            "{cached} from the cache; {requests}, of which {} repeated",
            run.retries
        ))?;
    }
    say(format_args!(
        "The limit is {}: {:.0}% of the time was spent waiting for storage, and {:.0}% for decoding",
        run.limit(),
        100.0 * run.storage_wait_seconds / run.seconds,
        100.0 * run.decode_wait_seconds / run.seconds,
    ))
}

fn build(args: &Args) -> pcr_loader::Result<Loader> {
    let dataset = args.dataset.open()?.with_cache(args.cache_dir.clone(), args.cache_size)?;
    let mut builder = Builder::new(dataset)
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
    if let Some(midpoint) = args.midpoint.choice() {
        builder = builder.decode_options(DecodeOptions::default().midpoint(midpoint));
    }
    if let Some(rate) = args.bandwidth {
        builder = builder.bandwidth(rate);
    }
    if let Some(bytes) = args.window {
        builder = builder.window(bytes);
    }
    builder.build()
}

/// Loads one epoch, and drops its batches.
pub fn drain(loader: &mut Loader) -> pcr_loader::Result<()> {
    loader.next_epoch().try_for_each(|batch| batch.map(drop))
}

/// Totals over some whole epochs.
#[derive(Serialize)]
pub struct Measurement {
    images: u64,
    bytes_read: u64,
    bytes_from_cache: u64,
    requests: u64,
    retries: u64,
    storage_wait_seconds: f64,
    #[serde(skip)]
    storage_busy_seconds: f64,
    decode_wait_seconds: f64,
    seconds: f64,
    #[serde(skip)]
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
            bytes_from_cache: after.bytes_from_cache - before.bytes_from_cache,
            requests: after.requests - before.requests,
            retries: after.retries - before.retries,
            storage_wait_seconds: after.storage_wait_seconds - before.storage_wait_seconds,
            storage_busy_seconds: after.storage_busy_seconds - before.storage_busy_seconds,
            decode_wait_seconds: after.decode_wait_seconds - before.decode_wait_seconds,
            seconds: start.elapsed().as_secs_f64(),
            cpu_seconds: cpu_start.try_elapsed()?.as_secs_f64(),
        })
    }

    pub fn images_per_second(&self) -> f64 {
        self.images as f64 / self.seconds
    }

    /// A link that is only a little too slow causes short waits, but is hardly ever idle.
    fn limit(&self) -> &'static str {
        let storage = self.storage_wait_seconds;
        let is_saturated =
            self.storage_busy_seconds > 0.9 * self.seconds && storage > 0.1 * self.seconds;
        if storage > self.decode_wait_seconds || is_saturated { "storage" } else { "decoding" }
    }

    fn cpu_ms_per_image(&self) -> f64 {
        1000.0 * self.cpu_seconds / self.images as f64
    }
}
