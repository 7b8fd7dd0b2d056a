//! Editing a dataset through calls.

use std::collections::BTreeSet;
use std::fs;

use pcr_format::{FieldType, Record};
use pcr_pack::source::{Data, Input, Label};
use pcr_pack::{EditSummary, Editor, Packer, Result, Share, Value};

use crate::support::*;

pub fn class(name: &str) -> Label {
    Label::Class(name.into())
}

pub fn input(key: &str, label: Label) -> Input {
    Input::new(key, label, Data::Bytes(jpeg(key.bytes().map(u32::from).sum(), 16)))
}

pub fn pack(
    scratch: &Scratch,
    name: &str,
    record_size: u64,
    inputs: impl IntoIterator<Item = Input>,
) {
    let packer =
        Packer::new(scratch.path(name)).record_size(record_size).threads(1).overwrite(true);
    packer.pack(inputs.into_iter().map(|input| Ok(input.into())), &mut ()).unwrap();
}

pub fn edit(scratch: &Scratch, change: impl FnOnce(Editor) -> Editor) -> Result<EditSummary> {
    change(Editor::new(scratch.path("out"))).apply(&mut ())
}

fn pets() -> Vec<Input> {
    let pet = |n: i64| input(&format!("{n}.jpg"), class(["cat", "dog"][n as usize % 2]));
    (0..8)
        .map(|n| pet(n).field("age", Value::Int(n)).field("name", Value::Text(format!("pet {n}"))))
        .collect()
}

fn with_pets(record_size: u64) -> Scratch {
    let scratch = Scratch::new();
    pack(&scratch, "out", record_size, pets());
    scratch
}

#[test]
fn an_edit_gives_the_record_that_packing_the_corrected_source_would() {
    let (scratch, mut corrected) = (with_pets(1 << 20), pets());
    let long = Value::Text("long ".repeat(200));
    corrected[0].label = class("dog");
    corrected[1].label = Label::None;
    corrected[2].fields[1].1 = long.clone();
    corrected[3].fields.pop();
    corrected[4].fields.push(("weight".into(), Value::Float(2.0)));
    corrected[5].fields.push(("weight".into(), Value::Float(0.5)));
    corrected.iter_mut().for_each(|pet| drop(pet.fields.remove(0)));
    corrected.pop();
    pack(&scratch, "fresh", 1 << 20, corrected);

    let editor = Editor::new(scratch.path("out"))
        .set_label("0.jpg", Label::Integer(1))
        .set_label("1.jpg", Label::None)
        .set_label("2.jpg", class("cat"))
        .set_field("2.jpg", "name", long)
        .set_field("3.jpg", "name", None)
        .set_field("4.jpg", "weight", Value::Int(2))
        .set_field("5.jpg", "weight", Value::Float(0.5))
        .drop_field("age")
        .remove("7.jpg");
    let before = files(&scratch.path("out"));
    let foreseen = editor.dry_run(&mut ()).unwrap();
    assert!(files(&scratch.path("out")) == before);
    let summary = editor.apply(&mut ()).unwrap();
    assert_eq!(summary, foreseen);
    assert_eq!(
        (summary.relabelled, summary.changed_values, summary.removed, summary.samples),
        (2, 4, 1, 7)
    );
    assert_eq!(summary.new_fields, [("weight".into(), FieldType::Float)]);
    let [edited, fresh] = ["out", "fresh"].map(|name| scratch.open(name).manifest().clone());
    assert_eq!((edited.records(), edited.fields()), (fresh.records(), fresh.fields()));
    assert_eq!(files(&scratch.path("out")).len(), 2);
}

#[test]
fn only_the_records_that_change_are_rewritten_and_classes_keep_their_numbers() {
    let scratch = with_pets(1);
    let names = || BTreeSet::from_iter(files(&scratch.path("out")).into_keys());
    let before = names();
    let summary = edit(&scratch, |editor| {
        let editor = editor.rename_class("cat", "dog").rename_class("dog", "wolf");
        let editor = editor.set_label("0.jpg", class("ant")).set_label("1.jpg", class("wolf"));
        editor.set_field("2.jpg", "age", Value::Float(2.0)).set_field(
            "3.jpg",
            "aardvark",
            Value::Int(1),
        )
    });
    assert_eq!((summary.unwrap().rewritten_records, names().difference(&before).count()), (2, 2));
    assert_eq!(scratch.open("out").manifest().classes(), ["dog", "wolf", "ant"]);
    let labels = ["0.jpg", "1.jpg", "2.jpg"].map(|key| scratch.sample("out", key).label);
    assert_eq!(labels, [Some(2), Some(1), Some(0)]);
    assert_eq!(
        edit(&scratch, |editor| editor.drop_field("aardvark")).unwrap().rewritten_records,
        1
    );

    // The field after a dropped one gets its number, also where the dropped one has no value.
    edit(&scratch, |editor| editor.set_field("4.jpg", "age", None)).unwrap();
    edit(&scratch, |editor| {
        editor.drop_field("age").set_field("5.jpg", "age", Value::Text("old".into()))
    })
    .unwrap();
    let fields = |key| Vec::from_iter(scratch.sample("out", key).fields.into_values());
    assert_eq!(fields("4.jpg"), [Value::Text("pet 4".into())]);
    assert_eq!(fields("5.jpg"), ["old", "pet 5"].map(|text| Value::Text(text.into())));
}

#[test]
fn what_does_not_fit_stops_the_whole_edit() {
    let scratch = with_pets(1);
    let before = files(&scratch.path("out"));
    type Change = fn(Editor) -> Editor;
    let wrong: [(Change, _); 13] = [
        (
            |e| e.remove("8.jpg").remove("./1.jpg"),
            "\"8.jpg\": the dataset has no such key, nor \"./1.jpg\"",
        ),
        (|e| e.set_label("0.jpg", class("cat")), "with another label"),
        (|e| e.remove("0.jpg"), "both changed and removed"),
        (|e| e.set_label("1.jpg", Label::Integer(2)), "none of the 2 classes"),
        (
            |e| e.set_label("1.jpg", Label::Several(vec![class("cat"), class("dog")])),
            "several labels",
        ),
        (|e| e.set_field("1.jpg", "age", Value::Float(1.5)), "is of type int"),
        (|e| e.set_field("1.jpg", "", Value::Int(1)), "a field's name"),
        (|e| e.set_field("1.jpg", "x", Value::Json("{".into())), "not JSON"),
        (|e| e.drop_field("height"), "no field \"height\""),
        (|e| e.rename_class("cow", "ox"), "no class \"cow\""),
        (|e| e.rename_class("cat", "dog"), "two classes would be called"),
        (|e| e.rename_class("dog", "wolf"), "give its new name"),
        (|e| e.set_from("nowhere.csv"), "nowhere.csv"),
    ];
    for (change, words) in wrong {
        edit(&scratch, |editor| change(editor.set_label("0.jpg", class("dog")))).fails_with(words);
    }
    edit(&scratch, |editor| (0..8).fold(editor, |e, n| e.remove(format!("{n}.jpg"))))
        .fails_with("every sample");
    assert!(files(&scratch.path("out")) == before);

    assert!(Editor::new(scratch.path("typo")).remove("a").apply(&mut ()).is_err());
    assert!(!scratch.path("typo").exists());
    let part = Packer::new(scratch.path("out")).overwrite(true).part(Share::new(0, 1).unwrap());
    part.pack([Ok(pets().remove(0).into())], &mut ()).unwrap();
    edit(&scratch, |editor| editor.remove("0.jpg")).fails_with("also holds parts");
    Editor::new(scratch.path("out/part-0-of-1"))
        .remove("0.jpg")
        .apply(&mut ())
        .fails_with("a part");
}

#[test]
fn damage_gets_no_new_checksum_and_takes_back_the_records_before_it() {
    let scratch = with_pets(1);
    let last = format!("out/{}", scratch.open("out").manifest().records()[7].name());
    let mut bytes = fs::read(scratch.path(&last)).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    scratch.put(&last, bytes);
    let before = files(&scratch.path("out"));
    edit(&scratch, |editor| editor.drop_field("age")).fails_with(&last);
    assert!(files(&scratch.path("out")) == before);
}

#[test]
fn lists_of_labels_and_integer_labels_are_edited_in_their_own_kind() {
    let scratch = Scratch::new();
    let several = |names: &[&str]| Label::Several(names.iter().copied().map(class).collect());
    pack(&scratch, "out", 1, ["a", "b", "c"].map(|key| input(key, several(&["dry", "wet"]))));
    let summary = edit(&scratch, |editor| {
        editor
            .set_label("a", several(&["cold", "wet", "cold"]))
            .set_label("b", class("wet"))
            .set_label("c", several(&[]))
    });
    assert_eq!(summary.unwrap().relabelled, 3);
    let labels =
        ["a", "b", "c"].map(|key| scratch.sample("out", key).fields.remove("labels").unwrap());
    assert_eq!(labels, [vec![1, 2], vec![1], vec![]].map(|numbers| Value::Ints(numbers.into())));
    edit(&scratch, |editor| editor.set_field("a", "labels", Value::Int(3)))
        .fails_with("none of the 3 classes");

    pack(&scratch, "out", 1, [input("a", Label::Integer(5))]);
    edit(&scratch, |editor| editor.set_label("a", class("cat"))).fails_with("cannot mix");
    edit(&scratch, |editor| editor.set_label("a", Label::Integer(-70))).unwrap();
    assert_eq!(scratch.sample("out", "a").label, Some(-70));

    pack(&scratch, "out", 1, [input("a", class("10")), input("b", class("2"))]);
    edit(&scratch, |editor| {
        editor.set_label("a", Label::Integer(2)).set_label("b", Label::Integer(0))
    })
    .unwrap();
    assert_eq!(scratch.open("out").manifest().classes(), ["10", "2", "0"]);
    assert_eq!(["a", "b"].map(|key| scratch.sample("out", key).label), [Some(1), Some(2)]);
}

#[test]
fn any_later_edit_deletes_the_records_that_a_killed_removal_left() {
    let scratch = with_pets(1 << 20);
    let name =
        scratch.open("out").manifest().records().iter().map(Record::name).collect::<String>();
    let old = fs::read(scratch.path("out").join(&name)).unwrap();
    edit(&scratch, |editor| editor.remove("3.jpg")).unwrap();
    let clean = files(&scratch.path("out"));
    assert!(
        clean
            .values()
            .all(|file| !file.windows(5).any(|text| text == b"pet 3" || text == b"3.jpg"))
    );

    scratch.put(&format!("out/{name}"), &old);
    edit(&scratch, |editor| editor.remove("3.jpg")).fails_with("no such key");
    assert!(files(&scratch.path("out")) == clean);
    scratch.put(&format!("out/{name}"), &old);
    edit(&scratch, |editor| editor).unwrap();
    assert!(files(&scratch.path("out")) == clean);
}
