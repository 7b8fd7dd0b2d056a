//! The format, with made-up bytes in place of images.

mod damage;
mod editing;
mod fields;
mod growth;
mod originals;
mod reading;

use std::fs;
use std::path::Path;

use pcr_format::{MANIFEST_NAME, Manifest, NewSample, Packing, Record, RecordWriter};

const LEVELS: u8 = 3;

#[derive(Clone, Debug)]
struct Fake {
    key: String,
    label: Option<i64>,
    pieces: Vec<Vec<u8>>,
    metadata: Vec<u8>,
    position: u64,
}

/// Samples that all differ, with some pieces empty, and in falling source order.
fn fakes(numbers: std::ops::Range<u8>) -> Vec<Fake> {
    let fake = |n: u8| Fake {
        key: format!("class/é{n}.jpg"),
        label: Some(n.into()),
        pieces: vec![vec![n; 9], vec![n + 1; usize::from(n % 2) * 5], vec![n + 2; 7]],
        metadata: vec![n + 3; 4],
        position: 100 - u64::from(n),
    };
    numbers.map(fake).collect()
}

fn record(samples: &[Fake]) -> (Record, Vec<u8>) {
    let mut writer = RecordWriter::new(LEVELS);
    for fake in samples {
        let mut sample = NewSample::new(&fake.key, (640, 65_535), &fake.pieces);
        sample.label = fake.label;
        sample.metadata = &fake.metadata;
        sample.orientation = 6;
        sample.source_position = fake.position;
        sample.source_bytes = 10;
        writer.push(&sample).unwrap();
    }
    let (promised, mut bytes) = (writer.file_len(), Vec::new());
    let record = writer.finish(&mut bytes).unwrap();
    assert_eq!([promised, record.file_len()], [bytes.len() as u64; 2]);
    (record, bytes)
}

fn manifest(records: Vec<Record>) -> Manifest {
    Manifest::new(Packing::new("test", LEVELS, 2), vec!["a".into(), "β".into()], records).unwrap()
}

fn save(folder: &Path, records: Vec<(Record, Vec<u8>)>) -> Manifest {
    for (record, bytes) in &records {
        fs::write(folder.join(record.name()), bytes).unwrap();
    }
    let manifest = manifest(records.into_iter().map(|(record, _)| record).collect());
    fs::write(folder.join(MANIFEST_NAME), manifest.to_bytes()).unwrap();
    manifest
}

/// Ends `bytes` with their checksum, as a writer of another version would.
fn sealed(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend(crc_fast::crc32_iscsi(&bytes).to_le_bytes());
    bytes
}
