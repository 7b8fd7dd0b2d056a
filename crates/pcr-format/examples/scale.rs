//! Times opening and reading a large dataset of made-up pieces.
//!
//! `cargo run --release -p pcr-format --example scale -- NEW_FOLDER RECORDS SAMPLES_EACH PIECE_BYTES`

use std::error::Error;
use std::fs;
use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use pcr_format::{Dataset, MANIFEST_NAME, Manifest, NewSample, Packing, RecordWriter, Section};

const LEVELS: u8 = 6;
const STANDARD: u8 = 3;
const READS: u64 = 200_000;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let [folder, records, each, piece] = &args[..] else {
        return Err("usage: scale NEW_FOLDER RECORDS SAMPLES_EACH PIECE_BYTES".into());
    };
    fs::create_dir(folder)?;
    write(Path::new(folder), records.parse()?, each.parse()?, piece.parse()?)?;

    let start = Instant::now();
    let data = Dataset::open(folder)?;
    println!("opened {} samples in {:.1?}", data.len(), start.elapsed());
    for pass in ["first pass, which maps the records", "second pass"] {
        let start = Instant::now();
        for step in 0..READS {
            let sample = data.sample(step.wrapping_mul(0x9E37_79B9_7F4A_7C15) % data.len())?;
            for level in 1..=STANDARD {
                black_box(sample.piece(Section::Level(level))?);
            }
        }
        let each = start.elapsed() / READS as u32;
        println!("{pass}: {each:.2?} for a scattered sample's entry and {STANDARD} checked pieces");
    }
    Ok(())
}

fn write(folder: &Path, records: u64, each: u64, piece: usize) -> Result<()> {
    let pieces = vec![vec![7; piece]; LEVELS.into()];
    let (mut writer, mut written) = (RecordWriter::new(LEVELS), Vec::new());
    for record in 0..records {
        for slot in 0..each {
            writer.push(&NewSample::new(&format!("{record}/{slot}.jpg"), (64, 64), &pieces))?;
        }
        let mut bytes = Vec::new();
        let record = writer.finish(&mut bytes)?;
        fs::write(folder.join(record.name()), bytes)?;
        written.push(record);
    }
    let manifest = Manifest::new(Packing::new("made-up", LEVELS, STANDARD), vec![], written)?;
    Ok(fs::write(folder.join(MANIFEST_NAME), manifest.to_bytes())?)
}
