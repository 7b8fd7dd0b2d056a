//! Files that WebDataset, TensorFlow, Hugging Face `datasets`, pyarrow and Python's zipfile wrote.
//! `tests/data/make_shards.py` has the calls.

use std::path::Path;

use pcr_format::{Level, List, Value};
use pcr_pack::OnError;

use crate::support::*;

/// With the shards, and their images packed as `plain`.
fn with_shards() -> Scratch {
    let scratch = Scratch::new();
    for (name, bytes) in files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/shards")) {
        scratch.put(&name, bytes);
    }
    scratch.pack("pets", "plain").unwrap();
    scratch
}

/// Checks that the sample has the `n`th image, and that the dataset survives `extract` and `pack`.
#[track_caller]
fn checked(scratch: &Scratch, dataset: &str, key: &str, n: usize) -> Content {
    let sample = scratch.sample(dataset, key);
    assert_eq!(
        sample.image,
        scratch.sample("plain", &format!("{}/{n}.jpg", ["dog", "cat"][n % 2])).image
    );
    let _ = std::fs::remove_dir_all(scratch.path("back"));
    scratch.extract(dataset, "back", Level::Full).unwrap();
    scratch.pack_with("back", "again", |p| p.overwrite(true)).unwrap();
    assert_eq!(scratch.contents("again"), scratch.contents(dataset));
    sample
}

fn is_png(value: &Value) -> bool {
    matches!(value, Value::Bytes(bytes) if image::load_from_memory(bytes).is_ok_and(|mask| mask.width() == 2))
}

#[test]
fn zip() {
    let scratch = with_shards();
    assert_eq!(scratch.pack("pets.zip", "out").unwrap().ignored[0], "LICENSE");
    assert_eq!(scratch.contents("out"), scratch.contents("plain"));
}

#[test]
fn webdataset() {
    let scratch = with_shards();
    assert_eq!(scratch.pack("web.tar.gz", "out").unwrap().manifest.samples(), 6);
    let sample = checked(&scratch, "out", "v1.0/3", 3);
    assert_eq!((sample.label, &sample.fields["txt"]), (Some(8), &Value::Text("número 3".into())));
    assert_eq!(sample.fields["json"], Value::Json("{\"group\": \"g0\"}".into()));
    assert!(is_png(&sample.fields["seg.png"]) && sample.fields.len() == 3);
    if has_tool("gzip") {
        scratch.shell("gzip -d web.tar.gz");
        scratch.verify("out", "web.tar");
        let by_group = reading(|options| options.label_column = Some("group".into()));
        scratch.pack_splits("web.tar", &by_group, "grouped", |p| p).unwrap();
        assert_eq!(scratch.open("grouped").manifest().classes(), ["g0", "g1", "g2"]);
    }
}

#[test]
fn tfrecord() {
    let scratch = with_shards();
    assert_eq!(scratch.pack("pets.tfrecord", "out").unwrap().manifest.samples(), 6);
    let sample = checked(&scratch, "out", "4.jpg", 4);
    assert_eq!(sample.label, Some(-1));
    assert_eq!(sample.fields["image/caption"], Value::Text("número 4".into()));
    assert_eq!(sample.fields["image/object/ymax"], Value::Floats(vec![7.0].into()));
    assert!(is_png(&sample.fields["image/mask"]));
    scratch.verify("out", "train-00000-of-00001");
}

#[test]
fn parquet() {
    let scratch = with_shards();
    let splits = scratch.pack_splits("hub", &Default::default(), "out", |p| p).unwrap();
    assert_eq!(splits.iter().map(|split| split.manifest.samples()).sum::<u64>(), 6);
    assert_eq!(scratch.open("out/test").manifest().classes(), ["dog", "cat", "ant"]);
    let sample = checked(&scratch, "out/train", "1.jpg", 1);
    assert_eq!(
        (sample.label, &sample.fields["caption"]),
        (Some(1), &Value::Text("número 1".into()))
    );
    assert_eq!(
        sample.fields["objects.bbox"],
        Value::Floats(List::rows(vec![0.5, 1.0, 2.0, 4.0], 4).unwrap())
    );
    assert!(is_png(&sample.fields["mask"]));
    checked(&scratch, "out/train", "train-00000-of-00001.parquet/5/0.jpg", 4);
    assert_eq!(checked(&scratch, "out/test", "test-00000-of-00001.parquet/1.jpg", 5).label, None);

    scratch.pack("plain.parquet", "bare").unwrap();
    assert_eq!(checked(&scratch, "bare", "plain.parquet/3.jpg", 2).label, Some(1));
}

#[test]
fn a_damaged_shard_fails_by_name() {
    let scratch = with_shards();
    for name in ["pets.zip", "web.tar.gz", "pets.tfrecord", "plain.parquet"] {
        let mut bytes = std::fs::read(scratch.path(name)).unwrap();
        scratch.put(name, &bytes[..bytes.len() - 7]);
        scratch
            .pack_with(name, "out", |p| p.on_error(OnError::Skip))
            .fails_with(&format!("{name}: it "));
        // Parquet has no checksums by default.
        if !name.ends_with("parquet") {
            bytes[200] ^= 1;
            scratch.put(name, bytes);
            scratch.pack_with(name, "out", |p| p.on_error(OnError::Skip)).fails_with("damaged");
        }
    }
}
