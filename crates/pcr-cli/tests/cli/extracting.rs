use std::collections::BTreeSet;

use pcr_pack::Packer;
use pcr_pack::source::Label;

use crate::support::*;

#[test]
fn no_key_leaves_the_folder_or_takes_the_place_of_another() {
    let scratch = Scratch::new();
    let (absolute, long) = (scratch.path("escaped.jpg"), "n".repeat(300));
    let plain = ["a/b.jpg", "sample-0.jpg", "sample-1.jpg", "sample-2.jpg"];
    let awkward = [
        "pcr-samples.jsonl",
        "../up.jpg",
        "a/../../up.jpg",
        absolute.to_str().unwrap(),
        "a//b.jpg",
        "./a/b.jpg",
        "a/",
        "..",
        "nul\0",
        ".pcr-partial",
        &long,
    ];
    // Only one of these can have its name, since it needs `c` as a file and the other as a folder.
    let keys = [&plain[..], &awkward, &["c", "c/d.jpg"]].concat();
    let items = (0..).zip(&keys).map(|(n, key)| sample(key, Label::None, jpeg(n, 16)));
    Packer::new(scratch.path("out")).pack(items, &mut ()).unwrap();
    let warnings = scratch.pcr("extract out -o deep/back").ok().err;
    assert_eq!(warnings.lines().count(), awkward.len() + 1, "{warnings}");

    scratch.pcr("verify out --against deep/back").ok();
    let mut written = files(&scratch.path("deep/back"));
    written.remove("pcr-samples.jsonl");
    assert_eq!(written.values().collect::<BTreeSet<_>>().len(), keys.len());
    let everywhere = files(&scratch.path(""));
    assert!(everywhere.keys().all(|at| at.starts_with("out/") || at.starts_with("deep/back/")));
    let data = scratch.open("out");
    for sample in (0..data.len()).map(|id| data.sample(id).unwrap()) {
        let key = sample.key().unwrap();
        if plain.contains(&key) {
            assert!(written[key] == sample.jpeg(pcr_format::Level::Full).unwrap(), "{key}");
        }
    }
}

#[test]
fn a_used_folder_or_a_missing_level_is_refused_before_any_writing() {
    let scratch = Scratch::with_pets(2);
    scratch.pcr("pack src -o out").ok();
    let before = files(&scratch.path(""));
    scratch.pcr("extract out -o src --level 1").fails_with("not empty");
    scratch.pcr("extract out -o back --level 99").fails_with("no level 99");
    assert!(before == files(&scratch.path("")) && !scratch.path("back").exists());
}
