//! Small datasets, and a comparable form of their batches.

use std::fs;
use std::path::Path;

use pcr_format::{MANIFEST_NAME, Manifest, NewSample, Packing, RecordWriter, Value};
use pcr_jpeg::{Ladder, PixelFormat, Transcoder};
use pcr_loader::{Batch, Builder, Crop, Loader, Order};
use tempfile::TempDir;

const SAMPLES_PER_RECORD: usize = 16;

/// Packs JPEGs in their order. A sample's label is its id modulo 5.
pub fn pack(sources: &[(String, Vec<u8>)], ladder: &Ladder) -> TempDir {
    pack_with_fields(sources, ladder, |_| vec![])
}

/// The fields are called `f0` and so on. The first sample must have them all.
pub fn pack_with_fields(
    sources: &[(String, Vec<u8>)],
    ladder: &Ladder,
    fields: fn(u64) -> Vec<Option<Value>>,
) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let levels = ladder.levels() as u8;
    let (mut transcoder, mut records, mut id) = (Transcoder::default(), vec![], 0);
    for sources in sources.chunks(SAMPLES_PER_RECORD) {
        let (mut writer, mut file) = (RecordWriter::new(levels), vec![]);
        for (key, jpeg) in sources {
            let image = transcoder.transcode(jpeg, ladder).unwrap_or_else(|e| panic!("{key}: {e}"));
            let mut sample = NewSample::new(key, (image.width, image.height), &image.pieces);
            sample.label = Some(id % 5);
            sample.orientation = image.orientation.to_exif();
            let values = fields(id as u64);
            sample.fields = &values;
            writer.push(&sample).unwrap();
            id += 1;
        }
        let record = writer.finish(&mut file).unwrap();
        fs::write(folder.path().join(record.name()), file).unwrap();
        records.push(record);
    }
    let packing = Packing::new(ladder.name(), levels, ladder.standard_level() as u8);
    let manifest = Manifest::new(packing, vec![], records).unwrap();
    let types =
        fields(0).into_iter().enumerate().map(|(n, v)| (format!("f{n}"), v.unwrap().kind()));
    let manifest = manifest.with_fields(types).unwrap();
    fs::write(folder.path().join(MANIFEST_NAME), manifest.to_bytes()).unwrap();
    folder
}

/// A textured picture, different for each `id`.
pub fn picture(id: u32, (width, height): (u32, u32), orientation: Option<u8>) -> Vec<u8> {
    let value = |i: u32| {
        let (x, y, channel) = (i / 3 % width, i / 3 / width, i % 3);
        (x * (channel + 1) + y * (id % 3 + 1) + (x * y + id) % 29 + id * 37) as u8
    };
    let pixels: Vec<_> = (0..width * height * 3).map(value).collect();
    let exif = orientation.map(|orientation| {
        let tag = [0x12, 0x01, 3, 0, 1, 0, 0, 0, orientation, 0, 0, 0];
        [b"II*\0\x08\0\0\0\x01\0", &tag[..], &[0; 4]].concat()
    });
    pcr_jpeg::encode_pixels(&pixels, width, height, PixelFormat::Rgb, exif.as_deref(), None)
        .unwrap()
}

pub fn key(id: u64) -> String {
    format!("pictures/{id}.jpg")
}

pub fn sources(samples: u32) -> Vec<(String, Vec<u8>)> {
    let source =
        |id: u32| (key(id.into()), picture(id, (128 + id % 7 * 9, 120 + id % 5 * 11), None));
    (0..samples).map(source).collect()
}

pub fn dataset(samples: u32) -> TempDir {
    pack(&sources(samples), &Ladder::libjpeg())
}

/// A builder for each of the ways in which bytes reach a decoding thread.
pub fn every_route(builder: Builder) -> [Builder; 6] {
    let streaming = builder.clone().order(Order::Streaming).window(300_000);
    [
        builder.clone(),
        builder.clone().bandwidth(u64::MAX.try_into().unwrap()),
        builder.clone().cache_size(1 << 30),
        builder.order(Order::Locality).cache_size(1 << 30),
        streaming.clone().cache_size(1 << 30),
        streaming,
    ]
}

pub fn builder(folder: impl AsRef<Path>) -> Builder {
    Loader::builder(folder).batch_size(4).size(16).threads(2)
}

/// One delivered sample, whatever batch or rank it came in.
#[derive(Clone, PartialEq)]
pub struct Seen {
    pub id: u64,
    pub level: u8,
    pub crop: Crop,
    pub pixels: Vec<u8>,
}

impl std::fmt::Debug for Seen {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} at level {}", self.id, self.level)
    }
}

pub fn seen(batch: &Batch) -> Vec<Seen> {
    let bytes = batch.images().as_bytes();
    let sample = |(i, pixels): (usize, &[u8])| Seen {
        id: batch.ids()[i],
        level: batch.levels()[i],
        crop: batch.crops()[0][i],
        pixels: pixels.to_vec(),
    };
    bytes.chunks(bytes.len() / batch.len()).enumerate().map(sample).collect()
}

pub fn steps(batches: impl Iterator<Item = pcr_loader::Result<Batch>>) -> Vec<Vec<Seen>> {
    batches.map(|batch| seen(&batch.unwrap())).collect()
}

pub fn first_epoch(builder: Builder) -> Vec<Vec<Seen>> {
    steps(builder.build().unwrap().epoch(0))
}

pub fn ids(steps: &[Vec<Seen>]) -> Vec<u64> {
    steps.iter().flatten().map(|sample| sample.id).collect()
}
