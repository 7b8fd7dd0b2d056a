//! Simulates the `locality` order on a large cluster, with the loader's own planner and no data.

use std::f64::consts::TAU;
use std::hint::black_box;
use std::time::Instant;

use clap::{Parser, value_parser};
use pcr_loader::LocalitySimulation;

#[derive(Parser)]
struct Args {
    #[arg(long, default_value_t = 1_281_167)]
    samples: u64,
    #[arg(long, default_value_t = 1024, value_parser = value_parser!(u64).range(1..=1 << 20))]
    ranks: u64,
    #[arg(long, default_value_t = 10, value_parser = value_parser!(u64).range(1..))]
    epochs: u64,
}

fn main() -> anyhow::Result<()> {
    let Args { samples, ranks, epochs } = Args::parse();
    anyhow::ensure!(samples >= 128 * ranks, "give at least 128 samples for each rank");
    if cfg!(debug_assertions) {
        println!("This is a debug build, so its times are too long.");
    }
    println!("Simulation of {ranks} ranks and {samples} samples");
    println!("batch  moved  formula  paper  most transfers  ms a step: median  99th percentile");
    for (batch, paper) in [(32, 6.9), (64, 4.8), (128, 3.4)] {
        let (mut moved, mut most, mut times) = (0, 0, Vec::new());
        for epoch in 0..epochs {
            let rank = epoch * ranks / epochs;
            let planner = LocalitySimulation::new(samples, batch, (rank, ranks), epoch);
            for step in 0..planner.steps() {
                let start = Instant::now();
                assert_eq!(black_box(planner.plan(step)) as u64, batch);
                times.push(start.elapsed().as_secs_f64() * 1000.0);
                let (samples, transfers) = planner.moves(step);
                (moved, most) = (moved + samples, most.max(transfers));
            }
        }
        times.sort_by(f64::total_cmp);
        let moved = 100.0 * moved as f64 / (times.len() as u64 * batch * ranks) as f64;
        let formula = 100.0 * ((1.0 - 1.0 / ranks as f64) / (TAU * batch as f64)).sqrt();
        let (median, slow) = (times[times.len() / 2], times[times.len() * 99 / 100]);
        println!(
            "{batch:>5}  {moved:.2}%  {formula:>6.2}%  {paper:>4}%  {most:>14}  {median:>17.2}  {slow:>15.2}"
        );
    }
    Ok(())
}
