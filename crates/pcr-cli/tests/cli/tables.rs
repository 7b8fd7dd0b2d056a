//! The flags that say how to read a table.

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
fn encoding_and_split_reach_the_reader() {
    let scratch = Scratch::with_pets(2);
    let table = b"path,label,split\ncat/0.jpg,cat,train\ndog/1.jpg,d\xF6g,val\n";
    pack(&scratch, table, " --split val").fails_with("pass --encoding");
    pack(&scratch, table, " --split val --encoding windows-1252").ok();
    assert_eq!(labels(&scratch), [("dog/1.jpg".into(), Some(1))]);
}
