use std::process::Command;

use pcr_format::Level;
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn a_python_reader_written_from_the_specification_agrees() {
    if !has_tool("python3") {
        return;
    }
    let scratch = Scratch::with_pets(5);
    scratch.put("src/cat/größe.jpg", oriented(&jpeg(7, 260), 8));
    scratch.put("src/dog/drawn.png", encoded(picture(8, 20), image::ImageFormat::Png));
    let long = "é".repeat(500);
    let fields = json!({"n": -3, "x": 0.1, "tags": [1, 2], "boxes": [[0.5, 1.5], [2.5, 3.5]], "long": long, "more": {"a": [true]}});
    let rows = files(&scratch.path("src")).into_keys().map(|key| {
        let mut row = if key.starts_with("cat") { fields.clone() } else { json!({}) };
        (row["label"], row["path"]) = (key[..3].into(), key.into());
        format!("{row}\n")
    });
    scratch.put("src/list.jsonl", rows.collect::<String>());
    scratch.pack_with("src/list.jsonl", "out", |p| p.record_size(3 << 10)).unwrap();
    let reader = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/pack/reader.py");
    let ran = Command::new("python3").arg(reader).arg(scratch.path("out")).output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));

    let data = scratch.open("out");
    let manifest = data.manifest();
    assert!(manifest.records().len() > 1);
    let samples = (0..data.len()).map(|id| {
        let sample = data.sample(id).unwrap();
        let hex = |level| -> String {
            let jpeg = sample.jpeg_with_metadata(Level::Number(level)).unwrap();
            jpeg.iter().map(|byte| format!("{byte:02x}")).collect()
        };
        json!({
            "key": sample.key().unwrap(),
            "size": sample.size(),
            "orientation": sample.orientation(),
            "label": sample.label(),
            "reencoded": sample.is_reencoded(),
            "source_place": [0, sample.source_position()],
            "fields": if sample.label() == Some(0) { fields.clone() } else { json!({}) },
            "jpegs": (1..=manifest.levels()).map(hex).collect::<Value>(),
        })
    });
    let expected = json!({
        "standard_level": manifest.standard_level(),
        "classes": ["cat", "dog"],
        "samples": samples.collect::<Value>(),
    });
    assert!(serde_json::from_slice::<Value>(&ran.stdout).unwrap() == expected);
}
