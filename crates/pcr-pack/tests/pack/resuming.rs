//! Going on after an interruption.

use std::fs;
use std::ops::ControlFlow;

use pcr_pack::{OnError, Packer, Progress, Stage};

use crate::support::*;

fn interrupted(scratch: &Scratch) {
    let mut stop = |progress: Progress| match (progress.stage, progress.done) {
        (Stage::Packing, 30) => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    let _ = fs::remove_dir_all(scratch.path("out"));
    let packer = Packer::new(scratch.path("out")).record_size(4096).on_error(OnError::Skip);
    packer.pack(pcr_pack::source::open(&[scratch.path("src")]).unwrap(), &mut stop).unwrap_err();
}

/// Packs again, checks that it ends as an unbroken run does, and returns how much it kept.
fn rerun(scratch: &Scratch, train_size: u32) -> u64 {
    let set = |p: Packer| p.record_size(4096).on_error(OnError::Skip).train_size(train_size);
    let fresh = scratch.pack_with("src", "fresh", |p| set(p).overwrite(true)).unwrap();
    let resumed = scratch.pack_with("src", "out", set).unwrap();
    assert!(files(&scratch.path("out")) == files(&scratch.path("fresh")));
    assert_eq!(resumed.rejected, fresh.rejected);
    resumed.kept
}

#[test]
fn a_rerun_keeps_only_the_records_that_are_still_right() {
    let scratch = Scratch::with_pets(36);
    (0..4).for_each(|n| scratch.put(&format!("src/cat/bad-{n}.jpg"), ""));
    interrupted(&scratch);
    let kept = rerun(&scratch, 224);
    assert!(kept > 20);
    let data = scratch.open("fresh");
    let (second, key) =
        (data.manifest().records()[1].name(), data.sample(10).unwrap().key().unwrap());

    interrupted(&scratch);
    scratch.put(&format!("out/{second}"), "damaged");
    assert_eq!(rerun(&scratch, 224), data.manifest().ids(1).start);
    interrupted(&scratch);
    scratch.put(&format!("src/{key}"), jpeg(77, 40));
    assert!((1..=10).contains(&rerun(&scratch, 224)));
    interrupted(&scratch);
    assert_eq!(rerun(&scratch, 64), 0);
}
