use pcr_format::{List, Value};
use pcr_pack::OnError::{self, Skip, Tolerate};
use pcr_pack::source::Options;
use pcr_pack::{Packer, Result, Summary};
use serde_json::json;

use crate::support::*;

const CLEAN: &str =
    "path,label,age,note\ncat/0.jpg,cat,1.5,\"a, b\"\ndog/1.jpg,dög,2,\ncat/2.jpg,cat,,007\n";

fn pack_as(
    scratch: &Scratch,
    table: impl AsRef<[u8]>,
    options: &Options,
    on_error: OnError,
) -> Result<Summary> {
    scratch.put("src/list.csv", table);
    let set = |p: Packer| p.overwrite(true).on_error(on_error);
    Ok(scratch.pack_splits("src/list.csv", options, "out", set)?.remove(0))
}

fn pack(scratch: &Scratch, table: impl AsRef<[u8]>, on_error: OnError) -> Result<Summary> {
    pack_as(scratch, table, &Options::default(), on_error)
}

fn labels(scratch: &Scratch) -> Vec<(String, Option<i64>)> {
    let mut labels: Vec<_> =
        scratch.contents("out").into_iter().map(|s| (s.key, s.label)).collect();
    labels.sort();
    labels
}

#[test]
fn a_messy_table_gives_the_dataset_of_a_clean_one() {
    let scratch = Scratch::with_pets(3);
    pack(&scratch, CLEAN, Tolerate).unwrap();
    let clean = files(&scratch.path("out"));
    let fields = scratch.sample("out", "cat/0.jpg").fields.into_values().collect::<Vec<_>>();
    assert_eq!(fields, [Value::Float(1.5), Value::Text("a, b".into())]);
    assert_eq!(scratch.sample("out", "cat/2.jpg").fields["note"], Value::Text("007".into()));

    let with =
        |delimiter| CLEAN.replace(',', delimiter).replace(&format!("a{delimiter} b"), "a, b");
    let utf_16 = |text: String| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let texts = [
        format!("\u{FEFF}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().into(),
        format!("sep=;\n{}", with(";").replace("1.5", "1,5")),
        with(" | "),
        CLEAN.replace("cat/", ".\\CAT\\").replace("1.jpg", "1.JPG"),
        format!(
            "Our pets,,,\nMade in 2024\n,,,\n\n{}",
            CLEAN.replace("\nd", "\n,,,\n\n# a remark\nd")
        ),
        CLEAN.replace("path,label,age", " Path , LABEL ,Age ").replace(",cat,", ", cat ,"),
        CLEAN.replace(",,007", ",NA,007").replace("\nd", "\npath,label,age,note\nd"),
        CLEAN.replace("cat/", &format!("{}/cat/", scratch.path("src").display())),
        CLEAN.lines().zip(["", "0", "1", "2"]).map(|(line, n)| format!("{n},{line}\n")).collect(),
    ];
    let encoded = [utf_16(format!("\u{FEFF}{}", with("\t"))), utf_16(CLEAN.into())];
    for table in texts.map(String::into_bytes).into_iter().chain(encoded) {
        let shown = String::from_utf8_lossy(&table).into_owned();
        assert_eq!(pack(&scratch, table, Tolerate).unwrap().rejected, [], "{shown}");
        assert!(files(&scratch.path("out")) == clean, "{shown}");
    }
    let latin: Vec<_> = CLEAN.chars().map(|c| c as u8).collect();
    pack(&scratch, &latin, Tolerate).fails_with("row 3: it is not UTF-8");
    let windows = reading(|options| options.encoding = Some("windows-1252".into()));
    pack_as(&scratch, &latin, &windows, Tolerate).unwrap();
    assert!(files(&scratch.path("out")) == clean);
}

#[test]
fn lists_keep_their_integer_labels() {
    let scratch = Scratch::with_pets(1);
    scratch.put("src/my dog.jpg", jpeg(1, 16));
    let tables = [
        "cat/0.jpg 10\nmy dog.jpg   -2\n",
        "image target\ncat/0.jpg 10\n\"my dog.jpg\" -2\n",
        "cat/0.jpg,1.0E+01\nmy dog.jpg,-２\n",
        "10\tcat/0.jpg\n-2\tmy dog.jpg\n",
        "Bild;Art\ncat/0.jpg;10,0\nmy dog.jpg;-2,0\n",
        "{\"file_name\": \"cat/0.jpg\", \"label\": 10}\n\n{\"label\": -2, \"file_name\": \"my dog.jpg\"}",
    ];
    for table in tables {
        assert_eq!(pack(&scratch, table, Tolerate).unwrap().rejected, [], "{table}");
        assert_eq!(
            labels(&scratch),
            [("cat/0.jpg".into(), Some(10)), ("my dog.jpg".into(), Some(-2))]
        );
    }
}

#[test]
fn bad_rows_are_reported_by_number() {
    let scratch = Scratch::with_pets(6);
    let rows = "gone.jpg,cat\r\n\r\ncat/0.jpg,cat\r\ncat\\0.jpg,dog\r\ndog/1.jpg,\r\ncat/2.jpg,big,cat\r\ndog/3.jpg,dog\r\n,cat";
    pack(&scratch, rows, Skip).fails_with("rows 3 and 4 give \"cat/0.jpg\" the labels");
    let summary = pack(&scratch, rows.replace("0.jpg,dog", "0.jpg,cat"), Skip).unwrap();
    assert!(summary.notes.iter().any(|note| note.contains("row 4 for \"cat/0.jpg\"")));
    let expected = [
        ("gone.jpg", "row 1 of list.csv: there is no such file"),
        ("dog/1.jpg", "row 5 of list.csv: it has no label"),
        ("cat/2.jpg", "row 6 of list.csv: it has 3 cells"),
        ("list.csv:8", "row 8 of list.csv"),
    ];
    assert_eq!(summary.manifest.samples(), 2);
    for (key, words) in expected {
        assert!(rejections(&summary)[key].contains(words), "{summary:?}");
    }
}

#[test]
fn json_lines_keep_their_types_and_a_split_column_can_be_chosen() {
    let scratch = Scratch::with_pets(2);
    let rows = [
        json!({"image": "cat/0.jpg", "labels": [3, 5], "box": [[1, 2.5]], "Id": "12", "split": "val"}),
        json!({"image": "dog/1.jpg", "labels": [], "box": [], "Id": "13", "split": "train"}),
    ];
    let val = reading(|options| options.split = Some("val".into()));
    pack_as(&scratch, rows.map(|row| format!("{row}\n")).concat(), &val, Tolerate).unwrap();
    assert_eq!(labels(&scratch), [("cat/0.jpg".into(), None)]);
    let fields = scratch.sample("out", "cat/0.jpg").fields;
    assert_eq!(fields["labels"], Value::Ints(vec![3, 5].into()));
    assert_eq!(fields["box"], Value::Floats(List::rows(vec![1.0, 2.5], 2).unwrap()));
    assert_eq!(fields["Id"], Value::Text("12".into()));
}

#[test]
fn a_column_that_is_not_what_it_seems_gets_a_note() {
    let scratch = Scratch::with_pets(3);
    let table = "path;label;kg\ncat/0.jpg;;1,5\ndog/1.jpg;;2,25\ncat/2.jpg;;1.234,5\n;;-\n";
    pack(&scratch, table, Skip).fails_with("no row has a label");
    let stated = reading(|options| options.label_column = Some("label".into()));
    let summary = pack_as(&scratch, table, &stated, Skip).unwrap();
    let notes = summary.notes.join("\n");
    assert!(
        notes.contains("is text, since row 4") && notes.contains("no row has a label"),
        "{notes}"
    );
    assert!(rejections(&summary)["list.csv:5"].contains("names no image"));
}
