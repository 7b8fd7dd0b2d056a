//! `pcr plan`, against figures worked out by hand.

use serde_json::Value;

use crate::support::{Commands, Scratch};

/// 100 GB at level 2, of which 100 ranks cache 80%.
const CLUSTER: &str = "plan --samples 1000000 --sample-size 20kB,100kB --ranks 100 --batch-size 32 \
    --storage-bandwidth 1GB/s --network-bandwidth 2GB/s --cache-size 800MB --train-rate 1000";

fn assert_estimate(estimate: &Value, seconds: f64, bottleneck: &str) {
    assert!((estimate["epoch_seconds"].as_f64().unwrap() - seconds).abs() < 0.01, "{estimate}");
    assert_eq!(estimate["bottleneck"], bottleneck);
}

#[test]
fn each_strategy_has_its_time_bottleneck_and_end_of_scaling() {
    let plan = Scratch::new().pcr(&format!("{CLUSTER} --decode-rate 4000,800 --json")).json();
    let (low, full) = (&plan["levels"][0], &plan["levels"][1]);
    assert_estimate(&full["no_cache"], 100.0, "storage");
    assert_estimate(&full["distributed_cache"], 80.0 * 0.99 / 2.0, "network");
    assert_estimate(&full["locality"], 20.0 + 80.0 * 0.07017, "storage");
    assert_estimate(&full["locality_with_peers"], 20.0, "storage");
    assert_estimate(&low["locality"], 10.0, "training");
    assert_eq!(full["locality_with_peers"]["network_bytes"].as_u64().unwrap() / 1_000_000, 5613);
    assert_eq!(low["no_cache"]["scaling_stops_at"], 50);
    assert_eq!(full["no_cache"]["scaling_stops_at"], 13);
    assert_eq!(low["locality"]["scaling_stops_at"], 710);

    let slow = Scratch::new().pcr(&format!("{CLUSTER} --decode-rate 500 --json")).json();
    assert_estimate(&slow["levels"][0]["locality"], 20.0, "decode");
}

#[test]
fn a_dataset_gives_the_sizes_and_the_plot_has_each_level() {
    let here = Scratch::with_pets(4);
    here.pcr("pack src -o a.pcr").ok();
    let options = "--ranks 2 --batch-size 1 --storage-bandwidth 1kB/s --train-rate 10";
    let plan = here.pcr(&format!("plan a.pcr {options} -o plan.svg --json")).json();
    let (manifest, plot) = (here.open("a.pcr").manifest().clone(), here.path("plan.svg"));
    let plot = std::fs::read_to_string(plot).unwrap();
    assert!(!plot.contains("NaN") && !plot.contains("inf"));
    for (level, figures) in (1..=manifest.levels()).zip(plan["levels"].as_array().unwrap()) {
        assert_eq!(figures["no_cache"]["storage_bytes"], manifest.level_bytes(level));
        assert!(plot.contains(&format!(">level {level}")));
    }
}

#[test]
fn figures_that_do_not_fit_together_are_refused() {
    let here = Scratch::new();
    here.pcr(&format!("{CLUSTER} --decode-rate 1,2,3")).fails_with("give one, or 2");
    here.pcr(&format!("{CLUSTER} --sample-size 1kB")).fails_with("from the lowest level up");
    here.pcr(&CLUSTER.replace("1000000", "3000")).fails_with("do not fill a global batch of 3200");
}
