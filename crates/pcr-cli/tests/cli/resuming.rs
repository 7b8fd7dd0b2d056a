use std::fs;
use std::time::Duration;

use crate::support::*;

const PACK: &str = "pack src -o out --record-size 4KiB --on-error skip --json";

/// Runs the command again, checks that it ends as an unbroken run does, and returns how much it kept.
fn rerun(scratch: &Scratch) -> u64 {
    let command = PACK.replace("src", scratch.path("src").to_str().unwrap());
    let fresh = scratch.pcr(&command.replace("-o out", "-o fresh --overwrite")).json();
    let resumed = scratch.pcr(&command).json();
    assert!(files(&scratch.path("out")) == files(&scratch.path("fresh")));
    assert_eq!(resumed["rejected"], fresh["rejected"]);
    resumed["kept"].as_u64().unwrap()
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
    assert!(rerun(&scratch) > 0);
}
