//! `pcr copy`

use std::path::PathBuf;

use pcr_pack::{Copied, Copier};
use serde::Serialize;

use crate::location::StorageArgs;
use crate::progress::Bar;
use crate::terminal::{say, say_json};
use crate::units::{bytes, counted};

/// Copy a dataset between folders and buckets, checking every record and skipping those already there
#[derive(clap::Args)]
pub struct Args {
    /// The dataset's folder or URL
    source: PathBuf,
    /// The folder or URL to write
    output: PathBuf,
    /// Replace a different dataset that is already there
    #[arg(long)]
    overwrite: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    storage: StorageArgs,
}

/// The object that `--json` prints.
#[derive(Serialize)]
struct CopySummary {
    samples: u64,
    dataset_bytes: u64,
    copied_records: u64,
    copied_bytes: u64,
    skipped_records: u64,
}

/// What `pcr copy --json` prints.
pub fn copy_json(copied: &Copied) -> serde_json::Value {
    serde_json::json!(CopySummary {
        samples: copied.manifest.samples(),
        dataset_bytes: copied.manifest.dataset_bytes(),
        copied_records: copied.copied_records,
        copied_bytes: copied.copied_bytes,
        skipped_records: copied.skipped_records,
    })
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let copied = Copier::new(args.output)
        .overwrite(args.overwrite)
        .storage_options(args.storage.input())
        .output_storage_options(args.storage.output())
        .copy(args.source, &mut Bar::default())?;
    if args.json {
        return say_json(&copy_json(&copied));
    }
    let (records, size) = (counted(copied.copied_records, "record"), bytes(copied.copied_bytes));
    let (path, samples) = (copied.path.display(), counted(copied.manifest.samples(), "sample"));
    say(format_args!("Copied {records}, {size}, to {path}, which has {samples}"))?;
    if copied.skipped_records > 0 {
        say(format_args!(
            "{} already there, and intact",
            counted(copied.skipped_records, "record")
        ))?;
    }
    Ok(())
}
