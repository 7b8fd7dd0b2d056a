//! `pcr demo`

mod drawing;

use std::path::{Path, PathBuf};

use anyhow::Context;
use pcr_loader::{Loader, Tail};
use pcr_pack::Packer;

use crate::bench::{Measurement, drain};
use crate::progress::Bar;
use crate::terminal::{note, say};
use crate::units::{bytes, counted};

/// Enough to measure a speed, so that a large folder does not take long.
const MAX_TIMED_SAMPLES: u64 = 2048;
const SECONDS_PER_LEVEL: f64 = 0.4;

/// Pack some images, and show the bytes and speed of each level
#[derive(clap::Args)]
pub struct Args {
    /// A folder with one folder of images for each class [default: draw some]
    folder: Option<PathBuf>,
    /// Keep the dataset, and any drawn images, in this new folder
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let Some(kept) = &args.keep else {
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        return demonstrate(args.folder, scratch.path());
    };
    std::fs::create_dir(kept)
        .with_context(|| format!("cannot make the new folder {}", kept.display()))?;
    demonstrate(args.folder, kept)?;
    say(format_args!("The dataset is in {}", kept.join("dataset.pcr").display()))
}

fn demonstrate(folder: Option<PathBuf>, scratch: &Path) -> anyhow::Result<()> {
    let images = match folder {
        Some(folder) => folder,
        None => {
            note("Drawing some images. `pcr demo FOLDER` uses your own.");
            let images = scratch.join("images");
            drawing::draw_classes(&images)?;
            images
        }
    };
    let dataset = scratch.join("dataset.pcr");
    let source = pcr_pack::source::open(&[images])?;
    let packed = Packer::new(&dataset).pack(source, &mut Bar::default());
    if let Ok(pcr_pack::Summary { rejected, .. })
    | Err(pcr_pack::Error::Rejected { rejected, .. }) = &packed
    {
        for file in rejected {
            note(format_args!("rejected {}: {}", file.key, crate::flags::reword(&file.reason)));
        }
    }
    let manifest = packed?.manifest;
    say(format_args!(
        "Packed {} in {}: {} from {} of sources",
        counted(manifest.samples(), "image"),
        counted(manifest.classes().len() as u64, "class"),
        bytes(manifest.dataset_bytes()),
        bytes(manifest.source_bytes()),
    ))?;
    say_levels(&dataset, &manifest)
}

fn say_levels(dataset: &Path, manifest: &pcr_format::Manifest) -> anyhow::Result<()> {
    let timed = 0..manifest.samples().min(MAX_TIMED_SAMPLES);
    let mut loader = Loader::builder(dataset).subset(timed).tail(Tail::Keep).build()?;
    drain(&mut loader)?;
    let threads = counted(loader.threads() as u64, "thread");
    say(format_args!("Loading shuffled 224-pixel training crops on {threads}:"))?;
    say("")?;
    say("level  bytes to read  of source  images/s")?;
    for level in 1..=manifest.levels() {
        loader.set_level(level.into())?;
        let more = |epochs, seconds| epochs == 0 || seconds < SECONDS_PER_LEVEL;
        let speed = Measurement::take(&mut loader, more)?.images_per_second();
        let size = manifest.level_bytes(level);
        let share = size as f64 / manifest.source_bytes() as f64;
        let name = crate::info::level_names(manifest, level);
        say(format_args!("{level:>5}  {:>13}  {share:>9.3}  {speed:>8.0}{name}", bytes(size)))?;
    }
    Ok(())
}
