use serde_json::json;

use crate::support::*;

#[test]
fn an_edit_tells_what_it_would_do_and_what_it_did() {
    let scratch = Scratch::with_pets(4);
    scratch.pcr("pack src -o out --record-size 1").ok();
    scratch.put("fixes.csv", "key,label,age\ncat/0.jpg,ant,3\ndog/1.jpg,,4\n");
    scratch.put("gone.txt", "cat/2.jpg\n");
    let edit = r"edit out --set fixes.csv --remove gone.txt --rename-class dog=a\=b";
    let before = files(&scratch.path("out"));
    let mut foreseen = scratch.pcr(&format!("{edit} --dry-run --json")).json();
    assert!(files(&scratch.path("out")) == before);
    assert!(foreseen["warnings"].take()[0].as_str().unwrap().contains("--clear-empty"));
    assert!(foreseen["rewritten_bytes"].take().as_u64().unwrap() > 0);
    let expected = json!({
        "samples": 3, "removed": 1, "relabelled": 1, "changed_values": 2, "new_classes": ["ant"],
        "renamed_classes": {"dog": "a=b"}, "new_fields": {"age": "int"}, "dropped_fields": [],
        "records": 4, "rewritten_records": 3, "rewritten_bytes": null, "already_committed": false,
        "dry_run": true, "warnings": null,
    });
    assert_eq!(foreseen, expected);

    let said = scratch.pcr(edit).ok().out;
    assert!(said.starts_with("Rewrote 3 of 4 records") && said.contains("pcr-cache-1"), "{said}");
    scratch.pcr("verify out").ok();
    assert!(scratch.pcr("edit out --set fixes.csv").ok().out.starts_with("Nothing to change"));
    scratch.pcr("edit out --remove gone.txt").fails_with("gone.txt: row 1, key \"cat/2.jpg\"");
    scratch.shell("echo dog/1.jpg | $PCR edit out --remove /dev/stdin").fails_with("give a file");
    assert_eq!(
        [scratch.pcr("edit out").status, scratch.pcr("edit out --rename-class cat").status],
        [2, 2]
    );
}

#[test]
fn whole_datasets_merge_once_their_keys_differ() {
    let scratch = Scratch::with_pets(2);
    ["a", "b"].iter().for_each(|name| drop(scratch.pcr(&format!("pack src -o {name}")).ok()));
    scratch.pcr("merge a b -o out").fails_with("pass a --key-prefix for each");
    assert_eq!(
        scratch.pcr("merge a b -o out --key-prefix= --key-prefix b/ --json").json()["samples"],
        4
    );
    assert_eq!(scratch.sample("out", "b/dog/1.jpg").label, Some(1));
}
