//! Merging whole datasets.

use pcr_format::{FieldType, Level, MANIFEST_NAME, Manifest};
use pcr_pack::source::{Data, Input, Label};
use pcr_pack::{Ladder, Merger, Packer, Result, Value};

use crate::editing::{class, input, pack};
use crate::support::*;

fn merge(scratch: &Scratch, set: impl FnOnce(Merger) -> Merger) -> Result<Manifest> {
    set(Merger::new(scratch.path("out"))).merge(&["a", "b"].map(|name| scratch.path(name)), &mut ())
}

fn with_two(a: impl IntoIterator<Item = Input>, b: impl IntoIterator<Item = Input>) -> Scratch {
    let scratch = Scratch::new();
    pack(&scratch, "a", 1, a);
    pack(&scratch, "b", 1, b);
    scratch
}

fn ints(numbers: &[i64]) -> Value {
    Value::Ints(numbers.to_vec().into())
}

#[test]
fn classes_and_fields_are_joined_by_name_and_the_inputs_stay() {
    let text = Value::Text("x".into());
    let scratch = with_two(
        [input("1", class("dog")).field("size", Value::Int(3)), input("2", class("cat"))],
        [
            input("3", class("dog")).field("note", text.clone()),
            input("4", class("ant")).field("size", Value::Float(0.5)),
        ],
    );
    let before = files(&scratch.path(""));
    let merged = merge(&scratch, |merger| merger).unwrap();
    assert!(before.iter().all(|(name, bytes)| files(&scratch.path(""))[name] == *bytes));
    assert_eq!(merged.classes(), ["cat", "dog", "ant"]);
    let fields = Vec::from_iter(merged.fields().iter().map(|field| (field.name(), field.kind())));
    assert_eq!(fields, [("size", FieldType::Float), ("note", FieldType::Text)]);

    let all = scratch.contents("out");
    let inputs = scratch.contents("a").into_iter().chain(scratch.contents("b"));
    assert!(all.iter().map(|s| (s.key.clone(), s.image)).eq(inputs.map(|s| (s.key, s.image))));
    let in_order =
        scratch.open("out").source_order().unwrap().into_iter().map(|id| &all[id as usize]);
    let found = Vec::from_iter(
        in_order.map(|s| (&s.key[..], s.label.unwrap(), s.fields.values().next().cloned())),
    );
    let (three, half) = (Some(Value::Float(3.0)), Some(Value::Float(0.5)));
    assert_eq!(found, [("1", 1, three), ("2", 0, None), ("3", 1, Some(text)), ("4", 2, half)]);

    assert_eq!(merge(&scratch, |merger| merger).unwrap(), merged);
    merge(&scratch, |merger| merger.key_prefix(["", "b/"])).fails_with("already there");
    scratch.merge("a b", "b").fails_with("leaves those as they are");
    assert_eq!(scratch.contents("out"), all);
}

#[test]
fn repeated_keys_need_a_prefix() {
    let scratch =
        with_two([input("1", Label::None), input("2", Label::None)], [input("2", Label::None)]);
    merge(&scratch, |merger| merger).fails_with("keys in common: \"2\"; pass a `key_prefix`");
    merge(&scratch, |merger| merger.key_prefix(["b/"])).fails_with("each of the 2");
    assert!(!scratch.path("out").exists());
    let merged = merge(&scratch, |merger| merger.key_prefix(["", "b/"])).unwrap();
    assert_eq!(merged.records()[..2], *scratch.open("a").manifest().records());
    assert_eq!(scratch.contents("out")[2].key, "b/2");
}

#[test]
fn fields_of_class_numbers_are_renumbered() {
    let several = |names: [&str; 2]| Label::Several(names.map(class).into());
    let b = || input("2", several(["ant", "wet"])).field("box_labels", ints(&[0, 1, 0]));
    let scratch = with_two([input("1", several(["dry", "wet"]))], [b()]);
    merge(&scratch, |merger| merger).unwrap();
    assert_eq!(
        Vec::from_iter(scratch.sample("out", "2").fields.into_values()),
        [ints(&[2, 1, 2]), ints(&[1, 2])]
    );

    pack(&scratch, "b", 1, [b().field("mask", Value::Bytes(vec![1]))]);
    merge(&scratch, |merger| merger.overwrite(true)).fails_with("its masks hold class numbers");
}

#[test]
fn labels_and_fields_of_different_kinds_are_refused() {
    let first = || [input("1", class("cat")).field("size", Value::Int(1))];
    for (other, words) in [
        (input("2", Label::Integer(0)), "it has integer labels"),
        (input("2", Label::Several(vec![class("cat")])), "it has several labels"),
        (
            input("2", Label::None).field("size", Value::Text("big".into())),
            "its field \"size\" is text",
        ),
    ] {
        merge(&with_two(first(), [other]), |merger| merger).fails_with(words);
    }
}

#[test]
fn a_limit_on_the_sides_is_dropped_unless_it_alone_tells_that_images_were_shrunk() {
    let scratch = with_two([input("1", Label::None)], [input("2", Label::None)]);
    let pixels = Data::from_pixels(&[9; 64], 8, 8, pcr_pack::PixelFormat::Gray).unwrap();
    let sample =
        || Input::new("2", Label::None, pixels.clone()).field("boxes", ints(&[0, 0, 8, 8]));
    let shrinking = Packer::new(scratch.path("b")).overwrite(true).max_side(4);
    shrinking.pack([Ok(sample().into())], &mut ()).unwrap();
    assert_eq!(merge(&scratch, |merger| merger).unwrap().packing().max_side, None);

    // The first release left a limit, and no source size.
    pack(&scratch, "b", 1, [sample()]);
    let whole = scratch.open("b").manifest().clone();
    let mut packing = whole.packing().clone();
    packing.max_side = Some(8);
    let released = Manifest::new(packing, vec![], whole.records().into()).unwrap();
    let released = released.with_fields([("boxes".into(), FieldType::Ints)]).unwrap();
    scratch.put(&format!("b/{MANIFEST_NAME}"), released.to_bytes());
    merge(&scratch, |merger| merger.overwrite(true)).fails_with("without recording their sizes");
}

#[test]
fn a_dataset_with_another_ladder_is_transcoded_to_the_first_one_s() {
    let scratch = Scratch::new();
    let packed = |name: &str, key: &str, ladder: Ladder| {
        let sample = Input::new(key, Label::None, Data::Bytes(jpeg(1, 160)));
        Packer::new(scratch.path(name))
            .ladder(ladder)
            .pack([Ok(sample.into())], &mut ())
            .unwrap()
            .manifest
    };
    let first = packed("a", "1", Ladder::spectral());
    packed("b", "2", Ladder::libjpeg());
    let direct = packed("direct", "2", Ladder::spectral());
    let level = |name| scratch.open(name).sample(0).unwrap().jpeg(Level::Number(2)).unwrap();
    assert_ne!(level("b"), level("direct"));
    let merged = merge(&scratch, |merger| merger).unwrap();
    assert_eq!(merged.packing(), first.packing());
    assert_eq!(merged.records()[1], direct.records()[0].clone().with_run(1));
}
