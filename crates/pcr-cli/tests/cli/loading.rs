//! `pcr bench` and `pcr demo`

use std::fs;

use crate::support::{Commands, Scratch, files};

#[test]
fn bench_counts_the_measured_epochs_only() {
    let scratch = Scratch::with_pets(10);
    scratch.pcr("pack src -o out").ok();
    let manifest = scratch.open("out").manifest().clone();
    let image_bytes = manifest.level_bytes(2) - manifest.level_bytes(0);
    for options in ["--task train", "--task eval --threads 3 --batch-size 4", "--bandwidth 1MB/s"] {
        let run = scratch.pcr(&format!("bench out --level 2 --epochs 2 --json {options}")).json();
        assert_eq!((&run["images"], &run["bytes_read"]), (&20.into(), &(2 * image_bytes).into()));
        assert!(
            ["images_per_second", "cpu_ms_per_image"].iter().all(|n| run[n].as_f64() > Some(0.0))
        );
    }
}

#[test]
fn bench_refuses_wrong_usage_and_damage() {
    let scratch = Scratch::with_pets(4);
    scratch.pcr("pack src -o out").ok();
    for option in ["--level 0", "--task test", "--order random", "--epochs 0", "--bandwidth 0MB/s"]
    {
        assert_eq!(scratch.pcr(&format!("bench out {option}")).status, 2, "{option}");
    }
    scratch.pcr("bench out --level 99").fails_with("no level 99");
    scratch.pcr("bench src").fails_with("not a dataset");

    let record = scratch.open("out").manifest().records()[0].clone();
    let path = scratch.path("out").join(record.name());
    let mut bytes = fs::read(&path).unwrap();
    bytes[record.level_end(1) as usize - 1] ^= 1;
    fs::write(path, bytes).unwrap();
    scratch.pcr("bench out").fails_with(record.name());
}

#[test]
fn demo_shows_each_level_of_a_folder_and_leaves_it_alone() {
    let scratch = Scratch::with_pets(3);
    let before = files(&scratch.path("src"));
    let report = scratch.pcr("demo src --keep kept").ok().out;
    let rows = report.lines().filter(|line| line.trim_start().starts_with(char::is_numeric));
    assert_eq!(rows.count(), usize::from(scratch.open("kept/dataset.pcr").manifest().levels()));
    assert!(report.contains("3 images in 2 classes") && report.contains("standard"), "{report}");
    assert_eq!(files(&scratch.path("src")), before);
    scratch.pcr("demo src --keep kept").fails_with("new folder");
}
