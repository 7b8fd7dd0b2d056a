//! `pcr merge`

use std::path::PathBuf;

use anyhow::bail;
use pcr_format::Manifest;
use pcr_pack::Merger;
use serde_json::json;

use crate::location::StorageArgs;
use crate::progress::Bar;
use crate::terminal::{say, say_json};
use crate::units::{bytes, counted};

/// Join what `pcr pack --part` wrote, or whole datasets, into one dataset
#[derive(clap::Args)]
pub struct Args {
    /// The folder or URL of a dataset, of a part, or that holds parts
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The folder or URL to write [default: the one that holds the parts, which the dataset then replaces]
    #[arg(short, long, value_name = "DATASET")]
    output: Option<PathBuf>,
    /// Replace a dataset that is already there
    #[arg(long)]
    overwrite: bool,
    /// Put this before the keys of a whole dataset (give it once for each; it may be empty)
    #[arg(long, value_name = "TEXT")]
    key_prefix: Vec<String>,
    #[command(flatten)]
    storage: StorageArgs,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let output = match (&args.output, &args.inputs[..]) {
        (Some(output), _) | (None, [output]) => output,
        _ => bail!("the inputs are in several places; say where the dataset goes with --output"),
    };
    let manifest = Merger::new(output)
        .overwrite(args.overwrite)
        .key_prefix(args.key_prefix)
        .storage_options(args.storage.input())
        .output_storage_options(args.storage.output())
        .merge(&args.inputs, &mut Bar::default())?;
    if args.json {
        return say_json(&merge_json(&manifest));
    }
    let (samples, size) = (counted(manifest.samples(), "sample"), bytes(manifest.dataset_bytes()));
    // A URL is not repeated, since it may hold a password or a token.
    let place = if pcr_store::is_url(output) {
        String::new()
    } else {
        format!(", into {}", output.display())
    };
    say(format_args!("Merged {samples}, {size}{place}"))
}

/// The object that `--json` prints.
pub fn merge_json(manifest: &Manifest) -> serde_json::Value {
    json!({
        "samples": manifest.samples(),
        "source_bytes": manifest.source_bytes(),
        "dataset_bytes": manifest.dataset_bytes(),
        "reencoded": manifest.reencoded(),
    })
}
