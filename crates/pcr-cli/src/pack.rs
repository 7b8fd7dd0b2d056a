//! `pcr pack`

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use pcr_pack::source::Description;
use pcr_pack::{Error, OnError, Packer, Rejection, Share, Summary};

use crate::location::StorageArgs;
use crate::progress::Bar;
use crate::source::SourceArgs;
use crate::summary::{PackFailure, PackSummary};
use crate::terminal::{note, say, say_json};
use crate::units::{bytes, counted, parse_bytes};
use crate::{description, exactness, flags};

/// Pack images into a dataset
#[derive(clap::Args)]
pub struct Args {
    /// A folder (of classes, splits, images or shards), a table (CSV, TSV, JSON Lines, `path label`),
    /// an archive (tar, tar.gz, zip, WebDataset), a TFRecord or a Parquet file. Brace patterns, such as
    /// '{000..123}.tar', are expanded
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// The folder or URL to write
    #[arg(short, long, value_name = "DATASET", required_unless_present = "dry_run")]
    output: Option<PathBuf>,
    /// Only show how the source is understood, from its first samples, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// How images are split into levels: adaptive, spectral, libjpeg, or a file in jpegtran's -scans syntax [default: adaptive]
    #[arg(long)]
    ladder: Option<PathBuf>,
    /// The side of the crops that training will take [default: 224]
    #[arg(long, value_name = "PIXELS", value_parser = clap::value_parser!(u32).range(1..=65_535))]
    train_size: Option<u32>,
    /// Always skip a bad file, or always fail [default: skip, but fail on losing over 5% or a whole class]
    #[arg(long, value_name = "ACTION")]
    on_error: Option<Action>,
    /// The size at which a record ends, up to 2GiB
    #[arg(long, value_name = "SIZE", default_value = "64MiB", value_parser = parse_record_size)]
    record_size: u64,
    /// Transcoding threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// The seed of the shuffle that gives samples their ids [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Whether the dataset can give the source files back, bit for bit [default: keep]
    #[arg(long, value_name = "keep|drop")]
    originals: Option<pcr_pack::Originals>,
    /// Shrink images that have a longer side to this. That is lossy, and implies --originals drop
    #[arg(long, value_name = "PIXELS", value_parser = clap::value_parser!(u32).range(1..=65_500))]
    max_side: Option<u32>,
    /// Lay transparent images over white, black, gray, RRGGBB or R,G,B [default: drop alpha]
    #[arg(long, value_name = "COLOUR")]
    background: Option<pcr_pack::Background>,
    /// Number the classes as this dataset does, or as the lines of this text file
    #[arg(long, value_name = "DATASET|FILE")]
    classes_from: Option<PathBuf>,
    /// Pack only part I (from 0) of N, for `pcr merge`. `auto` takes both from torchrun or Slurm
    #[arg(long, value_name = "I/N|auto")]
    part: Option<Share>,
    /// Add to a dataset that is already there, keeping its ids, class numbers and options
    #[arg(long, conflicts_with_all = ["overwrite", "part"])]
    append: bool,
    /// Replace a dataset that is already there
    #[arg(long)]
    overwrite: bool,
    /// Scale images of over 8 bits a channel to 8, rather than reject them
    #[arg(long = "allow-16-bit")]
    allow_16_bit: bool,
    /// Accept 16-bit images, and scale this range of their values to 8 bits
    #[arg(long, value_name = "LOW,HIGH")]
    window: Option<pcr_pack::Window>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    storage: StorageArgs,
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
    let packer = packer(&args)?;
    let source = args.source.open(&args.sources, args.storage.input())?;
    let described = flags::reword_description(packer.describe(&source)?);
    let shows_result = args.dry_run && !args.json;
    for line in description::lines(&described) {
        if shows_result { say(line)? } else { note(line) }
    }
    // What only part of the source suggests is told once packing has read it all.
    let mut shown = HashSet::new();
    if args.dry_run || described.is_complete {
        note_once(&described.notes, &described.warnings, &mut shown);
    }
    if args.dry_run {
        return finish_dry_run(&described, args.json);
    }
    let result = packer.pack_source(&source, &mut Bar::default());
    let result = result.map_err(flags::reword_error);
    let error = result.as_ref().err().and_then(anyhow::Error::downcast_ref);
    if let Some(Error::Rejected { cause, rejected, rejects_list, .. }) = error {
        note_rejections(rejected, rejects_list.as_deref());
        if args.json {
            say_json(&PackFailure::new(cause, rejected))?;
        }
    }
    let summaries: Vec<_> = result?.into_iter().map(flags::reword_summary).collect();
    for summary in &summaries {
        note_rejections(&summary.rejected, summary.rejects_list.as_deref());
        note_once(&summary.notes, &summary.warnings, &mut shown);
        for key in summary.ignored.iter().filter(|key| shown.insert(key.to_string())) {
            note(format_args!("ignored {key}: it lies beside the samples, and is not one"));
        }
        let lacks_labels =
            summary.empty_classes.len() > 1 && summary.empty_classes == summary.manifest.classes();
        if lacks_labels {
            note(format_args!("warning: no sample in {} has a label", summary.path.display()));
        }
        for class in summary.empty_classes.iter().filter(|_| !lacks_labels) {
            note(format_args!("warning: class {class} has no samples, but keeps its index"));
        }
        if !args.json {
            say_summary(summary)?;
        }
    }
    if args.json { say_json(&PackSummary::of_source(&summaries, &described)) } else { Ok(()) }
}

/// Splits have many of their notes in common.
fn note_once(notes: &[String], warnings: &[String], shown: &mut HashSet<String>) {
    for line in notes.iter().filter(|line| shown.insert(line.to_string())) {
        let kind = if warnings.contains(line) { "warning" } else { "note" };
        note(format_args!("{kind}: {line}"));
    }
}

fn finish_dry_run(described: &Description, as_json: bool) -> anyhow::Result<()> {
    const SHOWN_REJECTIONS: usize = 5;
    for Rejection { key, reason, .. } in described.rejected.iter().take(SHOWN_REJECTIONS) {
        note(format_args!("rejected {key}: {reason}"));
    }
    if as_json {
        return say_json(&PackSummary::of_source(&[], described));
    }
    if !described.rejected.is_empty() {
        say(format_args!(
            "{} would be rejected",
            counted(described.rejected.len() as u64, "file")
        ))?;
    }
    say(match described.is_complete {
        true => "Dry run: no image was opened, and nothing was written",
        false => {
            "Dry run: nothing was written. Packing checks the rest of the source before it transcodes"
        }
    })
}

fn packer(args: &Args) -> pcr_pack::Result<Packer> {
    let mut packer = Packer::new(args.output.clone().unwrap_or_default())
        .on_error(match args.on_error {
            None => OnError::Tolerate,
            Some(Action::Skip) => OnError::Skip,
            Some(Action::Fail) => OnError::Fail,
        })
        .record_size(args.record_size)
        .threads(args.threads.map_or(0, usize::from))
        .reword_rejections(flags::reword)
        .storage_options(args.storage.input())
        .output_storage_options(args.storage.output())
        .append(args.append)
        .overwrite(args.overwrite)
        .allow_16_bit(args.allow_16_bit);
    if let Some(ladder) = &args.ladder {
        packer = packer.ladder_from(ladder)?;
    }
    if let Some(path) = &args.classes_from {
        packer = packer.classes(pcr_pack::read_classes(path)?);
    }
    packer = args.train_size.into_iter().fold(packer, Packer::train_size);
    packer = args.seed.into_iter().fold(packer, Packer::seed);
    packer = args.originals.into_iter().fold(packer, Packer::originals);
    packer = args.window.into_iter().fold(packer, Packer::window);
    packer = args.max_side.into_iter().fold(packer, Packer::max_side);
    packer = args.background.into_iter().fold(packer, Packer::background);
    Ok(args.part.into_iter().fold(packer, Packer::part))
}

fn note_rejections(rejected: &[Rejection], list: Option<&Path>) {
    for Rejection { key, reason, .. } in rejected {
        note(format_args!("rejected {key}: {reason}"));
    }
    if let Some(list) = list {
        note(format_args!("The rejected files are listed in {}", list.display()));
    }
}

fn say_summary(summary: &Summary) -> anyhow::Result<()> {
    let (manifest, output) = (&summary.manifest, summary.path.display());
    let labels = match manifest.classes().len() as u64 {
        0 => "without class names".into(),
        classes => format!("in {}", counted(classes, "class")),
    };
    let (added, all) = (counted(summary.added, "sample"), manifest.samples());
    if summary.added == all {
        say(format_args!("Packed {added} {labels} into {output}"))?;
    } else {
        say(format_args!("Added {added} to {output}, which now has {all} {labels}"))?;
    }
    if !manifest.fields().is_empty() {
        let fields = manifest.fields().iter().map(|f| format!("{} ({})", f.name(), f.kind()));
        say(format_args!("Fields: {}", fields.collect::<Vec<_>>().join(", ")))?;
    }
    let (source, dataset) = (manifest.source_bytes(), manifest.dataset_bytes());
    let share = |size: u64| size as f64 / source.max(1) as f64;
    say(format_args!(
        "{} from {} of sources ({:.3}×); level `standard` reads {:.3}×",
        bytes(dataset),
        bytes(source),
        share(dataset),
        share(manifest.level_bytes(manifest.standard_level())),
    ))?;
    say(format_args!("Originals: {}", exactness::originals(manifest)))?;
    let trailing = match manifest.originals() == manifest.samples() {
        true => "had data after the end of the image, which only the original keeps",
        false => "had data after the end of the image, which was left out",
    };
    let remarks = [
        (
            manifest.reencoded() - manifest.lossy(),
            "kept whole, and exact at `full`; the lower levels are re-encoded as JPEG",
        ),
        (manifest.lossy(), "re-encoded as JPEG, which is lossy"),
        (summary.shrunk, "shrunk by --max-side, which is lossy"),
        (
            summary.dropped_transparency,
            "had transparency, which was dropped; --background white fills it",
        ),
        (summary.kept, "kept from an earlier run's records"),
        (summary.already_packed, "passed over, since the dataset has the same sample"),
        (summary.trailing_data, trailing),
        (summary.rejected.len() as u64, "rejected"),
    ];
    for (count, remark) in remarks.into_iter().filter(|&(count, _)| count > 0) {
        say(format_args!("{} {remark}", counted(count, "file")))?;
    }
    if let Some((part, parts)) = manifest.part().zip(summary.path.parent()) {
        let (count, parts) = (part.count, parts.display());
        say(format_args!("Once all {count} parts are there, run `pcr merge` on {parts}"))?;
    }
    Ok(())
}
