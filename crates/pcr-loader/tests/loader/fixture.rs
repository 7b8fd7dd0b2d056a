//! Small datasets, and a comparable form of their batches.

use std::fs;
use std::path::Path;

use pcr_format::{MANIFEST_NAME, Manifest, NewSample, Packing, RecordWriter};
use pcr_jpeg::{Ladder, PixelFormat, Transcoder};
use pcr_loader::{Batch, Builder, Crop, Loader};
use tempfile::TempDir;

const SAMPLES_PER_RECORD: usize = 16;

/// Packs JPEGs in their order. A sample's label is its id modulo 5.
pub fn pack(sources: &[(String, Vec<u8>)], ladder: &Ladder) -> TempDir {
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
            writer.push(&sample).unwrap();
            id += 1;
        }
        let record = writer.finish(&mut file).unwrap();
        fs::write(folder.path().join(record.name()), file).unwrap();
        records.push(record);
    }
    let packing = Packing::new(ladder.name(), levels, ladder.standard_level() as u8);
    let manifest = Manifest::new(packing, vec![], records).unwrap();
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

pub fn dataset(samples: u32) -> TempDir {
    let source =
        |id: u32| (key(id.into()), picture(id, (128 + id % 7 * 9, 120 + id % 5 * 11), None));
    pack(&(0..samples).map(source).collect::<Vec<_>>(), &Ladder::libjpeg())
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
