//! `pcr verify`

use std::path::PathBuf;

use anyhow::bail;
use pcr_pack::{Difference, Rejection};

use crate::flags::reword;
use crate::location::Location;
use crate::progress::Bar;
use crate::source::SourceArgs;
use crate::terminal::{note, say};
use crate::units::{bytes, counted};

/// Check every byte of a dataset
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    dataset: Location,
    /// Also compare each sample's coefficients, metadata, label and fields with its source (repeat for several)
    #[arg(long, value_name = "SOURCE")]
    against: Vec<PathBuf>,
    #[command(flatten)]
    source: SourceArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let dataset = args.dataset.store()?;
    let source = args.source.open_for(&args.against, dataset.location())?.items()?;
    let manifest = dataset.manifest();
    let records = counted(manifest.records().len() as u64, "record");

    let faults = pcr_pack::verify_store(&*dataset, &mut Bar::default())?;
    if !faults.is_empty() {
        faults.iter().for_each(note);
        bail!("{} of {records} failed the check", faults.len());
    }
    let (samples, size) = (counted(manifest.samples(), "sample"), bytes(manifest.dataset_bytes()));
    say(format_args!("Intact: {samples} in {records}, {size}"))?;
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
    say(format_args!(
        "Matches the source: {} identical, {} re-encoded, {} that cannot be packed",
        comparison.identical,
        comparison.reencoded,
        comparison.rejected.len(),
    ))
}
