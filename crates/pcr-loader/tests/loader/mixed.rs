//! A dataset whose first record holds JPEGs, whose second holds PNGs, and whose others mix them.

use std::fs;
use std::ops::Range;

use pcr_format::{MANIFEST_NAME, Manifest, NewSample, Packing, RecordWriter, Section, Value};
use pcr_jpeg::{Ladder, PixelFormat, Transcoder, encode_pixels};
use pcr_loader::Dataset;
use tempfile::TempDir;

pub const SAMPLES: u64 = 96;
pub const SIDE: u32 = 24;
pub const FULL: u8 = 10;

pub fn is_png(id: u64) -> bool {
    id / 16 == 1 || (id >= 32 && id % 5 < 2)
}

/// Noise, which no JPEG keeps.
pub fn pixels(id: u64) -> Vec<u8> {
    let value = |at: u64| ((at + 7919 * id).pow(2) % 251) as u8;
    (0..u64::from(3 * SIDE * SIDE)).map(value).collect()
}

pub fn mask(id: u64) -> Option<Value> {
    (id % 7 != 3).then(|| Value::Bytes(vec![id as u8; 2000]))
}

fn jpeg(id: u64) -> Vec<u8> {
    encode_pixels(&pixels(id), SIDE, SIDE, PixelFormat::Rgb, None, None).unwrap()
}

pub fn source_file(id: u64) -> Vec<u8> {
    if !is_png(id) {
        return [jpeg(id), b"trailing".into()].concat();
    }
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, SIDE, SIDE);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::NoCompression);
    encoder.write_header().unwrap().write_image_data(&pixels(id)).unwrap();
    file
}

pub fn dataset() -> TempDir {
    let (folder, ladder) = (tempfile::tempdir().unwrap(), Ladder::libjpeg());
    let (mut transcoder, mut records) = (Transcoder::default(), vec![]);
    for first in (0..SAMPLES).step_by(16) {
        let (mut writer, mut file) = (RecordWriter::new(FULL), vec![]);
        for id in first..first + 16 {
            let (key, source, fields) = (id.to_string(), source_file(id), [mask(id)]);
            let jpeg = if is_png(id) { jpeg(id) } else { source.clone() };
            let image = transcoder.transcode(&jpeg, &ladder).unwrap();
            let description = transcoder.describe(&jpeg, &image).unwrap();
            let mut sample = NewSample::new(&key, (SIDE, SIDE), &image.pieces);
            (sample.fields, sample.metadata) = (&fields, &image.metadata);
            match is_png(id) {
                true => (sample.original, sample.reencoded) = (&source, true),
                false => sample.rebuild = &description,
            }
            writer.push(&sample).unwrap();
        }
        records.push(writer.finish(&mut file).unwrap());
        fs::write(folder.path().join(records[records.len() - 1].name()), file).unwrap();
    }
    let packing = Packing::new(ladder.name(), FULL, ladder.standard_level() as u8);
    let manifest = Manifest::new(packing, vec![], records).unwrap();
    let manifest = manifest.with_fields([("mask".into(), mask(0).unwrap().kind())]).unwrap();
    fs::write(folder.path().join(MANIFEST_NAME), manifest.to_bytes()).unwrap();
    folder
}

/// The bytes of one sample's image at `level`.
pub fn image_bytes(dataset: &Dataset, id: u64, level: u8) -> u64 {
    let len = |range: Range<u64>| range.end - range.start;
    match is_png(id) && level == FULL {
        true => source_file(id).len() as u64,
        false => {
            let sample = dataset.sample(id).unwrap();
            (1..=level).map(|level| len(sample.range(Section::Level(level)))).sum()
        }
    }
}

/// The bytes of the heads, and of every image at `level`.
pub fn epoch_bytes(dataset: &Dataset, level: u8) -> u64 {
    let images = (0..SAMPLES).map(|id| image_bytes(dataset, id, level));
    dataset.manifest().level_bytes(0) + images.sum::<u64>()
}
