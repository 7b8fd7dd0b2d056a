//! Labels in tables.

use pcr_format::Value;

use super::build::*;
use crate::support::*;

/// With `0.jpg` to `11.jpg`.
fn with_images() -> Scratch {
    let scratch = Scratch::new();
    (0..12).for_each(|n| scratch.images(&format!("{n}.jpg")));
    scratch
}

fn label(scratch: &Scratch, key: &str) -> Option<i64> {
    scratch.sample("out", key).label
}

#[test]
fn a_row_counter_is_no_label() {
    let scratch = with_images();
    (0..12).for_each(|n| scratch.images(&format!("images/{}/{n}.jpg", TREES[n / 4])));
    scratch.table("images.txt", "", 12, |n| format!("{} {}/{n}.jpg", n + 1, TREES[n / 4]));
    let ran = scratch.stops("images.txt --root images", "they count the rows");
    scratch.follow(&ran, "images.txt --root images", "--labels-from-folders");
    assert_eq!(label(&scratch, "oak/8.jpg"), Some(2));

    for header in ["", "image label\n"] {
        scratch.table("val.txt", header, 12, |n| format!("{n}.jpg {}", n + 1));
        let ran = scratch.stops("val.txt", "they count the rows");
        scratch.follow(&ran, "val.txt", "--no-labels");
        assert_eq!(label(&scratch, "4.jpg"), None);
        scratch.follow(&ran, "val.txt", "--label-column 2");
        assert_eq!(label(&scratch, "4.jpg"), Some(5));
    }
    scratch.table("cycle.txt", "", 12, |n| format!("{n}.jpg {}", n % 10));
    scratch.pack("cycle.txt").ok();
}

#[test]
fn other_unbelievable_labels_stop_the_run() {
    let scratch = with_images();
    scratch.table("boxes.csv", "ImageId,PredictionString\n", 12, |n| {
        format!("{n},n900{} 0 2 2{n} 30 ", n % 3)
    });
    scratch.follow(
        &scratch.stops("boxes.csv", "numbers after the class"),
        "boxes.csv",
        "--first-word",
    );
    assert_eq!(scratch.open("out").manifest().classes(), ["n9000", "n9001", "n9002"]);

    scratch.table("ids.csv", "path,patient\n", 12, |n| format!("{n}.jpg,P{}", n * 7));
    scratch.follow(&scratch.stops("ids.csv", "12 of 12 are distinct"), "ids.csv", "--no-labels");

    scratch.table("sets.csv", "path,set\n", 12, |n| {
        format!("{n}.jpg,{}", ["test", "train"][(n % 4).min(1)])
    });
    scratch.follow(
        &scratch.stops("sets.csv", "named like splits"),
        "sets.csv",
        "--split-column set",
    );
    assert_eq!(scratch.splits(), "test:3 train:9");

    scratch.table("empty.csv", "path,label\n", 12, |n| format!("{n}.jpg,"));
    scratch.follow(&scratch.stops("empty.csv", "no row has a label"), "empty.csv", "--no-labels");

    scratch.table("sizes.csv", "path,width\n", 12, |n| format!("{n}.jpg,{}", 8 + n % 2));
    scratch.pack("sizes.csv").ok();
    assert_eq!(label(&scratch, "1.jpg"), None);
}

#[test]
fn a_class_list_that_matches_nothing_stops_the_run() {
    let scratch = Scratch::with_pets(2);
    scratch.put("names.txt", "1 cat\n2 dog\n");
    scratch.stops("src --classes-from names.txt", "matches nothing in the source");
}

#[test]
fn multi_label_text_becomes_lists_of_class_numbers() {
    let scratch = with_images();
    let sets: [&[&str]; 4] = [&["dry"], &["dry", "hill"], &["wet", "hill"], &["wet"]];
    type Spell = fn(&[&str]) -> String;
    let spellings: [(&str, Spell); 4] = [
        ("image_name,tags\n", |set| set.join(" ")),
        ("Image Index,Finding Labels,Visit #,\n", |set| set.join("|") + ",1,"),
        ("image,labels\n", |set| format!("\"['{}']\"", set.join("', '"))),
        ("image,labels\n", |set| format!("\"{}\"", set.join(", "))),
    ];
    for (header, spell) in spellings {
        scratch.table("a.csv", header, 12, |n| format!("{n}.jpg,{}", spell(sets[n % 4])));
        let ran = scratch.pack("a.csv").ok();
        assert!(scratch.open("out").manifest().classes().is_empty(), "{header}");
        scratch.follow(&ran, "a.csv", "--multi-label");
        assert_eq!(scratch.open("out").manifest().classes(), ["dry", "hill", "wet"]);
        assert_eq!(
            (scratch.field("2.jpg", "labels"), label(&scratch, "2.jpg")),
            (ints(&[1, 2]), None)
        );
    }
    scratch.pcr("verify out --against a.csv --multi-label").ok();
    scratch.put("names.txt", "wet\nhill\ndry\n");
    scratch.pack("a.csv --multi-label --classes-from names.txt").ok();
    assert_eq!(scratch.field("2.jpg", "labels"), ints(&[0, 1]));
    scratch.put("more.csv", "image,labels\n2.jpg,bog|wet\n3.jpg,\n");
    scratch.pcr("pack more.csv -o out --append --multi-label --key-prefix more/").ok();
    assert_eq!(
        [scratch.field("more/2.jpg", "labels"), scratch.field("more/3.jpg", "labels")],
        [ints(&[0, 3]), ints(&[])]
    );

    scratch.put("numbers.csv", "Id,Target\n0.jpg,16 0\n1.jpg,7\n");
    scratch.pack("numbers.csv --multi-label").ok();
    assert_eq!(scratch.field("0.jpg", "labels"), ints(&[0, 16]));
}

#[test]
fn labels_may_have_spaces() {
    let scratch = with_images();
    for list in
        ["0.jpg Boeing 707\n1.jpg DC-8\n2.jpg Boeing 707\n", "0 Boeing 707\n1 DC-8\n2 Boeing 707\n"]
    {
        scratch.put("a.txt", list);
        scratch.pack("a.txt").ok();
        assert_eq!(scratch.labelled("out"), "0.jpg=Boeing 707 1.jpg=DC-8 2.jpg=Boeing 707");
    }
    scratch.put("a.txt", "path label split\n0.jpg cat train\n1.jpg cat test\n");
    scratch.follow(&scratch.pack("a.txt").ok(), "a.txt", "--split-column split");
    assert_eq!(scratch.labelled("out/test"), "1.jpg=cat");
}

#[test]
fn labels_that_start_at_one_can_be_counted_from_zero() {
    let scratch = with_images();
    scratch.put("names.txt", TREES.join("\n"));
    let arguments = "a.csv --label-column 6 --classes-from names.txt";
    for (classes, status, words) in [(2, 0, "labels start at 1"), (3, 1, "none of the 3 classes")] {
        scratch.table("a.csv", "", 3, |n| format!("{n}.jpg,3,4,40,30,{}", n % classes + 1));
        let ran = scratch.pack(arguments);
        assert!(ran.status == status && ran.err.contains(words), "{ran:?}");
        assert!(!scratch.follow(&ran, arguments, "--one-based").err.contains("start at 1"));
        assert!(scratch.labelled("out").starts_with("0.jpg=ash 1.jpg=elm"));
    }
    scratch.put("a.csv", "0.jpg,0\n1.jpg,1\n");
    scratch.stops("a.csv --one-based", "leave out --one-based");
}

#[test]
fn a_header_that_is_one_cell_short_names_the_other_columns() {
    let scratch = with_images();
    let sign = |bit: usize| if bit % 2 == 1 { " 1" } else { "-1" };
    scratch.table("attr.txt", "12\r\n5_o_Clock Green Tall \r\n", 12, |n| {
        format!("{n}.jpg {} {} {}\r", sign(n), sign(n / 2), sign(n / 4))
    });
    let ran = scratch.pack("attr.txt --label-column Tall").ok();
    assert!(ran.err.contains("-1, which loaders also give for \"no label\""), "{ran:?}");
    assert_eq!(
        (label(&scratch, "1.jpg"), scratch.field("1.jpg", "5_o_clock")),
        (Some(-1), Value::Int(1))
    );
    scratch.follow(&ran, "attr.txt --label-column Tall", "--labels-as-names");
    assert_eq!([label(&scratch, "1.jpg"), label(&scratch, "4.jpg")], [Some(0), Some(1)]);
    scratch.follow(&scratch.stops("attr.txt", "\"Green\""), "attr.txt", "--multi-label");
    assert_eq!(scratch.field("5.jpg", "labels"), ints(&[0, 2]));

    // R's row names.
    scratch.put("r.csv", "path,label\n1,0.jpg,cat\n2,1.jpg,dog\n");
    scratch.pack("r.csv").ok();
    assert_eq!(scratch.labelled("out"), "0.jpg=cat 1.jpg=dog");
}

#[test]
fn a_list_of_paths_takes_its_labels_from_the_folders() {
    let scratch = Scratch::new();
    scratch.images("images/ash/1000.jpg images/elm/1000.jpg");
    scratch.put("meta/train.txt", "ash/1000\nelm/1000\n");
    let ran = scratch.follow(
        &scratch.stops("meta/train.txt", "pass --root images"),
        "meta/train.txt",
        "--root images",
    );
    assert_eq!(scratch.labelled("out"), "ash/1000.jpg=- elm/1000.jpg=-");
    scratch.follow(&ran, "meta/train.txt --root images", "--labels-from-folders");
    assert_eq!(scratch.labelled("out"), "ash/1000.jpg=ash elm/1000.jpg=elm");
}

#[test]
fn one_hot_columns_make_one_label() {
    let scratch = with_images();
    scratch.put("a.csv", "filename, oak, ash, age\n0.jpg, 1, 0, 3\n1.jpg, 0.0, 1.0, 1\n");
    scratch.follow(&scratch.stops("a.csv", "could be the labels"), "a.csv", "--one-hot");
    assert_eq!(scratch.labelled("out"), "0.jpg=oak 1.jpg=ash");
    assert_eq!((label(&scratch, "0.jpg"), scratch.field("0.jpg", "age")), (Some(0), Value::Int(3)));

    scratch.put("a.csv", "filename,oak,ash,is_old\n0.jpg,1,0,1\n1.jpg,0,1,0\n");
    let ran = scratch.stops("a.csv --one-hot", "are all 1");
    scratch.follow(&ran, "a.csv --one-hot", "--label-column oak,ash");
    assert_eq!(scratch.labelled("out"), "0.jpg=oak 1.jpg=ash");
    scratch.follow(&ran, "a.csv --one-hot", "--multi-label");
    assert_eq!(scratch.field("0.jpg", "labels"), ints(&[0, 2]));

    scratch.put("a.jsonl", "{\"image\": \"0.jpg\", \"label\": [0, 0, 1]}\n");
    scratch.follow(&scratch.stops("a.jsonl --multi-label", "only 0 and 1"), "a.jsonl", "--one-hot");
    assert_eq!(scratch.labelled("out"), "0.jpg=2");
}

#[test]
fn points_beside_decimal_commas_mark_thousands() {
    let scratch = with_images();
    scratch.put(
        "a.csv",
        "path;label;area;weight;ratio\n0.jpg;a;300;1,5;0.5\n1.jpg;b;1.500;2,25;0.125\n",
    );
    assert!(scratch.pack("a.csv").ok().err.contains("has 1.500 as 1500"));
    let fields = ["area", "weight", "ratio"].map(|name| scratch.field("1.jpg", name));
    assert_eq!(fields, [Value::Int(1500), Value::Float(2.25), Value::Float(0.125)]);
    scratch.put("a.csv", "path;label;area\n0.jpg;a;300\n1.jpg;b;1.500\n");
    assert!(scratch.pack("a.csv").ok().err.contains("if the point marks thousands"));
}
