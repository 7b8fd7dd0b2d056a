//! What a release wrote must give the same samples, order and crops in every later one.

use std::fs;
use std::path::{Path, PathBuf};

use pcr_format::{Dataset, List, Value};
use pcr_loader::{
    Batch, Blend, BlendSource, Builder, Loader, Order, Rect, State, Tail, Task, Transform,
};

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

/// The options of the states in `data/sampling`. None gives an order, so each takes its state's.
fn sampling_options(name: &str) -> Builder {
    let source = || BlendSource::new(pcr_loader::Dataset::open(file("dataset.pcr")).unwrap());
    let builder = match name.starts_with("blend") {
        true => {
            let sources = [source().level(2.into()), source().subset(3..8), source()];
            Builder::from_blend(Blend::new(sources).weights([0.5, 0.3, 0.2])).epoch_size(26)
        }
        false => Loader::builder(file("dataset.pcr")),
    };
    let builder = builder.batch_size(2).rank(1, 2).size(16).seed(7).window(20_000).tail(Tail::Pad);
    let weights = (0..18).map(|id| f64::from(id % 3 + u32::from(id == 4) * 9));
    let bucket = |(width, height)| Transform::random_resized_crop(width).height(height);
    let buckets = Transform::buckets([(16, 16), (18, 16), (16, 18)].map(bucket));
    match name {
        "repeats-together" | "repeats-spread" => builder.weights(weights).epoch_size(24),
        "buckets-global" => builder.transforms([buckets]),
        "buckets-streaming" => builder.transforms([buckets]).weights(weights).epoch_size(24),
        _ => builder,
    }
}

fn sampling_rows(name: &str, loader: &mut Loader) -> Vec<String> {
    let with_sources = |batch: pcr_loader::Result<Batch>| {
        let batch = batch.unwrap();
        let sources = batch.sources().to_vec();
        rows(name, batch).into_iter().zip(sources).map(|(row, source)| format!("{row} {source}"))
    };
    (0..2).flat_map(|_| loader.next_epoch()).flat_map(with_sources).collect()
}

#[test]
fn states_with_repeats_buckets_and_blends_resume_with_the_same_order_and_crops() {
    let expected = lines("../sampling/batches.txt");
    let mut names: Vec<_> = expected.iter().filter_map(|line| line.split(' ').next()).collect();
    names.dedup();
    assert_eq!(names.len(), 6);
    let resumed = |name| {
        let json = fs::read_to_string(file(&format!("../sampling/{name}.json"))).unwrap();
        // A second resume must get what the first did.
        let mut loaders = [(); 2].map(|()| sampling_options(name).build().unwrap());
        loaders[0].load_state(&State::from_json(&json).unwrap()).unwrap();
        let state = loaders[0].state();
        loaders[1].load_state(&state).unwrap();
        sampling_rows(name, &mut loaders[1])
    };
    assert_eq!(names.into_iter().flat_map(resumed).collect::<Vec<_>>(), expected);
}
