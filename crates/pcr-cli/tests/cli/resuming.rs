use std::fs;
use std::ops::ControlFlow;
use std::time::Duration;

use pcr_pack::{OnError, Packer, Progress, Stage};

use crate::support::*;

const PACK: &str = "pack src -o out --record-size 4KiB --on-error skip --json";

fn interrupted(scratch: &Scratch) {
    let mut stop = |progress: Progress| match (progress.stage, progress.done) {
        (Stage::Packing, 30) => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    let _ = fs::remove_dir_all(scratch.path("out"));
    let packer = Packer::new(scratch.path("out")).record_size(4096).on_error(OnError::Skip);
    packer.pack(pcr_pack::source::open(&[scratch.path("src")]).unwrap(), &mut stop).unwrap_err();
}

/// Runs the command again, checks that it ends as an unbroken run does, and returns how much it kept.
fn rerun(scratch: &Scratch, options: &str) -> u64 {
    let command = format!("{PACK}{options}").replace("src", scratch.path("src").to_str().unwrap());
    let fresh = scratch.pcr(&command.replace("-o out", "-o fresh --overwrite")).json();
    let resumed = scratch.pcr(&command).json();
    assert!(files(&scratch.path("out")) == files(&scratch.path("fresh")));
    assert_eq!(resumed["rejected"], fresh["rejected"]);
    resumed["kept"].as_u64().unwrap()
}

#[test]
fn a_rerun_keeps_only_the_records_that_are_still_right() {
    let scratch = Scratch::with_pets(36);
    (0..4).for_each(|n| scratch.put(&format!("src/cat/bad-{n}.jpg"), ""));
    interrupted(&scratch);
    let kept = rerun(&scratch, "");
    assert!(kept > 20);
    let data = scratch.open("fresh");
    let (second, key) =
        (data.manifest().records()[1].name(), data.sample(10).unwrap().key().unwrap());

    interrupted(&scratch);
    scratch.put(&format!("out/{second}"), "damaged");
    assert_eq!(rerun(&scratch, ""), data.manifest().ids(1).start);
    interrupted(&scratch);
    scratch.put(&format!("src/{key}"), jpeg(77, 40));
    assert!((1..=10).contains(&rerun(&scratch, "")));
    interrupted(&scratch);
    assert_eq!(rerun(&scratch, " --train-size 64"), 0);
}

#[test]
#[cfg(unix)]
fn a_killed_run_leaves_no_dataset_and_its_records_are_kept() {
    let (scratch, image) = (Scratch::new(), jpeg(0, 400));
    (0..150).for_each(|n| scratch.put(&format!("src/{n}.jpg"), &image));
    let command = PACK.replace("src", scratch.path("src").to_str().unwrap());
    let mut packer = scratch.command(&format!("{command} --threads 1")).spawn().unwrap();
    let has_record = || fs::metadata(scratch.path("out/.pcr-journal")).is_ok_and(|m| m.len() > 0);
    while !has_record() && packer.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(1));
    }
    packer.kill().unwrap();
    packer.wait().unwrap();
    if scratch.path("out/manifest.pcr").exists() {
        return skip("the packer finished before it could be killed");
    }
    assert!(rerun(&scratch, "") > 0);
}
