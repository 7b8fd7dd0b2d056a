//! What a release wrote must give the same samples, order and crops in every later one.

use std::fs;
use std::path::{Path, PathBuf};

use pcr_format::{Dataset, List, Value};
use pcr_loader::{Batch, Builder, Loader, Order, Rect, State, Tail, Task};

fn file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/v1").join(name)
}

fn lines(name: &str) -> Vec<String> {
    fs::read_to_string(file(name)).unwrap().lines().skip(1).map(String::from).collect()
}

/// As zlib computes it.
fn crc32(bytes: &[u8]) -> u32 {
    let bit = |crc: u32, _| (crc >> 1) ^ (0xedb8_8320 * (crc & 1));
    !bytes.iter().fold(!0, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), bit))
}

#[test]
fn the_version_1_dataset_opens_whole() {
    let data = Dataset::open(file("dataset.pcr")).unwrap();
    assert_eq!(data.manifest().classes(), ["a", "b", "c"]);
    data.manifest().records().iter().for_each(|record| data.verify_record(record).unwrap());
    let describe = |id| {
        let sample = data.sample(id).unwrap();
        let (key, label) = (sample.key().unwrap(), sample.label().unwrap());
        let n: i64 = key[2..key.len() - 4].parse().unwrap();
        let values = [
            Value::Floats(List::rows(vec![0.5, 1.0, 2.0, n as f64], 4).unwrap()),
            Value::Text(format!("é {n}")),
            Value::Json(format!("{{\"a\": [{n}, null]}}")),
            Value::Bytes(vec![n as u8; 200]),
            Value::Int(n),
            Value::Ints(vec![n, -1].into()),
            Value::Float(n as f64 / 4.0),
        ];
        let found: Vec<_> = sample.fields().unwrap().into_iter().map(|(_, value)| value).collect();
        assert_eq!(found, if n % 4 == 0 { &[][..] } else { &values });
        assert_eq!(sample.is_reencoded(), n == 4);
        let sums =
            (1..=6).map(|level| format!(" {:08x}", crc32(&sample.jpeg(level.into()).unwrap())));
        format!("{key} {label} {}{}", sample.orientation(), sums.collect::<String>())
    };
    assert_eq!((0..data.len()).map(describe).collect::<Vec<_>>(), lines("samples.txt"));
}

fn options(name: &str) -> Builder {
    let builder = Loader::builder(file("dataset.pcr")).batch_size(4).size(16).seed(7);
    match name {
        "streaming" => {
            builder.order(Order::Streaming).window(20_000).batch_size(2).rank(1, 2).tail(Tail::Pad)
        }
        "locality" => builder.order(Order::Locality).batch_size(2).rank(1, 2),
        "weighted" => {
            builder.subset(2..16).weights((0..18).map(|id| f64::from(id % 3))).epoch_size(12)
        }
        "eval" => builder.task(Task::Eval),
        "supply" => builder.agreement(|_| Ok(1)),
        _ => builder,
    }
}

fn rows(name: &str, batch: Batch) -> Vec<String> {
    let (epoch, step, size) = (batch.epoch(), batch.step(), batch.images().shape()[1]);
    let row = |index: usize| {
        let (id, level, crop) =
            (batch.ids()[index], batch.levels()[index], batch.crops()[0][index]);
        let (Rect { x, y, width, height }, flipped) = (crop.region, u8::from(crop.flipped));
        format!("{name} {epoch} {step} {id} {level} {x} {y} {width} {height} {flipped} {size}")
    };
    (0..batch.len()).map(row).collect()
}

#[test]
fn version_1_states_resume_with_the_same_order_levels_and_crops() {
    let expected = lines("batches.txt");
    let mut names: Vec<_> = expected.iter().filter_map(|line| line.split(' ').next()).collect();
    names.dedup();
    assert_eq!(names.len(), 12);
    let mut found = Vec::new();
    for name in names {
        let json = fs::read_to_string(file(&format!("{name}.json"))).unwrap();
        let mut loader = options(name).build().unwrap();
        loader.load_state(&State::from_json(&json).unwrap()).unwrap();
        for _ in 0..2 {
            found.extend(loader.next_epoch().flat_map(|batch| rows(name, batch.unwrap())));
            loader.report_loss(1.0).unwrap();
        }
    }
    assert_eq!(found, expected);
}
