//! Parquet, TFRecord and WebDataset shards, and their folders.

use serde_json::json;

use super::build::*;
use crate::support::*;

fn with_hub_shards(names: &str) -> Scratch {
    let scratch = Scratch::new();
    names
        .split(' ')
        .for_each(|name| scratch.put(&format!("src/{name}-00000-of-00001.parquet"), hub_shard()));
    scratch
}

#[test]
fn any_name_in_a_shards_name_is_a_split() {
    let scratch = with_hub_shards("digits/train digits/test digits/extra digits/night_time");
    for source in ["src", "src/digits/*"] {
        scratch.pack(source).ok();
        assert_eq!(scratch.splits(), "extra:2 night_time:2 test:2 train:2");
    }
    scratch.pcr("pack src -o out --overwrite").ok();
    scratch.pcr("verify out/night_time --against src").ok();
}

#[test]
fn shards_of_which_only_some_have_a_split_stop_the_run() {
    let scratch = Scratch::new();
    scratch.put("src/train-000.tar", tar("a.jpg a.cls=0"));
    scratch.put("src/more-000.tar", tar("b.jpg b.cls=0"));
    let ran = scratch.stops("src", "\"more-000.tar\" for none");
    scratch.follow(&ran, "src", "--no-splits");
    assert_eq!(scratch.labelled("out"), "a=0 b=0");
    scratch.follow(&ran, "src/train-000.tar src/more-000.tar", "--split-names train,more");
    assert_eq!(scratch.splits(), "more:1 train:1");
}

#[test]
fn a_readmes_pictures_do_not_hide_the_shards() {
    let scratch = with_hub_shards("data/train data/test");
    scratch.put("src/README.md", "# Pets");
    scratch.images("src/teaser.png src/images/plot.png");
    (0..40).for_each(|n| scratch.put(&format!("src/assets/{n}.png"), ""));
    assert!(scratch.pack("src").ok().err.contains("ignored teaser.png"));
    assert_eq!(scratch.splits(), "test:2 train:2");

    // Nor does a backup hide a few class folders.
    scratch.images("pets/cat/a.jpg pets/dog/a.jpg");
    scratch.put("pets/backup-2024.tar", tar("b.jpg"));
    scratch.pack("pets").ok();
    assert_eq!(scratch.labelled("out"), "cat/a.jpg=cat dog/a.jpg=dog");
}

#[test]
fn configurations_are_listed() {
    let scratch =
        with_hub_shards("160px/train 160px/validation full_size/train full_size/validation");
    let ran = scratch.stops("src", "src/160px/, src/full_size/");
    scratch.pack("src/160px/").ok();
    assert_eq!(scratch.splits(), "train:2 validation:2");
    scratch.follow(&ran, "src", "--prefix-keys");
    assert_eq!(scratch.splits(), "train:4 validation:4");
}

#[test]
fn parquet_labels_may_be_whole_floats_or_booleans_and_nothing_else() {
    let scratch = Scratch::new();
    let put = |labels, features| {
        scratch.put(
            "a.parquet",
            parquet(&[("image", Column::Images(&["a", "b", "c"])), ("label", labels)], features),
        );
    };
    put(Column::Floats(&[0.0, f64::NAN, 2.0]), json!({}));
    assert!(scratch.pack("a.parquet").ok().err.contains("1 of the samples have no label"));
    assert_eq!(scratch.labelled("out"), "a=0 b=- c=2");
    put(Column::Bools(&[true, false, true]), json!({}));
    scratch.pack("a.parquet").ok();
    assert_eq!(scratch.labelled("out"), "a=1 b=0 c=1");
    put(Column::Floats(&[0.0, 0.5, 1.0]), json!({}));
    scratch.follow(&scratch.stops("a.parquet", "cannot be labels"), "a.parquet", "--no-labels");
    put(Column::Floats(&[f64::NAN; 3]), json!({}));
    scratch.stops("a.parquet", "no row has a label");
    put(Column::Lists(&[&[2, 0], &[], &[1]]), json!({"label": {"feature": {"names": TREES}}}));
    scratch.follow(&scratch.pack("a.parquet").ok(), "a.parquet", "--multi-label");
    assert_eq!(scratch.open("out").manifest().classes(), TREES);
    assert_eq!(
        [scratch.field("a", "labels"), scratch.field("b", "labels")],
        [ints(&[0, 2]), ints(&[])]
    );
}

#[test]
fn tfrecords_may_count_from_one_have_several_labels_or_list_their_classes() {
    let scratch = Scratch::new();
    scratch.put(
        "in/train-00000-of-00001",
        tfrecord("image/encoded", "image/class/label", &[&[1], &[2]]),
    );
    scratch.follow(&scratch.pack("in").ok(), "in", "--one-based");
    assert_eq!(scratch.labelled("out"), "0.jpg=0 1.jpg=1");

    scratch.put("a.tfrecord", tfrecord("image", "labels", &[&[4], &[0, 2]]));
    scratch.follow(
        &scratch.stops("a.tfrecord", "some samples have several"),
        "a.tfrecord",
        "--multi-label",
    );
    assert_eq!(scratch.field("0.jpg", "labels"), ints(&[4]));

    for split in ["train", "test"] {
        scratch.put(
            &format!("tfds/pets-{split}.tfrecord-00000-of-00001"),
            tfrecord("image", "label", &[&[0], &[1]]),
        );
    }
    scratch.put("tfds/label.labels.txt", "dog\ncat\n");
    scratch.pack("tfds").ok();
    assert_eq!(scratch.labelled("out/test"), "0.jpg=dog 1.jpg=cat");
}

#[test]
fn a_webdataset_label_may_have_a_name() {
    let scratch = Scratch::new();
    for extension in ["output.cls", "label", "cls"] {
        scratch.put(
            "a.tar",
            tar(&format!("s0.input.jpg s0.{extension}=0 s1.input.jpg s1.{extension}=2.0")),
        );
        scratch.pack("a.tar").ok();
        assert_eq!(scratch.labelled("out"), "s0=0 s1=2");
    }
    scratch.put("a.tar", tar("s0.jpg s0.fine.cls=7 s0.coarse.cls=0"));
    scratch.follow(
        &scratch.stops("a.tar", "could be the labels"),
        "a.tar",
        "--label-column fine.cls",
    );
    assert_eq!(scratch.labelled("out"), "s0=7");
    scratch.put("a.tar", tar("s0.jpg s0.json={\"label\":true}"));
    scratch.follow(&scratch.pack("a.tar").ok(), "a.tar", "--label-column label");
    assert_eq!(scratch.labelled("out"), "s0=1");
}

#[test]
fn dots_in_names_do_not_make_a_webdataset() {
    let scratch = Scratch::new();
    scratch.put(
        "a.tar",
        tar("im_jpg.rf.0a.jpg im_jpg.rf.0a.txt=0 im_jpg.rf.1b.jpg im_jpg.rf.1b.txt=1"),
    );
    scratch.follow(&scratch.stops("a.tar", "looks like WebDataset"), "a.tar", "--format folder");
    assert_eq!(scratch.labelled("out"), "im_jpg.rf.0a.jpg=- im_jpg.rf.1b.jpg=-");
}

#[test]
fn patterns_expand_and_colliding_keys_take_prefixes() {
    let scratch = Scratch::new();
    for name in ["a/08", "a/09", "a/10", "b/08"] {
        scratch.put(&format!("{name}.tar"), tar(&format!("{0}.jpg {0}.cls=0", &name[2..])));
    }
    scratch.pack("'a/{09..10}.tar'").ok();
    assert_eq!(scratch.labelled("out"), "09=0 10=0");
    scratch.stops("'a/{09..11}.tar'", "cannot open a/11.tar");
    let sources = "'a/{08..09}.tar' b";
    let ran = scratch.pack(sources).fails_with("same key");
    scratch.follow(&ran, sources, "--key-prefix x/ --key-prefix y/");
    assert_eq!(scratch.labelled("out"), "x/08=0 x/09=0 y/08=0");
    scratch.follow(&ran, sources, "--prefix-keys");
    assert_eq!(scratch.labelled("out"), "a/08/08=0 a/09/09=0 b/08/08=0");
}
