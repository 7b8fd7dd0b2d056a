//! `pcr pack`

use std::path::{Path, PathBuf};

use pcr_pack::{Error, OnError, Packer, Rejection, Summary};
use serde_json::{Value, json};

use crate::progress::Bar;
use crate::terminal::{note, say, say_json};
use crate::units::{bytes, counted, parse_bytes};

/// Pack folders of images into a dataset
#[derive(clap::Args)]
pub struct Args {
    /// A folder with one folder for each class, or a flat folder of images without labels
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// The folder to write
    #[arg(short, long, value_name = "DATASET")]
    output: PathBuf,
    /// How images are split into levels: adaptive, spectral, libjpeg, or a file in jpegtran's -scans syntax
    #[arg(long, default_value = "adaptive")]
    ladder: PathBuf,
    /// The side of the crops that training will take
    #[arg(long, value_name = "PIXELS", default_value_t = 224, value_parser = clap::value_parser!(u16).range(1..))]
    train_size: u16,
    /// Always skip a bad file, or always fail [default: skip, but fail on losing over 5% or a whole class]
    #[arg(long, value_name = "ACTION")]
    on_error: Option<Action>,
    /// The size at which a record ends, up to 2GiB
    #[arg(long, value_name = "SIZE", default_value = "64MiB", value_parser = parse_record_size)]
    record_size: u64,
    /// Transcoding threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// The seed of the shuffle that gives samples their ids
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Replace a dataset that is already there
    #[arg(long)]
    overwrite: bool,
    /// Scale images of over 8 bits a channel to 8, rather than reject them
    #[arg(long = "allow-16-bit")]
    allow_16_bit: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Action {
    Skip,
    Fail,
}

fn parse_record_size(text: &str) -> Result<u64, String> {
    let size = parse_bytes(text)?;
    if (1..=2 << 30).contains(&size) { Ok(size) } else { Err("give from 1 byte to 2GiB".into()) }
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let packer = Packer::new(&args.output)
        .ladder(pcr_pack::find_ladder(&args.ladder, args.train_size.into())?)
        .train_size(args.train_size.into())
        .on_error(match args.on_error {
            None => OnError::Tolerate,
            Some(Action::Skip) => OnError::Skip,
            Some(Action::Fail) => OnError::Fail,
        })
        .record_size(args.record_size)
        .threads(args.threads.map_or(0, usize::from))
        .seed(args.seed)
        .overwrite(args.overwrite)
        .allow_16_bit(args.allow_16_bit);
    let result = packer.pack(pcr_pack::source::open(&args.sources)?, &mut Bar::default());
    if let Err(Error::Rejected { cause, rejected, rejects_list, .. }) = &result {
        note_rejections(rejected, rejects_list.as_deref());
        if args.json {
            say_json(&json!({"error": cause, "rejected": rejections_json(rejected)}))?;
        }
    }
    let summary = result?;
    note_rejections(&summary.rejected, summary.rejects_list.as_deref());
    for key in &summary.ignored {
        note(format_args!("ignored {key}: it is no image, and lies beside the class folders"));
    }
    for class in &summary.empty_classes {
        note(format_args!("warning: class {class} has no samples, but keeps its index"));
    }
    if args.json { say_json(&summary_json(&summary)) } else { say_summary(&summary, &args.output) }
}

fn note_rejections(rejected: &[Rejection], list: Option<&Path>) {
    for Rejection { key, reason, .. } in rejected {
        note(format_args!("rejected {key}: {reason}"));
    }
    match list {
        Some(list) => note(format_args!("The rejected files are listed in {}", list.display())),
        None if rejected.is_empty() => {}
        None => note("warning: the list of rejected files could not be written beside the dataset"),
    }
}

fn rejections_json(rejected: &[Rejection]) -> Value {
    rejected.iter().map(|r| json!({"key": r.key, "reason": r.reason})).collect()
}

fn summary_json(summary: &Summary) -> Value {
    let manifest = &summary.manifest;
    json!({
        "samples": manifest.samples(),
        "source_bytes": manifest.source_bytes(),
        "dataset_bytes": manifest.dataset_bytes(),
        "reencoded": manifest.reencoded(),
        "trailing_data": summary.trailing_data,
        "rejected": rejections_json(&summary.rejected),
        "ignored": summary.ignored,
        "empty_classes": summary.empty_classes,
    })
}

fn say_summary(summary: &Summary, output: &Path) -> anyhow::Result<()> {
    let manifest = &summary.manifest;
    let labels = match manifest.classes().len() as u64 {
        0 => "without classes".into(),
        classes => format!("in {}", counted(classes, "class")),
    };
    let samples = counted(manifest.samples(), "sample");
    say(format_args!("Packed {samples} {labels} into {}", output.display()))?;
    let (source, dataset) = (manifest.source_bytes(), manifest.dataset_bytes());
    let share = |size: u64| size as f64 / source as f64;
    say(format_args!(
        "{} from {} of sources ({:.3}×); level `standard` reads {:.3}×",
        bytes(dataset),
        bytes(source),
        share(dataset),
        share(manifest.level_bytes(manifest.standard_level())),
    ))?;
    let remarks = [
        (manifest.reencoded(), "re-encoded as JPEG, which is lossy"),
        (summary.trailing_data, "had data after the end of the image, which was left out"),
        (summary.rejected.len() as u64, "rejected"),
    ];
    for (count, remark) in remarks.into_iter().filter(|&(count, _)| count > 0) {
        say(format_args!("{} {remark}", counted(count, "file")))?;
    }
    Ok(())
}
