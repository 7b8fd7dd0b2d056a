//! Splits, wrapping folders and metadata tables.

use pcr_format::Value;

use super::build::*;
use crate::support::*;

const PETS: &str = "cat/a.jpg=cat dog/a.jpg=dog";

fn with_pets_in(folders: &str) -> Scratch {
    let scratch = Scratch::new();
    folders.split(' ').for_each(|folder| {
        scratch.images(&format!("src/{folder}/cat/a.jpg src/{folder}/dog/a.jpg"))
    });
    scratch
}

#[test]
fn hugging_faces_split_words_are_splits() {
    for (folders, splits) in [
        ("train eval", "eval:2 train:2"),
        ("Training dev evaluation", "Training:2 dev:2 evaluation:2"),
        ("TrainSet TestSet", "TestSet:2 TrainSet:2"),
        ("train test night", "night:2 test:2 train:2"),
        ("pets/v2/train pets/v2/val", "train:2 val:2"),
        ("train/images val/val", "train:2 val:2"),
    ] {
        let scratch = with_pets_in(folders);
        scratch.pack("src").ok();
        assert_eq!(scratch.splits(), splits);
        assert_eq!(scratch.labelled(&format!("out/{}", splits.split(':').next().unwrap())), PETS);
    }
}

#[test]
fn doubled_folders_are_unwrapped_on_the_disk_and_in_a_zip() {
    let scratch = Scratch::new();
    let classed = ["seg_train", "seg_test"]
        .map(|split| TREES.map(|tree| format!("{split}/{split}/{tree}/0.jpg")).join(" "));
    let names = format!("seg_pred/seg_pred/0.jpg {}", classed.join(" "));
    names.split(' ').for_each(|name| scratch.put(&format!("src/{name}"), image_of(name)));
    scratch.put("download.zip", zip(&names));
    for source in ["src", "download.zip"] {
        scratch.pack(source).ok();
        assert_eq!(scratch.splits(), "seg_pred:1 seg_test:3 seg_train:3");
        assert_eq!(scratch.labelled("out/seg_test"), "ash/0.jpg=ash elm/0.jpg=elm oak/0.jpg=oak");
        assert_eq!(scratch.labelled("out/seg_pred"), "0.jpg=-");
    }
}

#[test]
fn a_wrapping_folder_is_no_class_unless_the_user_says_so() {
    let scratch = with_pets_in("PetImages");
    scratch.images("src/preview.jpg one/cat/a.jpg");
    let ran = scratch.pack("src").ok();
    assert_eq!(scratch.labelled("out"), PETS);
    assert!(ran.err.contains("ignored preview.jpg"), "{ran:?}");
    std::fs::remove_file(scratch.path("src/preview.jpg")).unwrap();
    scratch.follow(&ran, "src", "--format class-folders");
    assert_eq!(scratch.open("out").manifest().classes(), ["PetImages"]);
    scratch.pack("one").ok();
    assert_eq!(scratch.labelled("out"), "cat/a.jpg=cat");
}

#[test]
fn folders_that_are_no_classes_stop_the_run() {
    for (folders, words, source) in [
        ("images depth", "named for holding images", "src/images"),
        ("a/train a/test b/train b/test", "holds the splits", "src/a"),
        ("train night", "named like a split", "src/train src/night --split-names train,night"),
        (". again", "holds the other classes again", "src/again"),
    ] {
        let scratch = with_pets_in(folders);
        let ran = scratch.stops("src", words);
        scratch.follow(&ran, "src", "--format class-folders");
        scratch.pack(source).ok();
        let dataset = if scratch.splits().is_empty() { "out" } else { "out/train" };
        assert_eq!(scratch.labelled(dataset), PETS);
    }
}

#[test]
fn splits_that_share_no_class_stop_the_run() {
    let scratch = with_pets_in("train");
    scratch.images("src/test/unknown/a.jpg");
    let ran = scratch.stops("src", "share no class");
    scratch.follow(&ran, "src", "--split train");
    assert_eq!(scratch.labelled("out"), PETS);
    scratch.follow(&ran, "src", "--format folder");
    assert_eq!(scratch.splits(), "test:1 train:2");
}

#[test]
fn class_folders_of_one_image_each_are_fine_and_so_is_their_list() {
    let scratch = Scratch::new();
    (0..14).for_each(|n| scratch.images(&format!("src/c{n:02}/a.jpg")));
    scratch.table("src/list.csv", "path,label\n", 14, |n| format!("c{n:02}/a.jpg,{n}"));
    for source in ["src", "src/list.csv"] {
        assert!(!scratch.pack(source).ok().err.contains("warning"));
        assert_eq!(scratch.sample("out", "c13/a.jpg").label, Some(13));
    }
}

#[test]
fn sources_named_like_splits_are_merged_with_a_warning() {
    let scratch = with_pets_in("train");
    scratch.images("src/test/cat/b.jpg");
    let ran = scratch.pack("src/train src/test").ok();
    assert_eq!(scratch.open("out").len(), 3);
    scratch.follow(&ran, "src/train src/test", "--split-names a,b");
    assert_eq!(scratch.splits(), "a:2 b:1");
    assert!(!scratch.follow(&ran, "src/train src/test", "--no-splits").err.contains("warning"));
    scratch.pack("src --no-splits").ok();
    assert_eq!(
        scratch.labelled("out"),
        "test/cat/b.jpg=cat train/cat/a.jpg=cat train/dog/a.jpg=dog"
    );
    scratch.stops("src/train src/test --split-names ../a,b", "cannot be the name of a folder");
}

#[test]
fn a_table_beside_bare_images_is_never_passed_over_in_silence() {
    let scratch = Scratch::new();
    scratch.images("src/images/a.jpg src/images/b.jpg");
    scratch.put("src/labels.csv", "id,label\na,cat\nb,dog\n");
    let ran = scratch.stops("src", "labels may be in src/labels.csv");
    scratch.follow(&ran, "src/labels.csv", "--root src/images");
    assert_eq!(scratch.labelled("out"), "a.jpg=cat b.jpg=dog");
    scratch.follow(&ran, "src", "--no-labels");
    scratch.stops("src/labels.csv", "pass --root src/images");
    std::fs::rename(scratch.path("src/labels.csv"), scratch.path("src/images/labels.csv")).unwrap();
    assert!(scratch.pack("src/images").ok().err.contains("labels.csv was not read"));
}

#[test]
fn a_metadata_table_gives_the_labels() {
    let columns = [
        ("file_name", Column::Texts(&["a.jpg", "b.jpg"])),
        ("label", Column::Texts(&["cat", "dog"])),
    ];
    let tables = [
        ("csv", "file_name,label\na.jpg,cat\nb.jpg,dog\n".into()),
        ("jsonl", "{\"file_name\":\"a.jpg\",\"label\":\"cat\"}\n{\"file_name\":\"b.jpg\",\"label\":\"dog\"}".into()),
        ("parquet", parquet(&columns, ().into())),
    ];
    for (extension, table) in tables {
        let scratch = Scratch::new();
        for split in ["train", "test"] {
            scratch.images(&format!("src/{split}/a.jpg src/{split}/b.jpg"));
            scratch.put(&format!("src/{split}/metadata.{extension}"), &table);
        }
        scratch.pack("src --on-error fail").ok();
        assert_eq!(scratch.labelled("out/test"), "a.jpg=cat b.jpg=dog", "{extension}");
        scratch.pcr("verify out/train --against src").ok();
        scratch.images("src/test/c.jpg");
        let ran = scratch.pack("src/test").fails_with("has no row for it");
        scratch.follow(&ran, "src/test", "--format folder");
    }
}

#[test]
fn one_metadata_table_may_serve_splits_class_folders_or_an_archive() {
    let scratch = with_pets_in("data/train data/test");
    let rows =
        |n| format!("data/{}/{}/a.jpg,seen {n}", ["train", "test"][n / 2], ["cat", "dog"][n % 2]);
    scratch.table("src/metadata.csv", "file_name,text\n", 4, rows);
    scratch.pack("src --on-error fail").ok();
    assert_eq!(scratch.labelled("out/test"), PETS);
    assert_eq!(
        scratch.sample("out/test", "dog/a.jpg").fields["text"],
        Value::Text("seen 3".into())
    );

    scratch.images("bare/images/a.jpg");
    scratch.put("bare/metadata.csv", "file_name,label\na.jpg,cat\n");
    scratch.follow(&scratch.stops("bare", "pass --root bare/images"), "bare", "--root bare/images");
    assert_eq!(scratch.labelled("out"), "a.jpg=cat");

    scratch.images("each/cat/a.jpg each/dog/a.jpg");
    ["cat", "dog"].iter().for_each(|pet| {
        scratch.put(&format!("each/{pet}/metadata.csv"), "file_name,text\na.jpg,x\n")
    });
    scratch.pack("each --on-error fail").ok();
    assert_eq!(scratch.labelled("out"), PETS);

    let members =
        "set/a.jpg set/b.jpg set/metadata.csv=file_name,kind,age\na.jpg,cat,1\nb.jpg,dog,2";
    scratch.put("a.zip", zip(members));
    scratch.put("a.tar", tar(members));
    for archive in ["a.zip", "a.tar"] {
        scratch.pack(&format!("{archive} --label-column kind")).ok();
        assert_eq!(scratch.labelled("out"), "a.jpg=cat b.jpg=dog");
    }
}

#[test]
fn the_images_of_a_detection_dataset_can_be_packed_alone() {
    let scratch = Scratch::new();
    for split in ["train", "valid"] {
        scratch.images(&format!("a/{split}/images/p.jpg b/images/{split}/p.jpg"));
        for labels in [format!("a/{split}/labels"), format!("b/labels/{split}")] {
            scratch.put(&format!("{labels}/p.txt"), "0 .5 .5 .2 .2\n");
        }
    }
    scratch.put("a.zip", zip("train/images/p.jpg train/labels/p.txt=0 valid/images/p.jpg"));
    for source in ["a", "b", "a.zip"] {
        scratch.pack(&format!("{source} --format folder")).ok();
        assert_eq!(scratch.splits(), "train:1 valid:1");
        assert_eq!(scratch.labelled("out/valid"), "p.jpg=-");
    }
}

#[test]
fn extracted_classes_with_misleading_names_come_back() {
    let scratch = with_pets_in("images train");
    scratch.pack("src --format class-folders").ok();
    scratch.pcr("extract out -o back").ok();
    scratch.pcr("pack back -o again").ok();
    assert_eq!(scratch.contents("again"), scratch.contents("out"));
}
