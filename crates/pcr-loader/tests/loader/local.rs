//! Local disks: files that change in use, and datasets whose heads are too large to keep.

use std::fs;
use std::io::ErrorKind;

use pcr_jpeg::Ladder;
use pcr_loader::{Builder, Dataset, Level, OnDamage, Task, Value};
use tempfile::TempDir;

use crate::fixture::{builder, dataset, every_route, first_epoch, pack_with_fields, picture};

#[test]
fn a_record_that_changes_in_use_gives_an_error_that_names_it() {
    let data = dataset(32);
    let name = Dataset::open(&data).unwrap().manifest().records()[1].name().to_owned();
    let (file, original) = (data.path().join(&name), fs::read(data.path().join(&name)).unwrap());
    // `cp` empties the file that it writes over, and then fills it.
    for changed in [&[][..], &original[..original.len() / 2], &vec![7; original.len()]] {
        for builder in every_route(builder(&data).decode(false)).into_iter().take(2) {
            fs::write(&file, &original).unwrap();
            let builder = builder.batch_size(256).weights([1.0; 32]).epoch_size(16 * 256);
            let mut loader = builder.prefetch(1).build().unwrap();
            let (mut epoch, sample) = (loader.epoch(0), loader.dataset().sample(31).unwrap());
            epoch.next().unwrap().unwrap();
            fs::write(&file, changed).unwrap();
            for error in [epoch.find_map(Result::err), sample.jpeg(Level::Full).err()] {
                let error = error.unwrap();
                assert!(error.to_string().contains(&name), "{error}");
                assert_eq!(error.kind(), ErrorKind::InvalidData);
            }
        }
    }
}

const LONG_KEYS: u64 = 2200;

fn long_key(id: u64) -> String {
    format!("{id:x>4000}")
}

/// Its heads take over 8 MiB.
fn with_long_keys() -> TempDir {
    let pictures: Vec<_> = (0..7).map(|id| picture(id, (16, 16), None)).collect();
    let source = |id| (long_key(id), pictures[id as usize % 7].clone());
    let sources: Vec<_> = (0..LONG_KEYS).map(source).collect();
    pack_with_fields(&sources, &Ladder::libjpeg(), |id| vec![Some(Value::Int(id as i64 * 3))])
}

#[test]
fn large_heads_are_not_kept_and_give_the_same_samples() {
    let data = with_long_keys();
    let few = builder(&data).subset((0..LONG_KEYS).step_by(20)).fields(["f0"]);
    let with_heads = few.clone().bandwidth(u64::MAX.try_into().unwrap());
    assert_eq!(first_epoch(few.clone()), first_epoch(with_heads));

    let mut loader = few.build().unwrap();
    for batch in loader.epoch(0).map(Result::unwrap) {
        let expected: Vec<_> =
            batch.ids().iter().map(|&id| Some(Value::Int(id as i64 * 3))).collect();
        assert_eq!(batch.field("f0").unwrap(), expected);
    }
    let (data, mut keys) = (loader.dataset(), Vec::new());
    let read =
        data.with_sample(77, |s| Ok((s.key()?.to_owned(), s.field("f0")?, s.jpeg(2.into())?)));
    assert!(loader.stats().bytes_read < 400_000, "whole heads were read");
    let jpeg = data.sample(77).unwrap().jpeg(2.into()).unwrap();
    assert_eq!(read.unwrap(), (long_key(77), Some(Value::Int(231)), jpeg));
    data.for_each_sample(|sample| sample.key().map(|key| keys.push(key.to_owned()))).unwrap();
    assert!(keys.into_iter().eq((0..LONG_KEYS).map(long_key)));
    assert_eq!(data.ids(&[long_key(1099), long_key(0)]).unwrap(), [1099, 0]);

    // Damage is still named by its key, and can still be skipped.
    let record = &data.manifest().records()[0];
    let file = std::path::Path::new(data.store().location()).join(record.name());
    let mut bytes = fs::read(&file).unwrap();
    bytes[record.level_end(10) as usize - 1] ^= 1;
    fs::write(file, bytes).unwrap();
    let first = Builder::new(data.clone()).task(Task::Eval).size(8).subset(0..16);
    let error = first.clone().build().unwrap().epoch(0).find_map(Result::err).unwrap();
    assert!(error.to_string().contains(&long_key(15)));
    let mut skipping = first.on_damage(OnDamage::Skip).build().unwrap();
    assert_eq!(skipping.epoch(0).next().unwrap().unwrap().skipped(), [15]);
}
