//! Datasets that must agree with each other: appends, splits and borrowed classes.

use serde_json::json;

use crate::support::*;

#[test]
fn an_append_keeps_ids_classes_records_and_options() {
    let scratch = Scratch::with_pets(6);
    scratch.pcr("pack src -o out --ladder spectral --seed 5").ok();
    let (before, id) = (scratch.contents("out"), scratch.open("out").manifest().id());
    scratch.put("src/ant/new.jpg", jpeg(20, 16));
    scratch.put("src/dog/new.jpg", jpeg(21, 16));
    scratch.pcr("pack src -o out --append --seed 6").fails_with("leave those options out");
    let summary = scratch.pcr("pack src -o out --append --json").json();
    assert_eq!([&summary["samples"], &summary["added"], &summary["already_packed"]], [8, 2, 6]);
    assert_eq!(scratch.contents("out")[..6], before);
    let data = scratch.open("out");
    assert_eq!(data.manifest().classes(), ["cat", "dog", "ant"]);
    assert_eq!(data.manifest().prefix_with_id(id).unwrap().samples(), 6);
    scratch.pcr("verify out --against src").ok();

    let whole = files(&scratch.path("out"));
    scratch.pcr("pack src -o out --append").ok();
    scratch.put("src/cat/0.jpg", jpeg(22, 16));
    scratch
        .pcr("pack src -o out --append")
        .fails_with("cat/0.jpg: the dataset has this key, and its image differs");
    assert!(whole == files(&scratch.path("out")));
}

#[test]
fn splits_become_datasets_that_share_their_classes() {
    let scratch = Scratch::new();
    for (n, key) in (0..).zip(["train/cat/a", "train/dog/a", "val/ant/a", "val/dog/a"]) {
        scratch.put(&format!("src/{key}.jpg"), jpeg(n, 16));
    }
    scratch.put("src/annotations/boxes.json", "{}");
    let summary = scratch.pcr("pack src -o out --json").json();
    assert_eq!(summary["datasets"][1], json!({"path": "out/val", "samples": 2}));
    assert_eq!(summary["ignored"], json!(["annotations/"]));
    scratch.pcr("pack src -o val.pcr --split val").ok();
    for dataset in ["out/train", "out/val", "val.pcr"] {
        assert_eq!(scratch.open(dataset).manifest().classes(), ["ant", "cat", "dog"]);
        assert_eq!(scratch.sample(dataset, "dog/a.jpg").label, Some(2));
        scratch.pcr(&format!("verify {dataset} --against src")).ok();
    }
    scratch.pcr("pack src -o new --split test").fails_with("no split \"test\"");
    scratch.pcr("pack src -o out").fails_with("--overwrite");
    scratch.pcr("pack src -o src --overwrite").fails_with("holds other files");
}

#[test]
fn classes_from_gives_the_same_numbers() {
    let scratch = Scratch::with_pets(2);
    scratch.pcr("pack src -o train").ok();
    scratch.put("val/dog/a.jpg", jpeg(7, 16));
    scratch.put("val/ant/a.jpg", jpeg(8, 16));
    assert!(scratch.pcr("pack val -o out --classes-from train").ok().err.contains("from 2: ant"));
    assert_eq!(scratch.sample("out", "dog/a.jpg").label, Some(1));

    scratch.put("val.txt", "val/dog/a.jpg 2\nval/ant/a.jpg 1\n");
    scratch.pcr("pack val.txt -o bad --classes-from train").fails_with("none of the 2 classes");
    for (names, label) in [("\u{FEFF}x\r\ny\r\nz\r\n", 2), ("1\n10\n11\n2\n", 3)] {
        scratch.put("names.txt", names);
        scratch.pcr("pack val.txt -o out --overwrite --classes-from names.txt").ok();
        assert_eq!(scratch.sample("out", "val/dog/a.jpg").label, Some(label));
        scratch.pcr("verify out --against val.txt").ok();
    }
}
