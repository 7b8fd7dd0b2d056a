//! The description of a source, dry runs, and what an append notices.

use serde_json::json;

use super::build::*;
use crate::support::*;

#[test]
fn every_run_describes_its_source_and_a_dry_run_does_no_more() {
    let scratch = Scratch::with_pets(2);
    scratch.put("src/a.csv", "path,label,age\ncat/0.jpg,cat,3\ndog/1.jpg,dog,4\n");
    let dry = scratch.pack("src/a.csv --dry-run").ok();
    assert!(!scratch.path("out").exists());
    let real = scratch.pack("src/a.csv").ok();
    for line in [
        "Source: table",
        "Label column: label",
        "Classes: 2 (cat, dog)",
        "age (int)",
        "dog/1.jpg → dog",
    ] {
        assert!(dry.out.contains(line) && real.err.contains(line), "{line}: {dry:?} {real:?}");
    }
    let summary = scratch.pcr("pack src/a.csv --dry-run --json").json();
    let source = &summary["source"];
    assert_eq!(
        json!([summary["samples"], source["listed"], source["complete"]]),
        json!([0, 2, true])
    );
    assert_eq!(source["samples"][0], json!({"split": null, "key": "cat/0.jpg", "label": "cat"}));
    assert_eq!(scratch.pcr("pack src --format lmdb --dry-run").status, 2);
}

#[test]
fn a_dry_run_reads_only_the_start_and_packing_checks_the_rest() {
    let scratch = Scratch::new();
    let members: Vec<_> = (0..2100).map(|n| format!("{n}.jpg= {n}.cls={}", n % 7)).collect();
    let shard = tar(&members.join(" "));
    scratch.put("a.tar", &shard[..shard.len() - 2048]);
    let summary = scratch.pcr("pack a.tar --dry-run --json").json();
    assert_eq!(summary["source"]["complete"], false);
    scratch.stops("a.tar", "cut short");
}

#[test]
fn an_append_tells_of_an_image_that_has_moved() {
    let scratch = Scratch::with_pets(4);
    scratch.pack("src").ok();
    std::fs::rename(scratch.path("src/cat/0.jpg"), scratch.path("src/dog/0.jpg")).unwrap();
    scratch.put("src/dog/new.jpg", jpeg(9, 48));
    let ran = scratch.pcr("pack src -o out --append --json");
    assert!(
        ran.err.contains("\"dog/0.jpg\" is a duplicate of \"cat/0.jpg\"")
            && ran.err.contains("--overwrite")
    );
    let duplicate = json!({"key": "dog/0.jpg", "earlier_key": "cat/0.jpg", "labels_differ": true});
    assert_eq!(ran.json()["duplicates"], json!([duplicate]));
    scratch.pcr("pack src -o out --overwrite").ok();
    assert!(!scratch.labelled("out").contains("cat/0.jpg"));
}
