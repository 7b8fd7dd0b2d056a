//! Reads one sample at every level, with no codec, thread pool or async runtime.
//!
//! `cargo run -p read-sample -- DATASET [ID] [OUTPUT.jpg]` saves the `standard` level if a file is named.

use std::error::Error;
use std::process::ExitCode;

use pcr_format::{Dataset, Level};

fn main() -> ExitCode {
    let Err(error) = show() else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

fn show() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let data = Dataset::open(args.next().ok_or("usage: read-sample DATASET [ID] [OUTPUT.jpg]")?)?;
    let id = args.next().map_or(Ok(0), |id| id.parse())?;

    let sample = data.sample(id)?;
    let (width, height) = sample.size();
    println!("sample {id} of {}: {:?}, {width}×{height}", data.len(), sample.key()?);
    if let Some(label) = sample.label() {
        println!("label {label}");
    }
    for level in 1..=data.manifest().levels() {
        println!("level {level}: a JPEG of {} bytes", sample.jpeg(Level::Number(level))?.len());
    }
    if let Some(path) = args.next() {
        std::fs::write(path, sample.jpeg(Level::Standard)?)?;
    }
    Ok(())
}
