use pcr_format::{List, Value};
use serde_json::json;

use crate::support::*;

const CLEAN: &str =
    "path,label,age,note\ncat/0.jpg,cat,1.5,\"a, b\"\ndog/1.jpg,dög,2,\ncat/2.jpg,cat,,007\n";

fn pack(scratch: &Scratch, table: impl AsRef<[u8]>, options: &str) -> Ran {
    scratch.put("src/list.csv", table);
    scratch.pcr(&format!("pack src/list.csv -o out --overwrite --json{options}"))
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
    pack(&scratch, CLEAN, "").ok();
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
        assert_eq!(pack(&scratch, table, "").json()["rejected"], json!([]), "{shown}");
        assert!(files(&scratch.path("out")) == clean, "{shown}");
    }
    let latin: Vec<_> = CLEAN.chars().map(|c| c as u8).collect();
    pack(&scratch, &latin, "").fails_with("row 3: it is not UTF-8");
    pack(&scratch, &latin, " --encoding windows-1252").ok();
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
        assert_eq!(pack(&scratch, table, "").json()["rejected"], json!([]), "{table}");
        assert_eq!(
            labels(&scratch),
            [("cat/0.jpg".into(), Some(10)), ("my dog.jpg".into(), Some(-2))]
        );
    }
}

#[test]
fn bare_ids_are_found_in_several_roots() {
    let scratch = Scratch::new();
    scratch.put("part_1/ISIC_01.jpg", jpeg(0, 16));
    scratch.put("part_2/ISIC_02.jpg", jpeg(1, 16));
    let table = "lesion_id,image_id,dx,dx_type,age\nHAM_1,ISIC_01,nv,histo,80.0\nHAM_1,ISIC_02,bkl,histo,\n";
    pack(&scratch, table, "").fails_with("--root");
    for options in ["", " --extension .jpg --image-column image_id --label-column dx"] {
        pack(&scratch, table, &format!(" --root part_1 --root part_2{options}")).ok();
        assert_eq!(
            labels(&scratch),
            [("ISIC_01.jpg".into(), Some(1)), ("ISIC_02.jpg".into(), Some(0))]
        );
    }
    scratch.pcr("verify out --against src/list.csv --root part_1 --root part_2").ok();
}

#[test]
fn bad_rows_are_reported_by_number() {
    let scratch = Scratch::with_pets(6);
    let rows = "gone.jpg,cat\r\n\r\ncat/0.jpg,cat\r\ncat\\0.jpg,dog\r\ndog/1.jpg,\r\ncat/2.jpg,big,cat\r\ndog/3.jpg,dog\r\n,cat";
    let summary = pack(&scratch, rows, " --on-error skip").json();
    let expected = [
        ("gone.jpg", "row 1 of list.csv: there is no such file"),
        ("cat/0.jpg", "row 4 of list.csv: row 3 has the same key"),
        ("dog/1.jpg", "row 5 of list.csv: it has no label"),
        ("cat/2.jpg", "row 6 of list.csv: it has 3 cells"),
        ("list.csv:8", "row 8 of list.csv"),
    ];
    assert_eq!(summary["samples"], 2);
    for (key, words) in expected {
        assert!(rejections(&summary)[key].contains(words), "{summary}");
    }
}

#[test]
fn an_ambiguous_table_is_explained() {
    let scratch = Scratch::with_pets(6);
    let tables = [
        ("path,kind,mood\ncat/0.jpg,a,b\n", "--label-column", " --label-column MOOD"),
        ("left,right\ncat/0.jpg,dog/1.jpg\n", "--image-column", " --image-column 2"),
        ("cat/0.jpg,Cat\ncat/2.jpg,cat\n", "row 1 has the label \"Cat\"", " --exact-labels"),
        ("cat/0.jpg,é\ncat/2.jpg,e\u{301}\n", "spell them alike", " --exact-labels"),
        ("path,label\ncat/0.jpg,0.25\n", "row 2: the label \"0.25\"", " --no-labels"),
    ];
    for (table, words, remedy) in tables {
        pack(&scratch, table, "").fails_with(words);
        pack(&scratch, table, remedy).ok();
    }
    pack(&scratch, "path,label,note\ncat/0.jpg,a,\"oops\ncat/2.jpg,b,x\n", "")
        .fails_with("row 2: a quote");
    pack(&scratch, CLEAN, " --label-column kind").fails_with("no column \"kind\"");
    pack(&scratch, "[\n{}\n]", "").fails_with("JSON Lines");
    let mixed =
        pack(&scratch, "path,label,size\ncat/0.jpg,1,2\ncat/2.jpg,A,\"1,200\"\n", "").ok().err;
    assert!(mixed.contains("class names, since row 3") && mixed.contains("is text, since row 3"));
    pack(&scratch, "", "").fails_with("empty");
}

#[test]
fn json_lines_keep_their_types_and_a_split_column_can_be_chosen() {
    let scratch = Scratch::with_pets(2);
    let rows = [
        json!({"image": "cat/0.jpg", "labels": [3, 5], "box": [[1, 2.5]], "Id": "12", "split": "val"}),
        json!({"image": "dog/1.jpg", "labels": [], "box": [], "Id": "13", "split": "train"}),
    ];
    pack(&scratch, rows.map(|row| format!("{row}\n")).concat(), " --split val").ok();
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
    let summary = pack(&scratch, table, " --on-error skip").json();
    let notes = summary["notes"].to_string();
    assert!(
        notes.contains("is text, since row 4") && notes.contains("no row has a label"),
        "{notes}"
    );
    assert!(rejections(&summary)["list.csv:5"].contains("names no image"));
}
