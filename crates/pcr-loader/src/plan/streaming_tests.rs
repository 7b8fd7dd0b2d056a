use std::collections::HashSet;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::options::{Order, Tail};
use crate::random::digest;

const SAMPLE_BYTES: u64 = 100_000;

fn schedule(record_sizes: &[u64], tail: Tail, global_batch: u64, window: u64) -> Schedule {
    let mut end = 0;
    let extent = |&samples: &u64| {
        end += samples;
        Extent { ids: end - samples..end, bytes: samples * SAMPLE_BYTES }
    };
    let records = record_sizes.iter().map(extent).collect();
    Schedule {
        selection: Arc::new(Selection::all(end)),
        order: Order::Streaming,
        tail,
        seed: 5,
        batch_size: global_batch,
        rank: 0,
        world_size: 1,
        records,
        window,
        kind: Kind::Plain,
    }
}

fn ranks(schedule: &Schedule, world_size: u64) -> impl Iterator<Item = Schedule> {
    let batch_size = schedule.global_batch() / world_size;
    (0..world_size).map(move |rank| Schedule { rank, world_size, batch_size, ..schedule.clone() })
}

fn ids(schedule: &Schedule, epoch: u64) -> Vec<u64> {
    let plan = schedule.epoch(epoch, &schedule.splits(&[], 0));
    (0..schedule.steps()).flat_map(|step| plan.step(step, 1)).map(|draw| draw.id).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn an_epoch_on_changing_ranks_repeats_nothing_and_drops_only_the_tail(
        records in prop::collection::vec(1..60u64, 1..12),
        tail in prop::sample::select(&[Tail::Drop, Tail::Pad, Tail::Keep]),
        window in 1..80 * SAMPLE_BYTES,
        legs in prop::collection::vec((prop::sample::select(&[1u64, 2, 3, 4, 6, 12]), 0..9u64), 1..5),
        kind in 0..3,
    ) {
        let mut whole = schedule(&records, tail, 12, window);
        let samples = whole.selection.slots();
        let weights: Vec<_> = (0..samples).map(|id| ((id + 1) % 4) as f64).collect();
        whole.selection = Arc::new(match kind {
            0 => Selection::all(samples),
            1 => Selection::subset((0..samples).filter(|id| id % 3 < 2).collect::<Vec<_>>(), samples).unwrap(),
            _ => Selection::all(samples).weighted(&weights, Some(2 * samples)).unwrap(),
        });

        let (mut step, mut splits, mut draws) = (0, Vec::new(), Vec::new());
        for (leg, &(world_size, steps)) in legs.iter().enumerate() {
            let end = if leg + 1 == legs.len() { u64::MAX } else { step + steps };
            for rank in ranks(&whole, world_size).filter(|rank| step < rank.steps()) {
                splits = rank.splits(&splits, step);
                let plan = Streaming::new(&rank, 3, &splits);
                for step in step..end.min(rank.steps()) {
                    let batch = plan.step(step, 1);
                    prop_assert!(tail == Tail::Keep || batch.len() as u64 == rank.batch_size);
                    for (draw, place) in batch.iter().zip(plan.places(step)) {
                        let (record, ids) = plan.runs(place.window).nth(place.run).unwrap();
                        prop_assert!(ids.contains(&draw.id) && ids.is_sorted());
                        prop_assert!(whole.records[record].ids.contains(&draw.id));
                        prop_assert!(place.window >= plan.first_window(step));
                    }
                    draws.extend(batch);
                }
            }
            step = end.min(whole.global_steps());
        }

        let distinct: HashSet<_> = draws.iter().map(|draw| (draw.id, draw.occurrence)).collect();
        prop_assert_eq!(distinct.len(), draws.len());
        let global = Schedule { order: Order::Global, tail: Tail::Keep, ..whole.clone() };
        let plan = global.epoch(3, &[]);
        let all: Vec<_> = (0..global.steps()).flat_map(|step| plan.step(step, 1)).collect();
        let real: Vec<_> = draws.iter().filter(|draw| !draw.padding).collect();
        prop_assert_eq!(real.len(), all.len() - if tail == Tail::Drop { all.len() % 12 } else { 0 });
        prop_assert!(real.iter().all(|draw| all.contains(draw)));
    }
}

#[test]
fn keeps_its_values() {
    let schedule = schedule(&[7, 9, 8], Tail::Drop, 5, 8 * SAMPLE_BYTES);
    assert_eq!(
        ids(&schedule, 1),
        [11, 12, 1, 16, 13, 0, 5, 18, 8, 19, 6, 7, 9, 4, 3, 15, 10, 2, 17, 14]
    );
}

#[test]
fn every_sample_is_sometimes_dropped_and_mostly_not() {
    let (schedule, mut counts) = (schedule(&[50, 50], Tail::Drop, 32, 1 << 20), [0; 100]);
    (0..400).flat_map(|epoch| ids(&schedule, epoch)).for_each(|id| counts[id as usize] += 1);
    assert!(counts.iter().all(|count| (360..400).contains(count)), "{counts:?}");
}

#[test]
fn windows_keep_to_their_size_and_ranks_read_apart() {
    let window = 256 << 20;
    let whole = schedule(&[640; 2000], Tail::Drop, 2048, window);
    let mut records_read = 0;
    for rank in ranks(&whole, 8) {
        let plan = Streaming::new(&rank, 0, &rank.splits(&[], 0));
        let mut records = HashSet::new();
        for index in 0..plan.windows() {
            let runs: Vec<_> = plan.runs(index).collect();
            let samples: usize = runs.iter().map(|(_, ids)| ids.len()).sum();
            assert!(samples as u64 * SAMPLE_BYTES <= window + runs.len() as u64 * SAMPLE_BYTES);
            assert!(runs.iter().map(|(record, _)| record).collect::<HashSet<_>>().len() >= 15);
            records.extend(runs.iter().map(|(record, _)| *record));
        }
        records_read += records.len();
    }
    assert!(records_read < 2000 + 8);
}

/// 40,000 samples of which one in a hundred is rare, and weights that balance the two classes.
fn balanced(spreads_repeats: bool, order: Order) -> (Sampling, [Vec<Extent>; 1]) {
    let weights = (0..40_000).map(|id| if is_rare(id) { 99.0 } else { 1.0 }).collect();
    let (weights, order, window) = (Some(weights), Some(order), Some(1800 * SAMPLE_BYTES));
    let sampling = Sampling {
        batch_size: 256,
        weights,
        order,
        window,
        spreads_repeats,
        ..Sampling::default()
    };
    (sampling, [test_support::records(&[625; 64])])
}

fn is_rare(id: u64) -> bool {
    crate::random::mix(id).is_multiple_of(100)
}

/// Each global batch of an epoch.
fn global_batches(
    (sampling, records): (Sampling, [Vec<Extent>; 1]),
    ranks: usize,
) -> Vec<Vec<u64>> {
    let mut batches = vec![Vec::new(); 40_000 / 256];
    for rank in (0..ranks).map(|rank| test_support::schedule(&sampling, &records, (rank, ranks))) {
        let plan = rank.epoch(1, &rank.splits(&[], 0));
        (0..)
            .zip(&mut batches)
            .for_each(|(at, ids)| ids.extend(plan.step(at, 1).iter().map(|d| d.id)));
    }
    batches
}

#[test]
fn a_balanced_batch_has_as_many_distinct_rare_samples_as_under_the_global_order() {
    let distinct = |setup, ranks| -> Vec<usize> {
        let rare =
            |ids: Vec<u64>| ids.into_iter().filter(|&id| is_rare(id)).collect::<HashSet<_>>().len();
        global_batches(setup, ranks).into_iter().map(rare).collect()
    };
    let mean = |counts: &[usize]| counts.iter().sum::<usize>() / counts.len();
    assert!(mean(&distinct(balanced(false, Order::Streaming), 1)) < 25);
    let global = mean(&distinct(balanced(true, Order::Global), 1));
    for ranks in [1, 4] {
        let counts = distinct(balanced(true, Order::Streaming), ranks);
        assert!(counts.iter().all(|&count| count >= 90) && mean(&counts) >= global, "{counts:?}");
    }
}

#[test]
fn weighted_orders_keep_their_values() {
    let digests = [false, true]
        .map(|spreads| digest(global_batches(balanced(spreads, Order::Streaming), 2).concat()));
    assert_eq!(digests, ["bc7ee84df98debd5", "29037e261b154b84"]);
}

#[test]
fn weights_without_repeats_need_no_list_of_the_epoch() {
    let (sampling, records) = balanced(true, Order::Streaming);
    let sampling = Sampling { weights: Some(vec![0.1; 40_000]), ..sampling };
    assert!(matches!(test_support::schedule(&sampling, &records, (0, 1)).kind, Kind::Plain));
}
