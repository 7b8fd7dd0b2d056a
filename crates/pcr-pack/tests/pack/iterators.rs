//! The packer on sources that are not folders.

use std::ops::ControlFlow;

use pcr_format::Dataset;
use pcr_pack::source::{Data, Input, Item, Label};
use pcr_pack::{Error, OnError, Packer, Progress, Stage};

use crate::support::*;

#[test]
fn a_source_sorted_by_class_is_mixed_across_all_records() {
    let (scratch, image) = (Scratch::new(), jpeg(0, 8));
    let label = |n: i64| Label::Integer([-7, i64::MAX][n as usize / 200]);
    let source = || (0..400).map(|n| sample(&n.to_string(), label(n), image.clone()));
    Packer::new(scratch.path("out")).record_size(30_000).pack(source(), &mut ()).unwrap();
    let data = scratch.open("out");
    assert!(data.manifest().records().len() > 3 && data.manifest().classes().is_empty());
    let first = data.manifest().ids(0);
    let low = first.clone().filter(|&id| data.sample(id).unwrap().label() == Some(-7)).count();
    assert!((0.3..0.7).contains(&(low as f64 / first.count() as f64)));
    assert_eq!(pcr_pack::compare(&data, source(), &mut ()).unwrap().identical, 400);

    let relabelled = (0..400).map(|n| sample(&n.to_string(), label(n.max(200)), image.clone()));
    let differences = pcr_pack::compare(&data, relabelled, &mut ()).unwrap().differences;
    assert_eq!((differences.len(), &differences[0].reason[..]), (200, "its label differs"));
}

#[test]
fn ids_follow_the_documented_hash() {
    let scratch = Scratch::new();
    let mut keys = ["a", "b", "c", "d", "e", "f"];
    let items = (0..).zip(keys).map(|(n, key)| sample(key, Label::None, jpeg(n, 16)));
    Packer::new(scratch.path("out")).pack(items, &mut ()).unwrap();
    keys.sort_by_key(|key| *blake3::hash(&[&[0; 8], key.as_bytes()].concat()).as_bytes());
    let data = scratch.open("out");
    assert_eq!([0, 1, 2, 3, 4, 5].map(|id| data.sample(id).unwrap().key().unwrap()), keys);
}

#[test]
fn an_io_error_is_never_a_skipped_sample() {
    let scratch = Scratch::new();
    let gone = Input::new("gone", Label::None, Data::File(scratch.path("gone.jpg")));
    let source = [sample("here", Label::None, jpeg(0, 8)), Ok(Item::Sample(gone))];
    let result = Packer::new(scratch.path("out")).on_error(OnError::Skip).pack(source, &mut ());
    assert!(matches!(result, Err(Error::Io { path, .. }) if path.ends_with("gone.jpg")));
    assert!(!scratch.path("out").exists());
}

#[test]
fn class_names_and_integers_do_not_mix() {
    let labels = [("a", Label::Integer(0)), ("b", Label::Class("cat".into()))];
    let source = labels.map(|(key, label)| sample(key, label, jpeg(0, 8)));
    let result = Packer::new(Scratch::new().path("out")).pack(source, &mut ());
    assert!(matches!(result, Err(Error::Misuse(_))));
}

#[test]
fn a_second_packer_is_turned_away_and_a_stopped_one_leaves_no_dataset() {
    let scratch = Scratch::with_pets(8);
    let mut watcher = |progress: Progress| {
        if (progress.stage, progress.done) != (Stage::Packing, 4) {
            return ControlFlow::Continue(());
        }
        scratch.pack_with("src", "out", |p| p.overwrite(true)).fails_with("another run");
        ControlFlow::Break(())
    };
    let source = pcr_pack::source::open(&[scratch.path("src")]).unwrap();
    let result = Packer::new(scratch.path("out")).record_size(1).pack(source, &mut watcher);
    assert!(matches!(result, Err(Error::Stopped)));
    assert!(Dataset::open(scratch.path("out")).unwrap_err().to_string().contains("not a dataset"));
}
