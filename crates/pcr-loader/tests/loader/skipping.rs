//! Damage that is skipped and counted, on request.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use pcr_format::Section;
use pcr_loader::{Builder, Dataset, OnDamage};

use crate::fixture::{Seen, builder, dataset, every_route, first_epoch, seen};

fn record(data: &Path, position: usize) -> PathBuf {
    data.join(Dataset::open(data).unwrap().manifest().records()[position].name())
}

/// The ids that two ranks skip. Every other sample must be what it was before the damage.
fn skipped(builder: Builder, damage: impl FnOnce()) -> Vec<Vec<u64>> {
    let routes = every_route(builder.on_damage(OnDamage::Skip));
    let ranks = |builder: &Builder| [0, 1].map(|rank| builder.clone().rank(rank, 2));
    let clean: Vec<_> = routes.iter().map(|route| ranks(route).map(first_epoch)).collect();
    damage();
    let of_route = |(route, clean): (_, [Vec<Vec<Seen>>; 2])| {
        let mut all = Vec::new();
        for (builder, clean) in ranks(route).into_iter().zip(clean) {
            let mut loader = builder.clone().build().unwrap();
            let batches: Vec<_> = loader.epoch(0).map(Result::unwrap).collect();
            let before = all.len();
            assert_eq!(batches.len(), clean.len());
            for (batch, clean) in batches.iter().zip(clean) {
                let (mut left_out, now) = (batch.skipped().iter(), seen(batch));
                assert_eq!(now.len(), clean.len());
                for (index, (now, clean)) in now.iter().zip(clean).enumerate() {
                    assert_eq!(batch.labels()[index], now.id as i64 % 5);
                    match batch.padding()[index] {
                        true => assert_eq!(left_out.next(), Some(&clean.id)),
                        false => assert_eq!(*now, clean),
                    }
                }
                assert_eq!(left_out.next(), None);
                all.extend(batch.skipped());
            }
            assert_eq!(loader.stats().skipped as usize, all.len() - before);
            assert_eq!(
                first_epoch(builder.threads(1)),
                batches.iter().map(seen).collect::<Vec<_>>()
            );
        }
        all.sort_unstable();
        all
    };
    routes.iter().zip(clean).map(of_route).collect()
}

#[test]
fn a_damaged_piece_costs_one_sample() {
    let data = dataset(40);
    let at = Dataset::open(&data).unwrap().sample(19).unwrap().range(Section::Level(3)).start;
    let damage = || {
        let mut bytes = fs::read(record(data.path(), 1)).unwrap();
        bytes[at as usize] ^= 1;
        fs::write(record(data.path(), 1), bytes).unwrap();
    };
    assert_eq!(skipped(builder(&data), damage), [[19]; 6]);
}

#[test]
fn a_missing_short_or_swapped_record_costs_its_own_samples() {
    let damages: [fn(PathBuf, PathBuf); 3] = [
        |file, _| fs::remove_file(file).unwrap(),
        |file, _| fs::write(&file, &fs::read(&file).unwrap()[..5000]).unwrap(),
        |file, other| _ = fs::copy(other, file).unwrap(),
    ];
    for damage in damages {
        let data = dataset(40);
        let found =
            skipped(builder(&data), || damage(record(data.path(), 1), record(data.path(), 0)));
        assert_eq!(found, vec![(16..32).collect::<Vec<_>>(); 6]);
    }
}

#[test]
fn stand_ins_come_from_the_subset() {
    let data = dataset(40);
    fs::remove_file(record(data.path(), 1)).unwrap();
    let steps = first_epoch(builder(&data).on_damage(OnDamage::Skip).subset(14..18));
    let mut counts = HashMap::new();
    steps[0].iter().for_each(|sample| *counts.entry(sample.id / 2).or_insert(0) += 1);
    assert_eq!(counts, [(7, 4)].into());
}

#[test]
fn a_dataset_with_nothing_left_still_fails() {
    let data = dataset(8);
    fs::remove_file(record(data.path(), 0)).unwrap();
    for builder in every_route(builder(&data).on_damage(OnDamage::Skip)) {
        let error = builder.build().unwrap().epoch(0).next().unwrap().unwrap_err();
        assert!(error.to_string().contains("missing"), "{error}");
    }
}
