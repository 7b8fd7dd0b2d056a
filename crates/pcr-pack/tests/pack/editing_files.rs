//! Editing a dataset from tables and lists, as people save them.

use pcr_pack::source::Label;
use pcr_pack::{EditSummary, Editor, Result, Value};

use crate::editing::{class, edit, input, pack};
use crate::support::*;

const KEYS: [&str; 7] = ["007", "7", "cat/é, 1.jpg", "#5", "key", " a", "a"];

fn with_samples() -> Scratch {
    let scratch = Scratch::new();
    let sample = |(n, key)| {
        let sample = input(key, class(["cat", "dog"][n % 2]));
        sample.field("code", Value::Text("x".into())).field("age", Value::Int(1))
    };
    pack(&scratch, "out", 1 << 20, KEYS.into_iter().enumerate().map(sample));
    scratch
}

fn set(
    scratch: &Scratch,
    table: impl AsRef<[u8]>,
    more: fn(Editor) -> Editor,
) -> Result<EditSummary> {
    scratch.put("table", table);
    edit(scratch, |editor| more(editor.set_from(scratch.path("table"))))
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn every_spelling_of_a_table_makes_the_same_edit() {
    let model = with_samples();
    let expected = edit(&model, |editor| {
        let editor = editor.set_label("007", class("dog")).set_field(
            "007",
            "code",
            Value::Text("12".into()),
        );
        let editor =
            editor.set_field("007", "weight", Value::Float(1.5)).set_label(KEYS[2], class("ant"));
        editor.set_field(KEYS[2], "age", Value::Int(3)).set_field("#5", "weight", Value::Float(2.0))
    });
    assert_eq!(expected.unwrap().changed_values, 4);
    let tables = [
        "key,label,code,age,weight\n007,dog,12,,1.5\n\"cat/é, 1.jpg\",ant,,3\n#5,,,,2".into(),
        "\u{FEFF}Fixes;;\r\n\r\n Key ;Label;Code;Age;Weight\r\n007;dog;12;;1,5\r\n;;;;\r\n.\\cat\\e\u{301}, 1.jpg;ant;;3\r\n#5;;;;2\r\n".into(),
        ",label,path,code,age,weight\n0,1.0,007,12,NA,1.5\n# checked\n1,ant,\"cat/é, 1.jpg\",,3.0,\n2,,#5,,,2.0\n2,,#5,,,2\n".into(),
        utf16("key\tlabel\tcode\tage\tweight\r007\tdog\t12\t\t1.5\rcat/é, 1.jpg\tant\t\t3\r#5\t\t\t\t2\r"),
        r##"{"key": "007", "label": 1, "code": "12", "weight": 1.5}
            {"key": "cat/é, 1.jpg", "label": "ant", "age": 3, "code": null}
            {"key": "#5", "weight": 2}"##
            .into(),
    ];
    for (n, table) in tables.into_iter().enumerate() {
        let scratch = with_samples();
        set(&scratch, table, |editor| editor).unwrap_or_else(|error| panic!("table {n}: {error}"));
        assert!(files(&scratch.path("out")) == files(&model.path("out")), "table {n}");
    }
}

#[test]
fn an_ambiguous_table_is_refused_by_row() {
    let scratch = with_samples();
    let before = files(&scratch.path("out"));
    for (table, words) in [
        ("007,dog\n", "no header"),
        ("key,label\n07,dog\n", "row 2, key \"07\": the dataset has no such key (a spreadsheet"),
        ("key,label\n a,dog\n", "it is ambiguous"),
        ("key,label\n7,cat\n7,dog\n", "row 3, key \"7\": it is also in row 2"),
        ("key,label\n7,Cat\n", "almost as the class \"cat\""),
        ("key,label\n7,#N/A\n", "neither a class nor an integer"),
        ("key,label\n7,cat|dog\n", "several labels"),
        ("key,label\n7,cat,dog\n", "row 2: it has a cell for which the header has no name"),
        ("key,label\n,cat\n", "row 2: it has no key"),
        ("key,code\n7,\"open\n007,x\n", "a quote is not closed"),
        ("key,age\n7,2\n007,two\n", "row 3, key \"007\": the field \"age\" is of type int"),
        ("key,age,Age\n7,2,3\n", "two columns"),
        ("[{\"key\": \"7\"}]", "JSON Lines"),
    ] {
        set(&scratch, table, |editor| editor).fails_with(words);
    }
    assert!(files(&scratch.path("out")) == before);
}

#[test]
fn options_say_how_cells_are_read() {
    let scratch = with_samples();
    scratch.put("m.png", "mask");
    let table = "key,label,age,mask\n7,Cat,,m.png\n007,,2,\n";
    set(&scratch, table, |editor| editor.exact_labels(true).clear_empty(true).file_column("mask"))
        .unwrap();
    let (seven, bond) = (scratch.sample("out", "7"), scratch.sample("out", "007"));
    assert_eq!((seven.label, bond.label, seven.fields.get("age")), (Some(2), None, None));
    assert_eq!(seven.fields["mask"], Value::Bytes("mask".into()));
    set(&scratch, "key,mask\n7,m.png\n", |editor| editor).fails_with("`file_column=\"mask\"`");

    let summary =
        set(&scratch, b"key,class\n7,caf\xE9\n", |editor| editor.encoding("windows-1252")).unwrap();
    assert!(summary.warnings[0].contains("call it \"label\""));
    assert_eq!(scratch.sample("out", "7").fields["class"], Value::Text("café".into()));
    let summary = set(&scratch, "key,size\n7,1\n007,big\n", |editor| editor).unwrap();
    assert!(summary.warnings[0].contains("is text, since row 3"));
    set(&scratch, r#"{"key": " a", "age": 9}"#, |editor| editor).unwrap();
    assert_eq!(scratch.sample("out", " a").fields["age"], Value::Int(9));
}

#[test]
fn a_cell_may_list_the_labels_of_a_multi_label_dataset() {
    let scratch = Scratch::new();
    let keys = ["a", "b", "c", "d", "e"];
    pack(
        &scratch,
        "out",
        1 << 20,
        keys.map(|key| input(key, Label::Several(["dry", "red oak", "wet"].map(class).into()))),
    );
    set(&scratch, "key,labels\na,dry new\n", |editor| editor).fails_with("put | between");
    set(
        &scratch,
        "key,labels\na,wet|new\nb,\"['wet', 'dry']\"\nc,red oak\nd,dry wet\ne,[]\n",
        |editor| editor,
    )
    .unwrap();
    let labels = keys.map(|key| scratch.sample("out", key).fields.remove("labels").unwrap());
    assert_eq!(
        labels,
        [vec![2, 3], vec![0, 2], vec![1], vec![0, 2], vec![]].map(|n| Value::Ints(n.into()))
    );
}

#[test]
fn every_spelling_of_a_list_removes_the_same_samples() {
    for list in [
        "007\ncat/é, 1.jpg\n#5".into(),
        "\u{FEFF}Keys,\r\n\r\n# asked for in May\r\n 007 \r\n\"cat\\é, 1.jpg\",\r\n,\r\n#5\r\n007\r\n".into(),
        utf16("007\r./cat/e\u{301}, 1.jpg\r#5\r"),
    ] {
        let scratch = with_samples();
        scratch.put("list", list);
        edit(&scratch, |editor| editor.remove_from(scratch.path("list"))).unwrap();
        let mut left = Vec::from_iter(scratch.contents("out").into_iter().map(|sample| sample.key));
        left.sort();
        assert_eq!(left, [" a", "7", "a", "key"]);
    }
}
