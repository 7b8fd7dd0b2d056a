use std::fs;

use crate::support::*;

#[test]
fn verify_names_every_bad_record() {
    let scratch = Scratch::with_pets(3);
    scratch.pcr("pack src -o out --record-size 1").ok();
    let data = scratch.open("out");
    let [missing, _, short] = [0, 1, 2].map(|n| data.manifest().records()[n].name());
    fs::remove_file(scratch.path("out").join(missing)).unwrap();
    scratch.put(&format!("out/{short}"), "PCR");
    scratch.pcr("verify out").fails_with(missing).fails_with(short).fails_with("2 of 3 records");
}

#[test]
fn each_kind_of_difference_from_the_source_is_named() {
    let scratch = Scratch::with_pets(6);
    scratch.put("src/cat/empty.jpg", "");
    scratch.pcr("pack src -o out --on-error skip").ok();
    assert!(scratch.pcr("verify out --against src").ok().out.contains("6 identical"));

    scratch.put("src/cat/0.jpg", jpeg(99, 48));
    scratch.put("src/dog/1.jpg", oriented(&jpeg(1, 48), 3));
    scratch.put("src/cat/2.jpg", "");
    fs::rename(scratch.path("src/dog/3.jpg"), scratch.path("src/cat/3.jpg")).unwrap();
    (scratch.pcr("verify out --against src"))
        .fails_with("cat/0.jpg: its image differs")
        .fails_with("dog/1.jpg: its metadata differs")
        .fails_with("cat/2.jpg: its source no longer packs")
        .fails_with("dog/3.jpg: it is not in the source")
        .fails_with("cat/3.jpg: it is not in the dataset")
        .fails_with("in 5 samples");
}
