//! `pcr merge`

use std::path::PathBuf;

use anyhow::bail;
use serde::Serialize;

use crate::progress::Bar;
use crate::terminal::{say, say_json};
use crate::units::{bytes, counted};

/// Join what `pcr pack --part` wrote into one dataset
#[derive(clap::Args)]
pub struct Args {
    /// A folder that holds parts, or a part itself
    #[arg(required = true, value_name = "PARTS")]
    parts: Vec<PathBuf>,
    /// The folder to write [default: the one that holds the parts, which the dataset then replaces]
    #[arg(short, long, value_name = "DATASET")]
    output: Option<PathBuf>,
    /// Replace a dataset that is already there
    #[arg(long)]
    overwrite: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// The object that `--json` prints.
#[derive(Serialize)]
struct Merged {
    samples: u64,
    source_bytes: u64,
    dataset_bytes: u64,
    reencoded: u64,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let output = match (&args.output, &args.parts[..]) {
        (Some(output), _) | (None, [output]) => output,
        _ => bail!("the parts are in several places; say where the dataset goes with --output"),
    };
    let manifest = pcr_pack::merge(&args.parts, output, args.overwrite, &mut Bar::default())?;
    if args.json {
        return say_json(&Merged {
            samples: manifest.samples(),
            source_bytes: manifest.source_bytes(),
            dataset_bytes: manifest.dataset_bytes(),
            reencoded: manifest.reencoded(),
        });
    }
    let (samples, size) = (counted(manifest.samples(), "sample"), bytes(manifest.dataset_bytes()));
    say(format_args!("Merged {samples}, {size}, into {}", output.display()))
}
