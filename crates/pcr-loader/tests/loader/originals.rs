//! At `full`, a PNG comes from its original alone, and every source file can be had back.

use pcr_format::Section;
use pcr_loader::{Builder, Cancel, Dataset, Level, OnDamage, Per, Policy, Transform};

use crate::fixture::{self, Seen, builder, every_route, steps};
use crate::mixed::{FULL, SAMPLES, SIDE, dataset, epoch_bytes, is_png, pixels, source_file};

/// Its outputs are the whole images.
fn whole(builder: Builder) -> Builder {
    let transform = Transform::center_crop(SIDE).resize(SIDE);
    builder.size(SIDE).transforms([transform])
}

fn assert_exact_only_at_full(samples: &[Seen]) {
    assert_eq!(samples.len() as u64, SAMPLES);
    for seen in samples {
        let is_exact = seen.pixels == pixels(seen.id);
        assert_eq!(is_exact, is_png(seen.id) && seen.level == FULL, "{seen:?}");
    }
}

#[test]
fn every_route_reads_the_original_or_the_levels_and_never_both() {
    let data = dataset();
    let all = Dataset::open(&data).unwrap();
    for level in [FULL, FULL - 1] {
        for builder in every_route(whole(builder(&data)).level(level.into())) {
            let mut loader = builder.build().unwrap();
            assert_exact_only_at_full(&steps(loader.epoch(0)).concat());
            assert_eq!(loader.stats().bytes_read, epoch_bytes(&all, level));
        }
    }
}

#[test]
fn the_level_may_change_in_an_epoch_or_be_mixed() {
    let data = dataset();
    let mixture = Policy::mixture([(Level::Full, 1.0), (3.into(), 1.0)], Per::Sample);
    for builder in every_route(whole(builder(&data))) {
        let mut loader = builder.build().unwrap();
        let (mut epoch, mut seen) = (loader.epoch(0), vec![]);
        for level in [FULL, 2, FULL, FULL - 1] {
            loader.set_level(level.into()).unwrap();
            seen.extend(steps(epoch.by_ref().take(6)).concat());
        }
        assert_exact_only_at_full(&seen);
        drop(epoch);
        loader.set_policy(mixture.clone()).unwrap();
        assert_exact_only_at_full(&steps(loader.epoch(1)).concat());
    }
}

#[test]
fn without_decoding_a_png_is_still_a_jpeg() {
    let data = dataset();
    let all = Dataset::open(&data).unwrap();
    for builder in every_route(builder(&data).decode(false)) {
        for batch in builder.build().unwrap().epoch(0).map(Result::unwrap) {
            for (&id, jpeg) in batch.ids().iter().zip(batch.jpegs()) {
                assert_eq!(*jpeg, all.sample(id).unwrap().jpeg(Level::Full).unwrap());
            }
        }
    }
}

#[test]
fn a_sample_gives_its_pixels_and_its_source_file() {
    let (data, folder) = (dataset(), tempfile::tempdir().unwrap());
    let plain = Dataset::open(&data).unwrap();
    let cached = plain.with_cache(Some(folder.path().into()), Some(1 << 30)).unwrap();
    assert!(cached.fill_cache(0..SAMPLES, Level::Full, &Cancel::default()).unwrap());
    let filled = plain.store().stats().bytes_read;
    for id in 0..SAMPLES {
        let image = cached.sample(id).unwrap().image(Level::Full).unwrap();
        assert_eq!((image.width, image.pixels == pixels(id)), (SIDE, is_png(id)));
    }
    assert_eq!(plain.store().stats().bytes_read, filled);
    assert_eq!(filled, epoch_bytes(&plain, FULL));
    for (dataset, id) in [&plain, &cached].into_iter().flat_map(|d| (10..40).map(move |i| (d, i))) {
        assert_eq!(dataset.sample(id).unwrap().original().unwrap(), source_file(id));
    }
}

#[test]
fn a_dataset_without_originals_says_so() {
    let data = fixture::dataset(1);
    let error = Dataset::open(&data).unwrap().sample(0).unwrap().original().unwrap_err();
    assert!(error.to_string().contains("holds no originals"), "{error}");
}

#[test]
fn a_damaged_original_fails_only_at_full_and_can_be_skipped() {
    let data = dataset();
    let all = Dataset::open(&data).unwrap();
    let path = data.path().join(all.manifest().records()[1].name());
    let mut bytes = std::fs::read(&path).unwrap();
    bytes[all.sample(20).unwrap().range(Section::Original).start as usize + 100] ^= 1;
    std::fs::write(&path, bytes).unwrap();
    assert!(all.sample(20).unwrap().original().is_err());
    for builder in every_route(builder(&data)) {
        assert!(builder.clone().level(9.into()).build().unwrap().epoch(0).all(|b| b.is_ok()));
        let error = builder.clone().build().unwrap().epoch(0).find_map(Result::err).unwrap();
        assert!(error.to_string().contains("the original of its sample 4"), "{error}");
        let mut loader = builder.on_damage(OnDamage::Skip).build().unwrap();
        assert_eq!((steps(loader.epoch(0)).len(), loader.stats().skipped), (24, 1));
    }
}
