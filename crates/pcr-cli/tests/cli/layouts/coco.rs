//! COCO's JSON: instances, keypoints, captions and classification. Every image is 8×8.

use pcr_format::Value;
use serde_json::{Value as Json, json};

use super::build::*;
use crate::support::*;

fn instances() -> Json {
    json!({
        "annotations": [
            {"id": 5, "image_id": 10, "category_id": 3, "bbox": [1, 2, 3, 4.5], "area": 9,
             "segmentation": [[1, 2, 4, 2, 4, 6]], "iscrowd": 0, "occluded": 1},
            {"id": 6, "image_id": "11", "category_id": 1, "bbox": [-0.4, 0, 8.9, 8]},
            {"id": "7", "image_id": 10.0, "category_id": 1, "bbox": [0, 0, 2, 2], "area": 3,
             "segmentation": {"counts": [0, 2, 62], "size": [8, 8]}, "iscrowd": 1, "occluded": 0},
        ],
        "images": [
            {"id": 10, "file_name": "a.jpg", "width": 8, "height": 8, "license": 4},
            {"id": 11, "file_name": "b.jpg", "width": 8, "height": 8},
            {"id": 12, "file_name": "c.jpg", "width": 8, "height": 8},
        ],
        "categories": [{"id": 3, "name": "dog"}, {"id": 1, "name": "cat"}],
    })
}

fn with_instances(change: impl FnOnce(&mut Json)) -> Scratch {
    let (scratch, mut coco) = (Scratch::new(), instances());
    change(&mut coco);
    scratch.images("pictures/a.jpg pictures/b.jpg pictures/c.jpg");
    scratch.put("a.json", coco.to_string());
    scratch
}

const SOURCE: &str = "a.json --root pictures";

#[test]
fn instances_keep_their_ids_names_and_crowds() {
    let scratch = with_instances(|_| ());
    let ran = scratch.stops("a.json", "are not in");
    let ran = scratch.follow(&ran, "a.json", "--root pictures");
    assert!(!ran.err.contains("warning") && ran.err.contains("clipped in \"b.jpg\""), "{ran:?}");
    assert_eq!(scratch.open("out").manifest().classes(), ["background", "cat", "unused 2", "dog"]);
    assert_eq!(scratch.labelled("out"), "a.jpg=- b.jpg=- c.jpg=-");
    let outlines = json!([[[1, 2, 4, 2, 4, 6]], {"counts": [0, 2, 62], "size": [8, 8]}]);
    for (name, value) in [
        ("boxes", rows(4, &[1.0, 2.0, 4.0, 6.5, 0.0, 0.0, 2.0, 2.0])),
        ("box_labels", ints(&[3, 1])),
        ("iscrowd", ints(&[0, 1])),
        ("area", Value::Floats(vec![9.0, 3.0].into())),
        ("segmentation", Value::Json(outlines.to_string())),
        ("annotation_id", ints(&[5, 7])),
        ("occluded", ints(&[1, 0])),
        ("image_id", Value::Int(10)),
        ("license", Value::Int(4)),
    ] {
        assert_eq!(scratch.field("a.jpg", name), value, "{name}");
    }
    assert_eq!(scratch.field("b.jpg", "boxes"), rows(4, &[0.0, 0.0, 8.0, 8.0]));
    assert_eq!(scratch.field("c.jpg", "boxes"), rows(4, &[]));
    assert_eq!(scratch.field("c.jpg", "iscrowd"), ints(&[]));
    scratch.pcr(&format!("verify out --against {SOURCE}")).ok();

    let packed = scratch.contents("out");
    let text = format!("\u{FEFF}{:#}", instances()).replace('\n', "\r\n");
    let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let elsewhere = text.replace(r#"name": "a.jpg"#, r#"name": "C:\\me\\a.jpg"#);
    let elsewhere = elsewhere.replace("b.jpg", "/me/b.jpg").replace("c.jpg", "up/C.JPG");
    for file in [text.into_bytes(), utf16, elsewhere.into_bytes()] {
        scratch.put("a.json", file);
        scratch.pack(SOURCE).ok();
        assert_eq!(scratch.contents("out"), packed);
    }
}

#[test]
fn faults_are_reported_by_name() {
    let cases = [
        ("/annotations/0/bbox", json!([6, 2, 4, 4]), "a.jpg", "lies outside the image"),
        ("/annotations/0/bbox", json!([6, 2, -4, 4]), "a.jpg", "negative width"),
        ("/annotations/0/bbox", json!([6, 2]), "a.jpg", "the bbox of annotation 5"),
        ("/annotations/0/category_id", json!(2), "a.jpg", "category id 2"),
        ("/annotations/0/image_id", json!(99), "image id 99", "no image with this id"),
        ("/images/1/width", json!(16), "b.jpg", "of an image of 16×8"),
        ("/images/2/file_name", json!("d.jpg"), "d.jpg", "no such file"),
    ];
    for (place, value, key, words) in cases {
        let scratch = with_instances(|coco| *coco.pointer_mut(place).unwrap() = value);
        let ran = scratch.pack(SOURCE).fails_with(words);
        assert!(ran.err.contains(key), "{ran:?}");
        let summary = scratch.pack(&format!("{SOURCE} --on-error skip --json")).json();
        assert_eq!(Vec::from_iter(rejections(&summary).into_keys()), [key]);
        if words.contains("outside") {
            scratch.follow(&ran, SOURCE, "--clip-boxes");
            let boxes = rows(4, &[6.0, 2.0, 8.0, 6.0, 0.0, 0.0, 2.0, 2.0]);
            assert_eq!(scratch.field("a.jpg", "boxes"), boxes);
        }
    }
    let scratch = with_instances(|coco| coco["images"][1]["id"] = json!(10));
    scratch.stops(SOURCE, "has the id 10, as an earlier one does");
    scratch.put("a.json", &instances().to_string()[..300]);
    scratch.stops(SOURCE, "it is not COCO's JSON");
    with_instances(|_| ()).stops(&format!("{SOURCE} --one-based"), "no use for --one-based");
}

#[test]
fn keypoints_and_captions() {
    let scratch = with_instances(|coco| {
        coco["annotations"] = json!([
            {"image_id": 10, "category_id": 1, "bbox": [1, 1, 2, 2]},
            {"image_id": 10, "category_id": 1, "keypoints": [1, 2, 2, 0, 0, 0, 5, 4, 1]},
        ]);
    });
    scratch.pack(SOURCE).ok();
    let points = [[0.0; 9], [1.0, 2.0, 2.0, 0.0, 0.0, 0.0, 5.0, 4.0, 1.0]];
    assert_eq!(scratch.field("a.jpg", "keypoints"), rows(9, points.as_flattened()));
    assert_eq!(scratch.field("a.jpg", "boxes"), rows(4, &[1.0, 1.0, 3.0, 3.0, 1.0, 2.0, 5.0, 4.0]));
    assert_eq!(scratch.field("b.jpg", "keypoints"), rows(9, &[]));

    let scratch = with_instances(|coco| {
        let caption = |text| json!({"image_id": 11, "id": 1, "caption": text});
        (coco["annotations"], coco["categories"]) =
            (json!(["A cat.", "é"].map(caption)), json!([]));
    });
    scratch.pack(SOURCE).ok();
    assert_eq!(scratch.field("b.jpg", "captions"), Value::Json(r#"["A cat.","é"]"#.into()));
    assert_eq!(scratch.field("a.jpg", "captions"), Value::Json("[]".into()));
    assert!(!scratch.sample("out", "b.jpg").fields.contains_key("boxes"));
}

#[test]
fn a_category_for_each_image_is_its_label() {
    let classified = |pairs: &[(i64, i64)]| {
        let each = pairs.iter().map(|(image, id)| json!({"image_id": image, "category_id": id}));
        with_instances(|coco| coco["annotations"] = each.collect())
    };
    let scratch = classified(&[(10, 3), (11, 1)]);
    scratch.pack(SOURCE).ok();
    assert_eq!(scratch.open("out").manifest().classes(), ["cat", "dog"]);
    assert_eq!(scratch.labelled("out"), "a.jpg=dog b.jpg=cat c.jpg=-");
    assert_eq!(scratch.field("a.jpg", "category_id"), Value::Int(3));
    let scratch = classified(&[(10, 3), (10, 1)]);
    scratch.follow(&scratch.pack(SOURCE).fails_with("a.jpg"), SOURCE, "--multi-label");
    assert_eq!(scratch.field("a.jpg", "labels"), ints(&[0, 1]));
}

#[test]
fn ids_that_cannot_be_class_numbers_are_kept_in_a_field() {
    let scratch = with_instances(|coco| {
        coco["categories"][0] = json!({"id": 5_000_000, "name": "cat"});
        coco["annotations"][0]["category_id"] = json!(5_000_000);
    });
    scratch.pack(SOURCE).ok();
    assert_eq!(scratch.open("out").manifest().classes(), ["background", "cat (1)", "cat"]);
    assert_eq!(scratch.field("a.jpg", "box_labels"), ints(&[2, 1]));
    assert_eq!(scratch.field("a.jpg", "category_id"), ints(&[5_000_000, 1]));
}

#[test]
fn boxes_take_the_numbers_of_classes_that_were_there_before() {
    let scratch = with_instances(|_| ());
    scratch.put("names.txt", "dog\nbird\n");
    scratch.pack(&format!("{SOURCE} --classes-from names.txt")).ok();
    assert_eq!(scratch.open("out").manifest().classes(), ["dog", "bird", "cat"]);
    assert_eq!(scratch.field("a.jpg", "box_labels"), ints(&[0, 2]));
    scratch.pcr(&format!("verify out --against {SOURCE}")).ok();

    scratch.put("b.json", instances().to_string().replace("dog", "bird"));
    scratch.pcr("pack b.json --root pictures --key-prefix b/ -o out --append").ok();
    assert_eq!(scratch.field("b/a.jpg", "box_labels"), ints(&[1, 2]));
    scratch.stops("a.json b.json --root pictures", "category 3 is \"dog\" in one source");
}

#[test]
fn a_download_and_an_export_have_a_file_for_each_split() {
    let (scratch, coco) = (Scratch::new(), instances().to_string());
    for split in ["train2017", "val2017"] {
        for folder in [format!("coco/{split}"), format!("export/{}", split.replace("2017", ""))] {
            scratch.images(&format!("{folder}/a.jpg {folder}/b.jpg {folder}/c.jpg"));
        }
        scratch.put(&format!("export/{}/_annotations.coco.json", split.replace("2017", "")), &coco);
        for kind in ["instances", "person_keypoints"] {
            scratch.put(&format!("coco/annotations/{kind}_{split}.json"), &coco);
        }
    }
    scratch.pack("export").ok();
    assert_eq!(scratch.splits(), "train:3 val:3");
    scratch.images("coco/test2017/a.jpg");
    let told = scratch.pack("coco").ok().err;
    assert!(told.contains("person_keypoints_val2017.json") && told.contains("ignored test2017/"));
    assert_eq!(scratch.splits(), "train2017:3 val2017:3");
    let val = scratch.contents("out/val2017");
    assert_ne!(val, scratch.contents("out/train2017"));
    for source in ["coco --split val2017", "coco/annotations/instances_val2017.json"] {
        scratch.pack(source).ok();
        assert_eq!(scratch.contents("out"), val);
    }
}
