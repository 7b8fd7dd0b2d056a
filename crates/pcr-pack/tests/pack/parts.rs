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
