//! Packing in parts, and merging them.

use std::fs;

use pcr_format::Dataset;
use pcr_pack::{Ladder, Packer, Share};

use crate::support::*;

fn part(index: u32, count: u32) -> impl FnOnce(Packer) -> Packer {
    move |packer| packer.part(Share::new(index, count).unwrap())
}

#[test]
fn parts_that_do_not_belong_together_are_refused() {
    let scratch = Scratch::with_pets(8);
    scratch.put("other/ant/0.jpg", jpeg(0, 16));
    scratch.put("src/short.csv", "path,label\ncat/0.jpg,cat\ndog/1.jpg,dog\n");
    scratch.put("src/aged.csv", "path,label,age\ncat/0.jpg,cat,1\ndog/1.jpg,dog,2\n");
    fs::rename(scratch.path("src/short.csv"), scratch.path("short.csv")).unwrap();
    scratch.pack_with("src", "first", part(0, 2)).unwrap();
    type Set = fn(Packer) -> Packer;
    let second: Set = |p| part(1, 2)(p);
    let others: [(_, Set, _); 8] = [
        ("other", second, "the classes"),
        ("src/aged.csv", second, "the fields"),
        ("src", |p| part(1, 2)(p).ladder(Ladder::spectral()), "the ladder"),
        ("src", |p| part(1, 2)(p).seed(1), "the seed"),
        ("src", |p| part(1, 3)(p), "the number of parts"),
        ("short.csv", second, "the source's keys"),
        ("src", |p| part(0, 2)(p), "the same part"),
        ("src", |p| p, "a whole dataset"),
    ];
    for (n, (source, set, words)) in others.into_iter().enumerate() {
        let root = (source == "short.csv").then(|| scratch.path("src"));
        let options = reading(|options| options.roots.extend(root));
        scratch.pack_splits(source, &options, &format!("second-{n}"), set).unwrap();
        scratch.merge(&format!("first second-{n}"), "out").fails_with(words);
    }
    scratch.pack_with("src", "first", part(1, 2)).unwrap();
    let name = scratch.open("first/part-1-of-2").manifest().records()[0].name().to_owned();
    scratch.put(&format!("first/part-1-of-2/{name}"), "short");
    scratch.merge("first", "out").fails_with(&name);
    assert!(Dataset::open(scratch.path("out")).unwrap_err().to_string().contains("out"));
}

#[test]
fn parts_from_before_and_after_a_correction_are_refused() {
    let scratch = Scratch::with_pets(8);
    let table = |label: &str, age: u32| {
        let rows = (1..8).map(|n| format!("{0}/{n}.jpg,{0},1\n", ["cat", "dog"][n % 2]));
        format!("path,label,age\ncat/0.jpg,{label},{age}\n{}", rows.collect::<String>())
    };
    for (output, corrected) in [("labels", table("dog", 1)), ("fields", table("cat", 2))] {
        scratch.put("src/list.csv", table("cat", 1));
        scratch.pack_with("src/list.csv", output, part(0, 2)).unwrap();
        scratch.put("src/list.csv", corrected);
        scratch.pack_with("src/list.csv", output, part(1, 2)).unwrap();
        scratch.merge(output, output).fails_with("label, fields or image; pack every part again");
        scratch.pack_with("src/list.csv", output, part(0, 2)).unwrap();
        scratch.merge(output, output).unwrap();
        assert_eq!(scratch.verify(output, "src/list.csv").identical, 8);
    }
}

#[test]
fn each_machine_may_have_its_own_copy_of_the_source() {
    let scratch = Scratch::with_pets(8);
    files(&scratch.path("src"))
        .iter()
        .for_each(|(key, bytes)| scratch.put(&format!("copy/{key}"), bytes));
    scratch.pack_with("src", "out", part(0, 2)).unwrap();
    scratch.pack_with("copy", "out", part(1, 2)).unwrap();
    assert_eq!(scratch.merge("out", "out").unwrap().samples(), 8);
}

#[test]
fn new_parts_in_a_dataset_are_not_taken_for_leftovers_of_its_merge() {
    let scratch = Scratch::with_pets(8);
    (0..2).for_each(|index| drop(scratch.pack_with("src", "out", part(index, 2)).unwrap()));
    let merged = scratch.merge("out", "out").unwrap();
    assert_eq!(scratch.merge("out", "out").unwrap(), merged);
    let out = scratch.path("out");
    pcr_pack::merge(&[&out], &out, true, &mut ()).fails_with("a whole dataset");

    scratch.pack_with("src", "out", |p| part(0, 2)(p).overwrite(true)).unwrap();
    scratch.merge("out", "out").fails_with("otherwise finish the missing ones");
    assert!(scratch.path("out/part-0-of-2/manifest.pcr").exists());
}
