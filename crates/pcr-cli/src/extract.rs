//! `pcr extract`

use std::path::PathBuf;

use anyhow::bail;
use pcr_format::Level;
use pcr_pack::Renamed;

use crate::flags::reword_error;
use crate::location::Location;
use crate::progress::Bar;
use crate::terminal::{note, say};
use crate::units::{bytes, counted};

/// Write each sample at its key, as a JPEG file or as its original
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
    /// Write the source files, bit for bit
    #[arg(long, conflicts_with = "level")]
    originals: bool,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let dataset = args.dataset.store()?;
    let (manifest, bar) = (dataset.manifest(), &mut Bar::default());
    let extraction = match args.originals {
        true => pcr_pack::extract_originals(&*dataset, &args.output, bar),
        false => pcr_pack::extract_store(&*dataset, &args.output, args.level, bar),
    };
    let extraction = extraction.map_err(reword_error)?;
    for Renamed { key, path, .. } in &extraction.renamed {
        let path = path.display();
        note(format_args!("warning: {key} is in {path}, since its key is taken or no safe path"));
    }
    let kind = if args.originals { "original" } else { "JPEG file" };
    let (files, size) = (counted(extraction.files, kind), bytes(extraction.bytes));
    say(format_args!("Wrote {files}, {size}, to {}", args.output.display()))?;
    if let Some(path) = &extraction.inventory {
        say(format_args!("Their labels and fields are in {}", path.display()))?;
    }
    if !extraction.missing.is_empty() {
        extraction.missing.iter().for_each(|key| note(format_args!("no original for {key}")));
        let count = counted(extraction.missing.len() as u64, "sample");
        bail!("the dataset has no original for {count}; leave out --originals to get JPEG files");
    }
    let count = manifest.reencoded();
    if count > 0 && !args.originals {
        say(format_args!("{count} of them were re-encoded, and keep their sources' names"))?;
        if count > manifest.lossy() {
            say("--originals gives the source files instead")?;
        }
    }
    Ok(())
}
