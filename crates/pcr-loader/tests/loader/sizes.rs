//! Sizes come from the index alone.

use pcr_jpeg::Ladder;
use pcr_loader::Dataset;

use crate::fixture::{key, pack, picture};

#[test]
fn upright_sizes_cost_only_the_indexes() {
    let source = |id: u32| (key(id.into()), picture(id, (9 + id, 8), Some(id as u8 % 8 + 1)));
    let data = pack(&Vec::from_iter((0..20).map(source)), &Ladder::libjpeg());
    let upright = |id: u32| if id % 8 < 4 { (9 + id, 8) } else { (8, 9 + id) };
    let (plain, expected) = (Dataset::open(&data).unwrap(), Vec::from_iter((0..20).map(upright)));
    assert_eq!(plain.sizes().unwrap(), expected);
    assert!(plain.store().stats().bytes_read < plain.manifest().level_bytes(0));

    let cached = plain.with_cache(None, Some(1 << 20)).unwrap();
    assert_eq!(cached.sizes().unwrap(), expected);
    let before = plain.store().stats().bytes_read;
    assert_eq!(cached.sizes().unwrap(), expected);
    assert_eq!(plain.store().stats().bytes_read, before);

    let sample = plain.sample(5).unwrap();
    assert_eq!((sample.upright_size(), sample.source_size().unwrap()), ((8, 14), (14, 8)));

    let path = data.path().join(plain.manifest().records()[1].name());
    let mut bytes = std::fs::read(&path).unwrap();
    bytes[plain.manifest().records()[1].index_range(0..1).start as usize] ^= 1;
    std::fs::write(&path, bytes).unwrap();
    let error = Dataset::open(&data).unwrap().sizes().unwrap_err();
    assert!(error.to_string().contains("fails its checksum"), "{error}");
}
