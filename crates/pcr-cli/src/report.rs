//! `pcr report`

use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressFinish};
use pcr_format::Manifest;
use pcr_loader::Dataset;
use pcr_report::{MAX_EXAMPLES, MAX_SIZE, Report, Survey};

use crate::info::level_names;
use crate::location::Location;
use crate::midpoint::Midpoint;
use crate::terminal::{say, say_json};
use crate::units::{bytes, counted};
use crate::{exactness, output};

const HTML: &[&str] = &["html", "htm"];

/// Recommend a level, and show the bytes, speed and quality of each on one HTML page
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    dataset: Location,
    /// The page to write [default: report.html, or none with --json]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also name the lowest level whose centre crops reach this mean MS-SSIM
    #[arg(long, value_name = "MS-SSIM", default_value_t = 0.95, value_parser = parse_threshold)]
    threshold: f64,
    /// The most samples to measure
    #[arg(long, value_name = "N", default_value_t = 500, value_parser = clap::value_parser!(u64).range(1..))]
    samples: u64,
    /// Chooses the samples and their training crops
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The side of the crops to compare [default: the dataset's train size]
    #[arg(long, value_name = "PIXELS", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_SIZE)))]
    size: Option<u32>,
    #[command(flatten)]
    midpoint: Midpoint,
    /// Worst cases to show, and as many typical ones
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u8).range(..=MAX_EXAMPLES as i64))]
    examples: u8,
    /// Measuring threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

fn parse_threshold(text: &str) -> Result<f64, &'static str> {
    let threshold = text.parse().ok().filter(|value| (0.0..=1.0).contains(value));
    threshold.ok_or("give a number from 0 to 1, such as 0.95")
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let dataset = args.dataset.open()?;
    let page = args.output.clone().or_else(|| (!args.json).then(|| "report.html".into()));
    if let Some(page) = &page {
        // Fail now, and not after the measuring.
        output::draft(page, HTML)?;
    }
    let report = measure(&args, &dataset)?;
    if let Some(page) = &page {
        output::write(page, HTML, &report.to_html())?;
    }
    if args.json {
        return say_json(&report);
    }
    say_levels(&report, dataset.manifest())?;
    page.map_or(Ok(()), |page| say(format_args!("Wrote {}", page.display())))
}

fn measure(args: &Args, dataset: &Dataset) -> pcr_report::Result<Report> {
    let mut survey = Survey::new(dataset.clone())
        .threshold(args.threshold)
        .samples(args.samples)
        .seed(args.seed)
        .examples(args.examples.into());
    if let Some(midpoint) = args.midpoint.choice() {
        survey = survey.midpoint(midpoint);
    }
    if let Some(size) = args.size {
        survey = survey.size(size);
    }
    if let Some(threads) = args.threads {
        survey = survey.threads(threads.into());
    }
    let bar = ProgressBar::new(args.samples.min(dataset.len()));
    let bar = bar.with_finish(ProgressFinish::AndClear);
    survey.run_watched(|| bar.inc(1))
}

fn say_levels(report: &Report, manifest: &Manifest) -> anyhow::Result<()> {
    say("                      ------ training crops ------  ------ centre crops -------")?;
    say("level  bytes to read  detail lost   95th  images/s  PSNR (dB)  MS-SSIM   lowest")?;
    for (level, speed) in report.levels.iter().zip(&report.speeds) {
        say(format_args!(
            "{:>5}  {:>13}  {:>10.1}%  {:>4.0}%  {:>8}  {:>9}  {:>7.4}  {:>7.4}{}",
            level.level,
            bytes(level.bytes),
            100.0 * level.training.detail_loss,
            100.0 * level.training.detail_loss_p95,
            speed.images_per_second.map_or("unknown".into(), |speed| format!("{speed:.0}")),
            level.psnr.map_or("identical".into(), |psnr| format!("{psnr:.1}")),
            level.ms_ssim,
            level.ms_ssim_min,
            level_names(manifest, level.level),
        ))?;
    }
    say("")?;
    say(format_args!(
        "Measured {} at {} pixels. Speeds are for one thread. Mean MS-SSIM reaches {} at level {}",
        counted(report.measured, "sample"),
        report.size,
        report.threshold,
        report.lowest_passing_level,
    ))?;
    say(format_args!("Originals: {}", exactness::originals(manifest)))?;
    say(format_args!("Full: {}", exactness::full(manifest)))?;
    say(format_args!(
        "Recommended: level {}, the lowest whose training crops lose at most {:.0}% of their fine detail \
         ({:.0}% at the 95th percentile)",
        report.recommended_level,
        100.0 * report.max_detail_loss,
        100.0 * report.max_detail_loss_p95,
    ))
}
