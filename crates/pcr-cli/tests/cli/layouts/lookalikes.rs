//! Folders and columns that look like classes and are none, and classes that look like something else.

use super::build::*;
use crate::support::*;

#[test]
fn rare_split_words_are_splits_when_they_share_classes() {
    let scratch = Scratch::new();
    scratch.images("src/dev/cat/a.jpg src/dev/dog/a.jpg src/eval/cat/a.jpg");
    scratch.pack("src").ok();
    assert_eq!(scratch.splits(), "dev:2 eval:1");
    scratch.images("faces/gallery/a.jpg faces/query/a.jpg");
    scratch.pack("faces").ok();
    assert_eq!(scratch.labelled("out"), "gallery/a.jpg=gallery query/a.jpg=query");
}

#[test]
fn classes_that_hold_the_same_folders_give_a_warning() {
    let scratch = Scratch::new();
    scratch.images("src/art/cat/a.jpg src/art/dog/a.jpg src/real/cat/a.jpg src/real/dog/a.jpg");
    let ran = scratch.pack("src").ok();
    assert_eq!(scratch.open("out").manifest().classes(), ["art", "real"]);
    scratch.follow(&ran, "src/art src/real", "--split-names art,real");
    assert_eq!(scratch.labelled("out/art"), "cat/a.jpg=cat dog/a.jpg=dog");
}

#[test]
fn folders_of_pieces_masks_or_all_images_are_no_classes() {
    for (images, words) in [
        ("src/images_1/a.jpg src/images_2/b.jpg", "numbered like pieces"),
        ("src/part0/a.jpg src/part1/b.jpg", "numbered like parts"),
        ("src/image/a.jpg src/mask/b.jpg", "named for holding images"),
        ("src/aligned/a.jpg src/aligned/b.jpg", "would be the only class"),
    ] {
        let scratch = Scratch::new();
        scratch.images(images);
        scratch.put("src/labels.csv", "id,label\na,cat\nb,dog\n");
        scratch.follow(&scratch.stops("src", words), "src", "--format class-folders");
    }
    let scratch = Scratch::new();
    scratch.images("src/batch1/a.jpg src/batch2/b.jpg");
    scratch.put("src/metadata.csv", "file_name,pet\nbatch1/a.jpg,cat\nbatch2/b.jpg,dog\n");
    scratch.pack("src").ok();
    assert_eq!(scratch.labelled("out"), "batch1/a.jpg=cat batch2/b.jpg=dog");
}

#[test]
fn a_folder_of_documents_does_not_make_a_wrapper_a_class() {
    let scratch = Scratch::new();
    scratch.images("src/raw/cat/a.jpg src/raw/dog/a.jpg");
    scratch.put("src/docs/notes.txt", "text");
    assert!(scratch.pack("src").ok().err.contains("ignored docs/"));
    assert_eq!(scratch.labelled("out"), "cat/a.jpg=cat dog/a.jpg=dog");
}

#[test]
fn a_class_that_splits_spell_differently_gives_a_warning() {
    let scratch = Scratch::new();
    scratch.images("src/train/Cat/a.jpg src/train/dog/a.jpg src/val/cat/a.jpg src/val/dog/a.jpg");
    assert!(scratch.pack("src").ok().err.contains("\"Cat\" and \"cat\" are two classes"));
}

#[test]
fn columns_are_judged_by_their_names_and_their_cells() {
    let scratch = Scratch::new();
    (0..8).for_each(|n| scratch.images(&format!("{n}.jpg")));
    let put = |header: &str, cells: [&str; 4]| {
        scratch.table("a.csv", &format!("path,{header}\n"), 8, |n| {
            format!("{n}.jpg,{}", cells[n % 4])
        });
    };
    let classes = || scratch.open("out").manifest().classes().len();

    put("label", ["orange", "juice", "orange juice", "apple"]);
    scratch.pack("a.csv").ok();
    assert_eq!(classes(), 4);

    put("Target", ["0 5", "1", "2 5 7", "0"]);
    let ran = scratch.pack("a.csv").ok();
    assert_eq!(classes(), 0);
    scratch.follow(&ran, "a.csv", "--multi-label");
    assert_eq!(scratch.field("2.jpg", "labels"), ints(&[2, 5, 7]));

    put("tags", ["clear forest", "haze forest water", "clear forest road", "cloudy"]);
    scratch.follow(&scratch.pack("a.csv").ok(), "a.csv", "--multi-label");
    assert_eq!(classes(), 6);

    put("label", ["0 2 30 40 ash", "1 3 31 41 elm", "5 6 32 42 ash", "7 8 33 43 elm"]);
    scratch.follow(&scratch.stops("a.csv", "rows of numbers"), "a.csv", "--no-labels");

    put("label,set", ["ash,train", "elm,train", "ash,train", "elm,test"]);
    scratch.follow(&scratch.pack("a.csv").ok(), "a.csv", "--split-column set");
    assert_eq!(scratch.splits(), "test:2 train:6");

    put("is_train", ["0", "1", "1", "1"]);
    scratch.pack("a.csv").ok();
    assert_eq!(scratch.sample("out", "1.jpg").label, None);
}

#[test]
fn a_list_of_class_folders_with_one_image_each_needs_no_header() {
    let scratch = Scratch::new();
    (0..8).for_each(|n| scratch.images(&format!("c{n}/a.jpg")));
    scratch.table("list.txt", "", 8, |n| format!("c{n}/a.jpg {n}"));
    scratch.pack("list.txt").ok();
    assert_eq!(scratch.sample("out", "c7/a.jpg").label, Some(7));
}

#[test]
fn shards_that_are_missing_merge_splits_or_collide_are_told_of() {
    let scratch = Scratch::new();
    scratch.put("hub/train-00000-of-00002.parquet", hub_shard());
    assert!(scratch.pack("hub").ok().err.contains("named as a set of 2"));
    scratch.put("hub/train-00001-of-00002.parquet", hub_shard());
    assert!(!scratch.pack("hub").ok().err.contains("warning"));

    let columns =
        [("image", Column::Images(&["a", "b"])), ("split", Column::Texts(&["train", "test"]))];
    scratch.put("a.parquet", parquet(&columns, ().into()));
    assert!(scratch.pack("a.parquet").ok().err.contains("go into one dataset"));

    ["tars/0.tar", "tars/1.tar"].iter().for_each(|name| scratch.put(name, tar("a.jpg a.cls=0")));
    scratch.follow(&scratch.stops("tars", "their keys repeat"), "tars", "--prefix-keys");
    assert_eq!(scratch.labelled("out"), "0/a=0 1/a=0");
}

#[test]
fn a_few_ids_and_a_list_of_partitions_are_no_labels() {
    let scratch = Scratch::new();
    scratch.images("0.jpg 1.jpg 2.jpg");
    for ids in [["48211", "9377", "120455"], ["p-0193", "p-7741", "a93f07c2"]] {
        scratch.table("a.txt", "", 3, |n| format!("{n}.jpg {}", ids[n]));
        scratch.follow(&scratch.stops("a.txt", "3 of 3 are distinct"), "a.txt", "--no-labels");
    }
    for (name, labels) in
        [("a.txt", ["n01440764", "n01443537", "n01484850"]), ("train_split.txt", ["0", "2", "1"])]
    {
        scratch.table(name, "", 3, |n| format!("{n}.jpg {}", labels[n]));
        scratch.pack(name).ok();
    }
    for name in ["list_eval_partition.txt", "train_test_split.txt"] {
        scratch.table(name, "", 3, |n| format!("{n}.jpg {}", n / 2));
        let ran = scratch.stops(name, "it lists splits");
        scratch.follow(&ran, "a.txt", &format!("--split-list {name} --no-labels"));
        scratch.follow(&ran, name, "--label-column 2");
    }
}
