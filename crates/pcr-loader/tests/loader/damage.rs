//! Damaged datasets fail the load, by name.

use std::fs;
use std::path::Path;

use pcr_format::{MANIFEST_NAME, Manifest, NewSample, Packing, RecordWriter, Section};
use pcr_jpeg::Ladder;
use pcr_loader::{Builder, Dataset, Level, Task};

use crate::fixture::{builder, dataset, key, pack, picture};

fn load(builder: Builder) -> Result<usize, String> {
    let run = || builder.task(Task::Eval).build()?.epoch(0).try_fold(0, |n, b| Ok(n + b?.len()));
    run().map_err(|error: pcr_loader::Error| error.to_string())
}

fn with_flipped_bit(file: &Path, byte: u64, test: impl FnOnce()) {
    let original = fs::read(file).unwrap();
    let mut damaged = original.clone();
    damaged[byte as usize] ^= 1 << (byte % 8);
    fs::write(file, damaged).unwrap();
    test();
    fs::write(file, original).unwrap();
}

#[test]
fn a_flipped_bit_in_any_byte_that_is_read_fails_the_load() {
    let sources = [0, 1].map(|id| (key(id.into()), picture(id, (16, 8), None)));
    let data = pack(&sources, &Ladder::libjpeg());
    let record = Dataset::open(&data).unwrap().manifest().records()[0].clone();
    let (keys, images_end) = (record.section_range(Section::Key), record.level_end(10));
    let manifest_len = fs::metadata(data.path().join(MANIFEST_NAME)).unwrap().len();
    for (name, len) in [(MANIFEST_NAME, manifest_len), (record.name(), images_end)] {
        for byte in 0..len {
            with_flipped_bit(&data.path().join(name), byte, || {
                let error = if name == record.name() && keys.contains(&byte) {
                    Dataset::open(&data).unwrap().ids(&[key(0)]).unwrap_err().to_string()
                } else {
                    load(builder(&data).threads(1)).unwrap_err()
                };
                assert!(error.contains(name), "byte {byte}: {error}");
            });
        }
    }
    assert_eq!(load(builder(&data)), Ok(2));
}

#[test]
fn damage_fails_exactly_the_levels_that_read_it() {
    let data = dataset(20);
    let record = Dataset::open(&data).unwrap().manifest().records()[1].clone();
    for level in 1..=10 {
        let last_byte = record.level_end(level) - 1;
        with_flipped_bit(&data.path().join(record.name()), last_byte, || {
            let slow = builder(&data).bandwidth(u64::MAX.try_into().unwrap());
            for builder in [builder(&data), builder(&data).decode(false), slow] {
                let error = load(builder.clone().level(level.into())).unwrap_err();
                assert!(error.contains(record.name()) && error.contains(&key(19)), "{error}");
                assert!(level == 1 || load(builder.level((level - 1).into())) == Ok(20));
            }
            let data = Dataset::open(&data).unwrap();
            assert!(data.sample(19).unwrap().jpeg(Level::Full).is_err());
        });
    }
}

#[test]
fn an_epoch_ends_at_its_error_and_the_state_stays_before_it() {
    let data = dataset(40);
    let record = Dataset::open(&data).unwrap().manifest().records()[1].name().to_owned();
    fs::remove_file(data.path().join(&record)).unwrap();
    for builder in [builder(&data), builder(&data).bandwidth(u64::MAX.try_into().unwrap())] {
        let mut loader = builder.task(Task::Eval).build().unwrap();
        let results: Vec<_> = loader.epoch(0).collect();
        assert_eq!((results.len(), loader.state().step()), (5, 4));
        let error = results[4].as_ref().unwrap_err().to_string();
        assert!(error.contains(&record) && error.contains("missing"), "{error}");
    }
}

#[test]
fn iterating_after_an_error_starts_at_the_batch_that_failed() {
    let data = dataset(40);
    let record = Dataset::open(&data).unwrap().manifest().records()[1].name().to_owned();
    let (file, away) = (data.path().join(record), data.path().join("away"));
    fs::rename(&file, &away).unwrap();
    let mut loader = builder(&data).task(Task::Eval).build().unwrap();
    assert_eq!(loader.next_epoch().count(), 5);
    assert!(loader.next_epoch().next().unwrap().is_err());
    fs::rename(&away, &file).unwrap();
    let ids: Vec<_> = loader.epoch(0).flat_map(|batch| batch.unwrap().ids().to_vec()).collect();
    assert_eq!((ids, loader.upcoming_epoch()), ((16..40).collect(), 1));
}

#[test]
fn a_sample_that_cannot_be_decoded_is_named() {
    let data = tempfile::tempdir().unwrap();
    let (mut writer, mut file) = (RecordWriter::new(1), vec![]);
    writer.push(&NewSample::new("broken.jpg", (50, 50), &[b"not a JPEG".to_vec()])).unwrap();
    let record = writer.finish(&mut file).unwrap();
    fs::write(data.path().join(record.name()), file).unwrap();
    let manifest = Manifest::new(Packing::new("test", 1, 1), vec![], vec![record.clone()]).unwrap();
    fs::write(data.path().join(MANIFEST_NAME), manifest.to_bytes()).unwrap();
    let error = load(builder(&data)).unwrap_err();
    assert!(error.contains("broken.jpg") && error.contains(record.name()), "{error}");
}
