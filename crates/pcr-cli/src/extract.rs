//! `pcr extract`

use std::path::PathBuf;

use pcr_format::Level;
use pcr_pack::Renamed;

use crate::location::Location;
use crate::progress::Bar;
use crate::terminal::{note, say};
use crate::units::{bytes, counted};

/// Write each sample as a JPEG file, at its key
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    dataset: Location,
    /// A new or empty folder
    #[arg(short, long, value_name = "FOLDER")]
    output: PathBuf,
    /// A level's number, standard or full
    #[arg(long, default_value_t = Level::Full)]
    level: Level,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let dataset = args.dataset.store()?;
    let extraction =
        pcr_pack::extract_store(&*dataset, &args.output, args.level, &mut Bar::default())?;
    for Renamed { key, path, .. } in &extraction.renamed {
        let path = path.display();
        note(format_args!("warning: {key} is in {path}, since its key is taken or no safe path"));
    }
    let (files, size) = (counted(extraction.files, "JPEG file"), bytes(extraction.bytes));
    say(format_args!("Wrote {files}, {size}, to {}", args.output.display()))?;
    if let Some(path) = &extraction.inventory {
        say(format_args!("Their labels and fields are in {}", path.display()))?;
    }
    match dataset.manifest().reencoded() {
        0 => Ok(()),
        count => {
            say(format_args!("{count} of them were re-encoded, and keep their sources' names"))
        }
    }
}
