//! The manifest must say which samples were fitted for `midpoint`, whatever is done to a dataset.

use std::ops::ControlFlow;
use std::path::Path;

use pcr_format::{Dataset, Level};
use pcr_pack::{Copier, Editor, Ladder, Packer, Progress, Share, Stage};

use crate::editing::class;
use crate::support::*;

/// This many images must carry the mark, and the manifest must count as many.
#[track_caller]
fn assert_fitted(scratch: &Scratch, dataset: &str, expected: u64) {
    let data = scratch.open(dataset);
    let is_marked = |&id: &u64| is_marked(&data, id);
    let marked = (0..data.len()).filter(is_marked).count() as u64;
    assert_eq!((data.manifest().fitted_for_midpoint(), marked), (expected, expected));
}

fn is_marked(data: &Dataset, id: u64) -> bool {
    pcr_jpeg::is_fitted(&data.sample(id).unwrap().jpeg(Level::Number(1)).unwrap())
}

/// Four images in `src`, all large enough to hold bits back, and the released dataset in `old`.
fn with_old_and_new() -> Scratch {
    let scratch = Scratch::new();
    (0..4).for_each(|n| scratch.put(&format!("src/a/new-{n}.jpg"), grainy_jpeg(n, 200)));
    let released = concat!(env!("CARGO_MANIFEST_DIR"), "/../pcr-loader/tests/data/v1/dataset.pcr");
    for (name, bytes) in files(Path::new(released)) {
        scratch.put(&format!("old/{name}"), bytes);
    }
    scratch
}

#[test]
fn only_the_adaptive_ladder_is_fitted() {
    let scratch = with_old_and_new();
    assert_fitted(&scratch, "old", 0);
    scratch.pack("src", "new").unwrap();
    assert_fitted(&scratch, "new", 4);
    scratch.pack_with("new", "plain", |packer| packer.ladder(Ladder::libjpeg())).unwrap();
    assert_fitted(&scratch, "plain", 0);
    scratch.pack_with("plain", "again", |packer| packer.ladder(Ladder::adaptive(224))).unwrap();
    assert_fitted(&scratch, "again", 4);
}

#[test]
fn appends_edits_and_copies_keep_old_and_new_samples_apart() {
    let scratch = with_old_and_new();
    let before = scratch.contents("old");
    scratch.pack_with("src", "old", |packer| packer.append(true)).unwrap();
    assert_fitted(&scratch, "old", 4);
    let editor = Editor::new(scratch.path("old")).remove("a/new-0.jpg");
    editor.set_label(&before[0].key, class("other")).apply(&mut ()).unwrap();
    Copier::new(scratch.path("copy")).copy(scratch.path("old"), &mut ()).unwrap();
    assert_fitted(&scratch, "copy", 3);
    let after = scratch.contents("copy");
    assert!(before.iter().zip(after).all(|(before, after)| before.image == after.image));
}

#[test]
fn a_merge_keeps_what_each_input_was_unless_it_transcodes_it() {
    let scratch = with_old_and_new();
    let train_size = scratch.open("old").manifest().packing().train_size;
    scratch.pack_with("src", "new", |packer| packer.train_size(train_size)).unwrap();
    scratch.pack_with("src", "plain", |packer| packer.ladder(Ladder::spectral())).unwrap();
    for (inputs, fitted) in [("old new", 4), ("new old", 4), ("old plain", 4)] {
        scratch.merge(inputs, inputs).unwrap();
        assert_fitted(&scratch, inputs, fitted);
    }
    scratch.put("more/a/other.jpg", grainy_jpeg(9, 200));
    scratch.pack("more", "other").unwrap();
    scratch.merge("plain other", "out").unwrap();
    assert_fitted(&scratch, "out", 0);
}

#[test]
fn parts_and_resumed_runs_are_fitted() {
    let scratch = with_old_and_new();
    for index in 0..2 {
        let share = Share::new(index, 2).unwrap();
        scratch.pack_with("src", &format!("part-{index}"), |packer| packer.part(share)).unwrap();
    }
    scratch.merge("part-0 part-1", "whole").unwrap();
    assert_fitted(&scratch, "whole", 4);

    let mut stop = |progress: Progress| match (progress.stage, progress.done) {
        (Stage::Packing, 3) => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    let set = |packer: Packer| packer.record_size(1).threads(1);
    let source = pcr_pack::source::open(&[scratch.path("src")]).unwrap();
    set(Packer::new(scratch.path("out"))).pack(source, &mut stop).unwrap_err();
    assert!(scratch.pack_with("src", "out", set).unwrap().kept > 0);
    assert_fitted(&scratch, "out", 4);
}
