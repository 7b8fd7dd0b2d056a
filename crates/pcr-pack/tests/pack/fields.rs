use pcr_format::{FieldType, Level, List, Value};
use pcr_pack::source::{Data, Input, Label};
use pcr_pack::{Error, OnError, Packer, PixelFormat};

use crate::support::*;

fn input(n: u32) -> Input {
    Input::new(format!("{n}.jpg"), Label::Integer(n.into()), Data::Bytes(jpeg(n, 16)))
}

#[test]
fn every_type_comes_back_from_extracting_and_packing_again() {
    let scratch = Scratch::new();
    let values = [
        ("../int", Value::Int(i64::MAX)),
        ("float", Value::Float(0.1 + 0.2)),
        ("odd", Value::Floats(vec![f64::NEG_INFINITY, -0.0, 1e-300].into())),
        ("boxes", Value::Ints(List::rows(vec![1, 2, 3, 4], 2).unwrap())),
        ("no boxes", Value::Floats(List::rows(vec![], 4).unwrap())),
        ("many", Value::Ints((0..2000).collect::<Vec<_>>().into())),
        ("text", Value::Text(" two\nlines ".into())),
        ("json", Value::Json("{\"b\": 1.50, \"a\": null}".into())),
        ("mask", Value::Bytes(encoded(picture(0, 4), image::ImageFormat::Png))),
    ];
    let classes = ["zebra", "unused", "ant"].map(String::from);
    let mut writer = Packer::new(scratch.path("out")).classes(classes.to_vec()).writer().unwrap();
    writer
        .push(values.iter().fold(input(2), |input, (name, v)| input.field(*name, v.clone())))
        .unwrap();
    writer.push(input(0)).unwrap();
    writer.finish(&mut ()).unwrap();
    assert_eq!(scratch.sample("out", "2.jpg").fields, values.map(|(n, v)| (n.into(), v)).into());

    scratch.extract("out", "back", Level::Full).unwrap();
    scratch.pack("back", "again").unwrap();
    assert_eq!(scratch.contents("again"), scratch.contents("out"));
    assert_eq!(scratch.open("again").manifest().classes(), classes);
    scratch.verify("out", "back");
    let mask =
        files(&scratch.path("back")).into_keys().find(|name| name.ends_with(".png")).unwrap();
    scratch.put(&format!("back/{mask}"), "changed");
    assert!(
        scratch.compare("out", "back").differences[0].reason.contains("field \"mask\" differs")
    );
    scratch.put("back/added.jpg", jpeg(9, 16));
    scratch.pack("back", "new").fails_with("added.jpg: it is not listed");
}

#[test]
fn a_field_takes_the_narrowest_type_that_changes_no_value() {
    let scratch = Scratch::new();
    let mut writer = Packer::new(scratch.path("out")).on_error(OnError::Skip).writer().unwrap();
    let first = input(0)
        .field("a", Value::Int(1))
        .field("b", Value::Int(i64::MAX))
        .field("c", Value::Int(5));
    writer.push(first).unwrap();
    let clash = writer.push(input(1).field("z", Value::Int(0)).field("a", Value::Bytes(vec![])));
    assert!(matches!(clash, Err(Error::Misuse(cause)) if cause.contains("\"a\" is bytes")));
    let second = input(1).field("a", Value::Float(0.5)).field("b", Value::Float(0.5));
    writer.push(second.field("c", Value::Ints(vec![].into()))).unwrap();
    writer.push(input(2).field("b", Value::Json("[".repeat(200) + &"]".repeat(200)))).unwrap();
    writer.push(input(3).field("big", Value::Bytes(vec![0; (64 << 20) + 1]))).unwrap();
    let summary = writer.finish(&mut ()).unwrap();
    let kinds: Vec<_> = summary.manifest.fields().iter().map(|field| field.kind()).collect();
    assert_eq!(kinds, [FieldType::Float, FieldType::Json, FieldType::Ints]);
    assert_eq!(scratch.sample("out", "0.jpg").fields["b"], Value::Json(i64::MAX.to_string()));
    assert!(
        summary.rejected[0].reason.contains("128 levels")
            && summary.rejected[1].reason.contains("64 MiB")
    );
}

#[test]
fn a_writer_takes_pixels_and_a_dropped_one_leaves_nothing() {
    let scratch = Scratch::new();
    let pixels = |width| Data::from_pixels(&picture(0, 16), width, 16, PixelFormat::Rgb);
    let started = || {
        let mut writer = Packer::new(scratch.path("out")).writer().unwrap();
        writer.push(Input::new("a", Label::None, pixels(16).unwrap())).unwrap();
        writer
    };
    drop(started());
    assert!(!scratch.path("out").exists() && pixels(15).is_err());
    std::thread::scope(|scope| {
        let writer = started();
        scope.spawn(|| writer.finish(&mut ()).unwrap());
    });
    scratch.put("src/a", encoded(picture(0, 16), image::ImageFormat::Bmp));
    scratch.verify("out", "src");
}
