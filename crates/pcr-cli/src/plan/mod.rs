//! `pcr plan`

mod json;
mod model;
mod plot;

use std::path::PathBuf;

use anyhow::{bail, ensure};
use clap::value_parser;

use crate::location::parse_option;
use crate::output;
use crate::terminal::{say, say_json};
use crate::units::{bytes, counted, duration, parse_bytes};
use json::Plan;
use model::{Model, Strategy, moved_share};

/// Predict a cluster's epoch time and bottleneck, for each level and way of caching
#[derive(clap::Args)]
pub struct Args {
    /// The dataset's folder or URL
    #[arg(required_unless_present = "samples", conflicts_with_all = ["samples", "sample_size"])]
    dataset: Option<PathBuf>,
    /// How to reach it, such as endpoint=URL or anonymous=true (repeat for several)
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_option)]
    storage_option: Vec<(String, String)>,
    /// The number of samples, in place of a dataset
    #[arg(long, value_name = "N", requires = "sample_size", value_parser = value_parser!(u64).range(1..))]
    samples: Option<u64>,
    /// A sample's mean size up to each level, such as 12kB,36kB,104kB
    #[arg(long, value_name = "SIZES", value_delimiter = ',', value_parser = parse_size)]
    sample_size: Vec<f64>,
    /// The number of training processes
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=1 << 20))]
    ranks: u64,
    /// Samples in each rank's batch
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = value_parser!(u64).range(1..=1 << 20))]
    batch_size: u64,
    /// What storage gives to all ranks together, such as 2GB/s
    #[arg(long, value_name = "RATE", value_parser = parse_bandwidth)]
    storage_bandwidth: f64,
    /// What all ranks together can send each other [default: no limit]
    #[arg(long, value_name = "RATE", value_parser = parse_bandwidth)]
    network_bandwidth: Option<f64>,
    /// Each rank's cache [default: large enough]
    #[arg(long, value_name = "SIZE", value_parser = parse_bytes)]
    cache_size: Option<u64>,
    /// Images a second that one rank decodes, as from `pcr bench`: one rate, or one for each level [default: no limit]
    #[arg(long, value_name = "RATES", value_delimiter = ',', value_parser = parse_rate)]
    decode_rate: Vec<f64>,
    /// Images a second that one rank trains on
    #[arg(long, value_name = "RATE", value_parser = parse_rate)]
    train_rate: f64,
    /// Write a plot of epoch time against ranks, as SVG
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

fn parse_size(text: &str) -> Result<f64, String> {
    match parse_bytes(text)? {
        0 => Err("give a size above 0".into()),
        size => Ok(size as f64),
    }
}

fn parse_bandwidth(text: &str) -> Result<f64, String> {
    parse_size(text.strip_suffix("/s").unwrap_or(text))
}

fn parse_rate(text: &str) -> Result<f64, &'static str> {
    let rate = text.parse().ok().filter(|rate| (1e-6..=1e12).contains(rate));
    rate.ok_or("give a number of images a second above 0, such as 2500")
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let (models, standard) = models(&args)?;
    let title = |model: &Model| {
        let standard = if Some(model.level) == standard { " (standard)" } else { "" };
        format!("level {}{standard}: {}", model.level, bytes(model.bytes as u64))
    };
    if let Some(path) = &args.output {
        output::write(path, &["svg"], &plot::svg(&models, args.ranks, title))?;
    }
    if args.json {
        return say_json(&Plan::new(&models, args.ranks, standard));
    }
    say(format_args!(
        "{} on {}. The locality order moves {:.1}% of each batch.",
        counted(models[0].samples, "sample"),
        counted(args.ranks, "rank"),
        100.0 * moved_share(args.ranks, args.batch_size)
    ))?;
    models.iter().try_for_each(|model| say_level(model, args.ranks, &title(model)))?;
    args.output.map_or(Ok(()), |path| say(format_args!("Wrote {}", path.display())))
}

/// One for each level, and the dataset's standard level.
fn models(args: &Args) -> anyhow::Result<(Vec<Model>, Option<u8>)> {
    let (samples, sizes, standard): (_, Vec<_>, _) = match &args.dataset {
        Some(location) => {
            let options = args.storage_option.iter().cloned().collect();
            let dataset = pcr_loader::Dataset::open_with(location, &options)?;
            let manifest = dataset.manifest();
            let sizes = (1..=manifest.levels()).map(|level| manifest.level_bytes(level) as f64);
            (manifest.samples(), sizes.collect(), Some(manifest.standard_level()))
        }
        None => {
            let samples = args.samples.unwrap_or_default();
            (samples, args.sample_size.iter().map(|size| size * samples as f64).collect(), None)
        }
    };
    // A dataset's own sizes may fall at `full`, where small PNGs stand in for their levels.
    ensure!(
        args.sample_size.is_sorted() && sizes.len() <= u8::MAX.into(),
        "give --sample-size up to 255 sizes from the lowest level up, each with the levels below it"
    );
    let (levels, global_batch) = (sizes.len(), args.ranks * args.batch_size);
    ensure!(
        samples >= global_batch,
        "{samples} samples do not fill a global batch of {global_batch}; lower --ranks or --batch-size"
    );
    let decode_rates = match args.decode_rate[..] {
        [] => vec![f64::INFINITY; levels],
        [rate] => vec![rate; levels],
        ref rates if rates.len() == levels => rates.to_vec(),
        ref rates => bail!("--decode-rate has {} rates; give one, or {levels}", rates.len()),
    };
    let model = |(level, (bytes, decode_rate))| Model {
        level,
        samples,
        bytes,
        batch_size: args.batch_size,
        storage_bandwidth: args.storage_bandwidth,
        network_bandwidth: args.network_bandwidth.unwrap_or(f64::INFINITY),
        cache_size: args.cache_size.map_or(f64::INFINITY, |size| size as f64),
        decode_rate,
        train_rate: args.train_rate,
    };
    Ok(((1..=u8::MAX).zip(sizes.into_iter().zip(decode_rates)).map(model).collect(), standard))
}

fn say_level(model: &Model, ranks: u64, title: &str) -> anyhow::Result<()> {
    let row = |[name, epoch, bottleneck, storage, peers, limit]: [&str; 6]| {
        say(format_args!(
            "  {name:<20}{epoch:>9}  {bottleneck:<10}{storage:>14}{peers:>12}  {limit}"
        ))
    };
    say("")?;
    say(format_args!(
        "{title}, of which {:.0}% fits the caches",
        100.0 * model.cached_share(ranks)
    ))?;
    row(["", "epoch", "bottleneck", "from storage", "from peers", "scaling stops"])?;
    Strategy::ALL.into_iter().try_for_each(|strategy| {
        let estimate = model.estimate(strategy, ranks);
        let limit = match model.scaling_limit(strategy) {
            Some(limit) => format!("at {}", counted(limit, "rank")),
            None => format!("not before {}", counted(model.max_ranks(), "rank")),
        };
        let [storage, peers] =
            [estimate.storage_bytes, estimate.network_bytes].map(|b| bytes(b as u64));
        row([
            &strategy.label(),
            &duration(estimate.seconds),
            estimate.bottleneck,
            &storage,
            &peers,
            &limit,
        ])
    })
}
