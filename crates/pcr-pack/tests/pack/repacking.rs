//! A dataset as a source.

use pcr_format::{FieldType, Section};
use pcr_pack::source::{Data, Input, Label};
use pcr_pack::{Ladder, Originals, Packer, PixelFormat, Value};

use crate::editing::{class, edit, input, pack};
use crate::support::*;

/// A JPEG with data after its end, a PNG, and fields of which one has a single value.
fn mixed() -> [Input; 3] {
    let pixels = Vec::from_iter((0..40 * 30).map(|n| (n * 7) as u8));
    let png = Data::from_pixels(&pixels, 40, 30, PixelFormat::Gray).unwrap();
    let trailing = Data::Bytes([jpeg(1, 160), b"tail".into()].concat());
    [
        Input::new("z.jpg", class("dog"), trailing).field("weight", Value::Float(2.0)),
        Input::new("y.png", class("cat"), png).field("mask", Value::Bytes(vec![7; 300])),
        input("x.jpg", Label::None).field("weight", Value::Float(f64::NAN)),
    ]
}

fn pack_mixed(scratch: &Scratch, name: &str, set: impl FnOnce(Packer) -> Packer) {
    let packer =
        Packer::new(scratch.path(name)).classes(["dog", "empty", "cat"].map(String::from).into());
    set(packer.seed(5).train_size(64))
        .pack(mixed().map(|input| Ok(input.into())), &mut ())
        .unwrap();
}

#[test]
fn packing_a_dataset_gives_the_files_that_packing_its_source_would() {
    type Set = fn(Packer) -> Packer;
    let firsts: [Set; 3] = [|p| p, |p| p.originals(Originals::Drop), |p| p.max_side(40)];
    for (n, first) in firsts.into_iter().enumerate() {
        let scratch = Scratch::new();
        pack_mixed(&scratch, "old", |packer| first(packer).record_size(1));
        pack_mixed(&scratch, "direct", |packer| first(packer).ladder(Ladder::spectral()));
        scratch.pack_with("old", "new", |packer| packer.ladder(Ladder::spectral())).unwrap();
        assert!(files(&scratch.path("new")) == files(&scratch.path("direct")), "case {n}");
        assert_eq!(scratch.verify("new", "old").same_bytes, if n == 0 { 3 } else { 0 });
    }
}

#[test]
fn appended_samples_keep_their_order_and_fields_their_types() {
    let scratch = Scratch::new();
    let keys = ["e", "b", "d", "a", "c", "f"];
    pack(
        &scratch,
        "out",
        1,
        keys[..3].iter().map(|key| input(key, Label::Integer(3)).field("z", Value::Int(1))),
    );
    let appended = keys[3..].iter().map(|key| Ok(input(key, Label::Integer(0)).into()));
    Packer::new(scratch.path("out")).append(true).pack(appended, &mut ()).unwrap();
    edit(&scratch, |editor| editor.set_field("b", "a", Value::Float(0.5))).unwrap();
    edit(&scratch, |editor| editor.remove("b")).unwrap();

    let mut before = scratch.contents("out");
    scratch.pack_with("out", "out", |packer| packer.overwrite(true)).unwrap();
    let (data, mut after) = (scratch.open("out"), scratch.contents("out"));
    let fields =
        Vec::from_iter(data.manifest().fields().iter().map(|field| (field.name(), field.kind())));
    assert_eq!(fields, [("z", FieldType::Int), ("a", FieldType::Float)]);
    let in_order = data.source_order().unwrap().into_iter().map(|id| &after[id as usize].key[..]);
    assert_eq!(Vec::from_iter(in_order), ["e", "d", "a", "c", "f"]);
    [&mut before, &mut after].into_iter().for_each(|all| all.sort_by(|a, b| a.key.cmp(&b.key)));
    assert_eq!(before, after);
    assert_eq!(data.manifest().records().len(), 1);
}

#[test]
fn class_numbers_in_fields_follow_their_classes() {
    let scratch = Scratch::new();
    let sample = input("a", Label::Several(["cat", "dog"].map(class).into()));
    pack(&scratch, "old", 1, [sample.field("box_labels", Value::Ints(vec![1, 0].into()))]);
    let classes = ["dog", "ant", "cat"].map(String::from);
    scratch.pack_with("old", "new", |packer| packer.classes(classes.into())).unwrap();
    let fields = Vec::from_iter(scratch.sample("new", "a").fields.into_values());
    assert_eq!(fields, [vec![0, 2], vec![0, 2]].map(|numbers| Value::Ints(numbers.into())));
}

#[test]
fn splits_are_packed_and_differences_from_a_dataset_are_found() {
    let scratch = Scratch::new();
    pack_mixed(&scratch, "old/train", |packer| packer);
    pack_mixed(&scratch, "old/val", |packer| packer.max_side(20));
    scratch.pack("old", "new").unwrap();
    assert_eq!(scratch.verify("new/train", "old/train").same_bytes, 3);
    let small = scratch.open("new/val");
    assert!(
        (0..3).all(|id| small.sample(id).unwrap().piece(Section::Original).unwrap().is_empty())
    );
    assert_eq!(small.manifest().packing().max_side, Some(20));

    let prefixed = reading(|options| options.prefix_keys = true);
    scratch
        .pack_splits("old/val old/train", &prefixed, "both", |packer| packer)
        .fails_with("`max_side`");
    scratch.pack("old/train", "out").unwrap();
    edit(&scratch, |editor| editor.set_label("z.jpg", class("cat")).remove("x.jpg")).unwrap();
    let differences = scratch.compare("out", "old/train").differences;
    let reasons = Vec::from_iter(differences.iter().map(|difference| &difference.reason[..]));
    assert_eq!(reasons, ["it is not in the dataset", "its label differs"]);
}
