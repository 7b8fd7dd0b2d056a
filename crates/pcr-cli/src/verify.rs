//! `pcr verify`

use std::path::PathBuf;

use anyhow::bail;
use pcr_pack::{Comparison, Difference, Rejection};

use crate::flags::reword;
use crate::location::Location;
use crate::progress::Bar;
use crate::source::SourceArgs;
use crate::terminal::{note, say};
use crate::units::{bytes, counted};

/// Check every byte of a dataset, and every original against its digest
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    dataset: Location,
    /// Also compare each sample's image, label and fields with its source (repeat for several)
    #[arg(long, value_name = "SOURCE")]
    against: Vec<PathBuf>,
    /// Fail unless every sample has its original, and with --against, unless that is its source file
    #[arg(long)]
    originals: bool,
    /// Check the stored bytes alone, without rebuilding the originals
    #[arg(long, conflicts_with_all = ["against", "originals"])]
    quick: bool,
    #[command(flatten)]
    source: SourceArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let dataset = args.dataset.store()?;
    let source =
        args.source.open_for(&args.against, args.dataset.options(), dataset.location())?.items()?;
    let manifest = dataset.manifest();
    let records = counted(manifest.records().len() as u64, "record");

    // A comparison rebuilds the originals itself.
    let rebuilds = !args.quick && args.against.is_empty();
    let check = if rebuilds { pcr_pack::verify_originals } else { pcr_pack::verify_store };
    let faults = check(&*dataset, &mut Bar::default())?;
    if !faults.is_empty() {
        faults.iter().for_each(note);
        bail!("{} of {records} failed the check", faults.len());
    }
    let (samples, size) = (counted(manifest.samples(), "sample"), bytes(manifest.dataset_bytes()));
    say(format_args!("Intact: {samples} in {records}, {size}"))?;
    let (kept, lacking) = (manifest.originals(), manifest.samples() - manifest.originals());
    if rebuilds && kept > 0 {
        say(format_args!("Checked {} against the stored digests", counted(kept, "original")))?;
    }
    if lacking > 0 {
        let lack = match kept {
            0 => "the dataset holds no originals".into(),
            _ => format!("the dataset has no original for {}", counted(lacking, "sample")),
        };
        if args.originals {
            bail!("{lack}; pack the source again with --originals keep");
        }
        say(format_args!("Keep the source files if you need them: {lack}"))?;
    }
    if args.against.is_empty() {
        return Ok(());
    }

    let comparison = pcr_pack::compare_store(&*dataset, source, &mut Bar::default())?;
    for Rejection { key, reason, .. } in &comparison.rejected {
        note(format_args!("not packed {key}: {}", reword(reason)));
    }
    for Difference { key, reason, .. } in &comparison.differences {
        note(format_args!("{key}: {}", reword(reason)));
    }
    if !comparison.differences.is_empty() {
        let count = counted(comparison.differences.len() as u64, "sample");
        bail!("the dataset differs from the source in {count}; pack it again to match");
    }
    say_matches(&comparison, args.originals)
}

/// `is_strict` asks that the dataset could replace every source file.
fn say_matches(comparison: &Comparison, is_strict: bool) -> anyhow::Result<()> {
    let Comparison { same_bytes, only_reencoded, other_originals, rejected, .. } = comparison;
    for key in other_originals {
        note(format_args!("{key}: it has the same image as the stored original, in other bytes"));
    }
    let lacking = (other_originals.len() + rejected.len()) as u64;
    if is_strict && lacking > 0 {
        bail!("the dataset cannot give back {} of the source", counted(lacking, "file"));
    }
    let others = comparison.identical + comparison.reencoded - same_bytes - only_reencoded;
    let others = match others {
        0 => String::new(),
        count => format!("{count} with the same coefficients, "),
    };
    say(format_args!(
        "Matches the source: {same_bytes} identical, {others}{only_reencoded} re-encoded, {} that \
         cannot be packed",
        rejected.len(),
    ))
}
