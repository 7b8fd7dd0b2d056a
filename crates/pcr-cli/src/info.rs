//! `pcr info`

use pcr_format::{Field, Manifest};
use serde::Serialize;

use crate::location::Location;
use crate::terminal::{say, say_json};
use crate::units::{bytes, counted};
use crate::{exactness, midpoint};

const CLASSES_SHOWN: usize = 8;

/// Show a dataset's classes, size and levels
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    dataset: Location,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let dataset = args.dataset.open()?;
    if args.json {
        return say_json(&Info::new(dataset.manifest()));
    }
    say_overview(dataset.manifest())?;
    say("")?;
    say_levels(dataset.manifest())
}

/// The object that `--json` prints.
#[derive(Serialize)]
struct Info<'a> {
    id: String,
    samples: u64,
    classes: &'a [String],
    fields: Vec<FieldInfo<'a>>,
    max_side: Option<u32>,
    background: Option<[u8; 3]>,
    window: Option<(u16, u16)>,
    records: usize,
    reencoded: u64,
    lossy: u64,
    originals: u64,
    original_bytes: u64,
    source_bytes: u64,
    dataset_bytes: u64,
    ladder: &'a str,
    train_size: u32,
    standard_level: u8,
    fitted_for_midpoint: u64,
    levels: Vec<LevelInfo>,
}

#[derive(Serialize)]
struct FieldInfo<'a> {
    name: &'a str,
    r#type: String,
}

#[derive(Serialize)]
struct LevelInfo {
    level: u8,
    bytes: u64,
}

impl<'a> Info<'a> {
    fn new(manifest: &'a Manifest) -> Self {
        let level = |level| LevelInfo { level, bytes: manifest.level_bytes(level) };
        let field = |f: &'a Field| FieldInfo { name: f.name(), r#type: f.kind().to_string() };
        Self {
            id: manifest.id().to_string(),
            samples: manifest.samples(),
            classes: manifest.classes(),
            fields: manifest.fields().iter().map(field).collect(),
            max_side: manifest.packing().max_side,
            background: manifest.packing().background,
            window: manifest.packing().window,
            records: manifest.records().len(),
            reencoded: manifest.reencoded(),
            lossy: manifest.lossy(),
            originals: manifest.originals(),
            original_bytes: manifest.original_bytes(),
            source_bytes: manifest.source_bytes(),
            dataset_bytes: manifest.dataset_bytes(),
            ladder: &manifest.packing().ladder,
            train_size: manifest.packing().train_size,
            standard_level: manifest.standard_level(),
            fitted_for_midpoint: manifest.fitted_for_midpoint(),
            levels: (1..=manifest.levels()).map(level).collect(),
        }
    }
}

fn say_overview(manifest: &Manifest) -> anyhow::Result<()> {
    let (packing, classes) = (manifest.packing(), manifest.classes());
    let names = match classes.len() {
        0 => "none".into(),
        count @ ..=CLASSES_SHOWN => format!("{count}: {}", classes.join(", ")),
        count => format!("{count}: {}, …", classes[..CLASSES_SHOWN].join(", ")),
    };
    let size = format!(
        "{} in {}, from {} of sources",
        bytes(manifest.dataset_bytes()),
        counted(manifest.records().len() as u64, "record"),
        bytes(manifest.source_bytes()),
    );
    let fields = manifest.fields().iter().map(|f| format!("{} ({})", f.name(), f.kind()));
    let facts = [
        ("id", manifest.id().to_string()),
        ("samples", manifest.samples().to_string()),
        ("re-encoded", manifest.reencoded().to_string()),
        ("originals", exactness::originals(manifest)),
        ("full", exactness::full(manifest)),
        ("classes", names),
        ("fields", fields.reduce(|a, b| format!("{a}, {b}")).unwrap_or("none".into())),
        ("size", size),
        ("ladder", format!("{}, for {}-pixel crops", packing.ladder, packing.train_size)),
        ("midpoint", midpoint::describe(manifest)),
    ];
    let window =
        packing.window.map(|(low, high)| ("window", format!("{low} to {high}, of 16 bits")));
    facts
        .into_iter()
        .chain(window)
        .try_for_each(|(name, value)| say(format_args!("{name:<12}{value}")))
}

fn say_levels(manifest: &Manifest) -> anyhow::Result<()> {
    say("level  bytes to read  per sample  of source")?;
    for level in 1..=manifest.levels() {
        let size = manifest.level_bytes(level);
        let name = level_names(manifest, level);
        let share = match manifest.source_bytes() {
            0 => "-".into(),
            source => format!("{:.3}", size as f64 / source as f64),
        };
        let each = bytes(size / manifest.samples().max(1));
        say(format_args!("{level:>5}  {:>13}  {each:>10}  {share:>9}{name}", bytes(size)))?;
    }
    Ok(())
}

/// The end of a level's row in a table.
pub fn level_names(manifest: &Manifest, level: u8) -> &'static str {
    match (level == manifest.standard_level(), level == manifest.levels()) {
        (true, true) => "  standard, full",
        (true, false) => "  standard",
        (false, true) => "  full",
        (false, false) => "",
    }
}
