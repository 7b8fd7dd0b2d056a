//! Pascal VOC, YOLO and folders of masks. Every image is 8×8.

use pcr_format::Value;

use super::build::*;
use crate::support::*;

fn xml(objects: &[(&str, [i32; 4])]) -> String {
    let object = |(name, [x1, y1, x2, y2]): &(&str, [i32; 4])| {
        format!(
            "<object><part><name>hand</name><bndbox><xmin>5</xmin></bndbox></part><name> {name} </name>\
             <difficult>{}</difficult><bndbox><ymax>{y2}</ymax><xmin>{x1}</xmin><ymin>{y1}.0</ymin>\
             <xmax>{x2}</xmax></bndbox></object>",
            u8::from(*name == "dog")
        )
    };
    let objects: String = objects.iter().map(object).collect();
    format!(
        "\u{FEFF}<annotation><size><width>8</width><height>8</height></size>{objects}</annotation>"
    )
}

fn mask(value: u8, side: u32) -> Vec<u8> {
    let values = vec![value; (side * side) as usize];
    let Ok(Value::Bytes(png)) = pcr_pack::encode_mask(&values, side, side) else { unreachable!() };
    png
}

#[test]
fn voc_has_its_splits_boxes_and_masks() {
    let (scratch, root) = (Scratch::new(), "VOCdevkit/VOC2012");
    let put = |name: &str, bytes: &[u8]| scratch.put(&format!("{root}/{name}"), bytes);
    for (id, objects) in [
        ("a", &[("dog", [1, 2, 8, 4]), ("cat", [0, 1, 1, 1])][..]),
        ("b", &[]),
        ("c", &[]),
        ("d", &[]),
    ] {
        scratch.images(&format!("{root}/JPEGImages/{id}.jpg"));
        put(&format!("Annotations/{id}.xml"), xml(objects).as_bytes());
    }
    for (list, ids) in [
        ("Main/train", "a\r\nb\r\n"),
        ("Main/val", "c"),
        ("Main/trainval", "a\nb\nc"),
        ("Main/cat_train", "a  1\nb -1"),
        ("Segmentation/train", "a"),
    ] {
        put(&format!("ImageSets/{list}.txt"), ids.as_bytes());
    }
    put("SegmentationClass/a.png", &mask(12, 8));
    put("SegmentationObject/a.png", &mask(1, 8));
    let ran = scratch.pack("VOCdevkit").ok();
    assert_eq!(scratch.splits(), "segmentation_train:1 train:2 val:1");
    let data = scratch.open("out/val");
    let classes = data.manifest().classes();
    assert_eq!((classes.len(), &classes[0][..], &classes[12][..]), (21, "background", "dog"));
    assert_eq!(data.manifest().fields(), scratch.open("out/train").manifest().fields());

    assert!(ran.err.contains("\"d.jpg\" are in no list"), "{ran:?}");
    scratch.follow(&ran, root, "--no-splits");
    assert_eq!(scratch.open("out").len(), 4);
    scratch.pack(&format!("{root} --split trainval")).ok();
    for (name, value) in [
        ("boxes", rows(4, &[0.0, 1.0, 8.0, 4.0, 0.0, 0.0, 1.0, 1.0])),
        ("box_labels", ints(&[12, 8])),
        ("difficult", ints(&[1, 0])),
        ("mask", Value::Bytes(mask(12, 8))),
        ("instance_mask", Value::Bytes(mask(1, 8))),
    ] {
        assert_eq!(scratch.field("a.jpg", name), value, "{name}");
    }
    assert_eq!(scratch.field("c.jpg", "boxes"), rows(4, &[]));

    scratch.put("names.txt", "dog\n");
    scratch.stops(
        &format!("{root} --classes-from names.txt"),
        "its mask has the source's class numbers",
    );
    put("ImageSets/Main/val.txt", b"c\ne");
    put("Annotations/c.xml", b"<annotation><object>");
    let summary = scratch.pack(&format!("{root} --split val --json"));
    assert!(
        summary.err.contains("val.txt lists it") && summary.err.contains("in c.xml, it is not XML")
    );
    scratch.put("VOCdevkit/VOC2007/Annotations/a.xml", xml(&[]));
    scratch.images("VOCdevkit/VOC2007/JPEGImages/a.jpg");
    scratch.stops("VOCdevkit", "give each folder that is wanted as a source");
}

#[test]
fn voc_splits_share_their_own_classes() {
    let scratch = Scratch::new();
    scratch.images("src/train/a.jpg src/valid/a.jpg");
    scratch.put("src/train/a.xml", xml(&[("oak", [1, 1, 2, 2])]));
    scratch.put("src/valid/a.xml", xml(&[("ash", [1, 1, 2, 2])]));
    scratch.pack("src --split train").ok();
    assert_eq!(scratch.open("out").manifest().classes(), ["background", "ash", "oak"]);
    assert_eq!(scratch.field("a.jpg", "box_labels"), ints(&[2]));
    scratch.put("src/labels.txt", "oak\nelm\n");
    scratch.pack("src --split train").ok();
    assert_eq!(scratch.open("out").manifest().classes(), ["background", "oak", "elm", "ash"]);
}

#[test]
fn yolo_in_each_of_its_layouts() {
    let scratch = Scratch::new();
    for split in ["train", "valid"] {
        for (images, labels) in [
            (format!("a/{split}/images"), format!("a/{split}/labels")),
            (format!("b/images/{split}"), format!("b/labels/{split}")),
            (format!("c/{split}"), format!("c/{split}")),
        ] {
            scratch.images(&format!("{images}/p.jpg {images}/empty.jpg"));
            scratch.put(
                &format!("{labels}/p.txt"),
                "1 .5 .25 .25 .5\r\n\r\n0.0\t0,5 0.5 1.004 1 \r\n",
            );
        }
    }
    let splits = "train: ../train/images\nval: ../valid/images\ntest: ../test/images\n";
    scratch.put(
        "a/data.yaml",
        format!("{splits}nc: 2\nnames: ['ash',\n  no]\nroboflow:\n  version: 1\n"),
    );
    let splits = "path: ../datasets/b # root\ntrain: images/train\nval: [images/valid]\ntest:\n";
    scratch.put("b/trees.yaml", format!("{splits}names:\n  1: \"no\"\n  0: ash\n"));
    scratch.put("c/obj.names", "ash\r\nno\r\n");
    scratch.shell("tar cf a.tar a").ok();
    for source in ["a", "b", "c", "a.tar", "a/data.yaml", "b/trees.yaml"] {
        let (ran, val) =
            (scratch.pack(source).ok(), if source.contains('/') { "val" } else { "valid" });
        assert_eq!(ran.err.contains("warning"), source == "a/data.yaml", "{ran:?}");
        assert_eq!(scratch.splits(), format!("train:2 {val}:2"));
        scratch.pack(&format!("{source} --split {val}")).ok();
        assert_eq!(scratch.open("out").manifest().classes(), ["ash", "no"]);
        assert_eq!(
            scratch.field("p.jpg", "boxes"),
            rows(4, &[3.0, 0.0, 5.0, 4.0, 0.0, 0.0, 8.0, 8.0])
        );
        assert_eq!(scratch.field("p.jpg", "box_labels"), ints(&[1, 0]));
        assert_eq!(scratch.field("empty.jpg", "boxes"), rows(4, &[]));
    }
    scratch.pack("a/train").ok();
    assert_eq!(scratch.open("out").manifest().classes(), ["ash", "no"]);
    scratch.pack("a --format folder").ok();
    assert_eq!(scratch.labelled("out/valid"), "empty.jpg=- p.jpg=-");
    assert!(scratch.open("out/valid").manifest().fields().is_empty());
}

#[test]
fn darknet_lists_are_splits() {
    let scratch = Scratch::new();
    scratch.images("src/obj/a.jpg src/obj/b.jpg src/obj/c.jpg");
    scratch.put("src/obj/a.txt", "4 .5 .5 1 1");
    scratch.put("src/train.txt", "data/obj/a.jpg\ndata\\obj\\b.jpg\n");
    scratch.put("src/test.txt", "/home/me/obj/c.jpg\n");
    scratch.pack("src").ok();
    assert_eq!(scratch.splits(), "test:1 train:2");
    assert_eq!(scratch.sample("out/train", "a.jpg").fields["box_labels"], ints(&[4]));
}

#[test]
fn lists_and_a_coco_file_do_not_override_the_folders_of_splits() {
    let scratch = Scratch::new();
    for split in ["train", "valid"] {
        scratch.images(&format!("cvat/obj_{split}_data/0.jpg both/images/{split}/0.jpg"));
        scratch.put(&format!("cvat/obj_{split}_data/0.txt"), "0 .5 .5 1 1");
        scratch.put(&format!("cvat/{split}.txt"), format!("data/obj_{split}_data/0.jpg"));
        scratch.put(&format!("both/labels/{split}/0.txt"), "0 .5 .5 1 1");
    }
    let coco = r#"{"images": [{"id": 1, "file_name": "0.jpg"}], "annotations": []}"#;
    scratch.put("both/annotations/instances_valid.json", coco);
    for (source, splits) in
        [("cvat", "obj_train_data:1 obj_valid_data:1"), ("both", "train:1 valid:1")]
    {
        scratch.pack(source).ok();
        assert_eq!(scratch.splits(), splits);
    }
}

#[test]
fn yolo_polygons_poses_and_faults() {
    let scratch = Scratch::new();
    scratch.images("src/images/a.jpg");
    let pack = |yaml: &str, row: &str| {
        scratch.put("src/data.yaml", format!("names: [ash]\n{yaml}"));
        scratch.put("src/labels/a.txt", row);
        scratch.pack("src")
    };
    pack("", "0 .25 .25 .75 .25 .5 1").ok();
    assert_eq!(scratch.field("a.jpg", "boxes"), rows(4, &[2.0, 2.0, 6.0, 8.0]));
    assert_eq!(
        scratch.field("a.jpg", "segmentation"),
        Value::Json("[[[2.0,2.0,6.0,2.0,4.0,8.0]]]".into())
    );
    for (yaml, points) in [
        ("", ".5 .25 2 0 0 0"),
        ("kpt_shape: [2, 3]", ".5 .25 2 0 0 0"),
        ("kpt_shape: [2, 2]", ".5 .25 0 0"),
    ] {
        pack(yaml, &format!("0 .5 .5 1 1 {points}")).ok();
        assert_eq!(scratch.field("a.jpg", "keypoints"), rows(6, &[4.0, 2.0, 2.0, 0.0, 0.0, 0.0]));
    }
    for (row, words) in [
        ("0 4 4 2 2", "lies outside the image"),
        ("1 .5 .5 1 1", "in a.txt, line 1 has the class 1, which data.yaml lacks"),
        ("0 .5 .5 1 1\n0 .5 .5 1 1 .9", "line 2 has 5 coordinates"),
        ("ash .5 .5 1 1", "line 1 is not a class's number"),
    ] {
        pack("", row).fails_with(words);
    }
    scratch.put("src/labels/b.txt", "0 .5 .5 1 1");
    pack("", "").fails_with("labels/b.txt");
}

#[test]
fn masks_are_found_as_people_name_them() {
    for (image, masked, splits) in [
        ("images/a.jpg", "masks/a.png", ""),
        ("Image/img_1.JPG", "Ground Truth/Mask_1.png", ""),
        ("imgs/a.b.jpg", "labels/a.b.jpg.png", ""),
        ("a.jpg", "a_mask.png", ""),
        ("*/images/a.jpg", "*/masks/a-mask.png", "train:1 val:1"),
        ("img_dir/*/a.jpg", "ann_dir/*/a.png", "train:1 val:1"),
        ("*/a.jpg", "*_labels/a_L.png", "train:1 val:1"),
        ("*_images/a.jpg", "*_masks/a_segmentation.png", "train:1 val:1"),
    ] {
        let scratch = Scratch::new();
        for (value, split) in [(1, "train"), (2, "val")] {
            scratch.put(&format!("src/{}", image.replace('*', split)), image_of(split));
            scratch.put(&format!("src/{}", masked.replace('*', split)), mask(value, 8));
        }
        scratch.pack("src").ok();
        assert_eq!(scratch.splits(), splits, "{image}");
        let samples = scratch.contents(if splits.is_empty() { "out" } else { "out/val" });
        assert_eq!(samples.len(), 1);
        assert_eq!(samples[0].fields["mask"], Value::Bytes(mask(2, 8)), "{image}");
    }
}

#[test]
fn masks_that_are_missing_doubled_or_of_another_size_are_named() {
    let scratch = Scratch::new();
    scratch.images("src/images/a.jpg src/images/b.jpg src/images/c.jpg");
    for (name, side) in [("a", 8), ("b", 4), ("d", 8)] {
        scratch.put(&format!("src/masks/{name}.png"), mask(1, side));
    }
    let ran = scratch.pack("src --on-error skip --json");
    assert!(ran.err.contains("has no mask for \"c.jpg\""), "{ran:?}");
    let summary = ran.json();
    let rejected = rejections(&summary);
    assert_eq!(Vec::from_iter(rejected.keys().copied()), ["b.jpg", "masks/d.png"]);
    assert!(rejected["b.jpg"].contains("its mask b.png is 4×4, and the image is 8×8"));

    scratch.put("src/gt/a.png", mask(9, 8));
    scratch.follow(&scratch.stops("src", "annotate its images"), "src/images", "--masks src/gt");
    assert_eq!(scratch.field("a.jpg", "mask"), Value::Bytes(mask(9, 8)));
}

#[test]
fn classes_that_are_named_for_masks_stay_classes() {
    let scratch = Scratch::new();
    scratch.images("src/face/1.jpg src/face_mask/1.jpg src/mask/1_mask.jpg src/no_mask/1.jpg");
    scratch.pack("src").ok();
    assert_eq!(scratch.open("out").manifest().classes(), ["face", "face_mask", "mask", "no_mask"]);
}
