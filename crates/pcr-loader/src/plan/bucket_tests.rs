use std::collections::HashSet;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::test_support::{SAMPLE_BYTES, epoch, records, schedule};
use super::*;
use crate::options::{Order, Tail, Task};
use crate::random::mix;

const SHAPES: [(u32, u32); 3] = [(64, 64), (96, 64), (64, 96)];

/// A half, three eighths and an eighth of the samples.
fn bucket(id: u64) -> u16 {
    [0, 0, 0, 0, 1, 1, 1, 2][mix(id) as usize % 8]
}

fn assignment(samples: u64) -> Option<Arc<Assignment>> {
    let size = |id| [(50, 52), (400, 300), (30, 90)][usize::from(bucket(id))];
    Some(Assignment::new(SHAPES.into(), || Ok((0..samples).map(size).collect())).unwrap().into())
}

#[test]
fn a_sample_goes_to_the_aspect_ratio_that_is_the_smallest_factor_away() {
    let sizes =
        vec![(122, 100), (123, 100), (100, 122), (100, 123), (65535, 1), (1, 65535), (0, 0)];
    let assignment = Assignment::new(SHAPES.into(), || Ok(sizes)).unwrap();
    assert_eq!(assignment.of_id, [0, 1, 0, 2, 1, 2, 2]);
    let error = Assignment::new(vec![(2, 1), (3, 3), (8, 4)], || unreachable!()).unwrap_err();
    assert!(error.to_string().contains("buckets 0 and 2 have the same aspect ratio"), "{error}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn batches_have_one_bucket_and_only_tails_are_dropped_on_any_ranks(
        sizes in prop::collection::vec(10..50u64, 4..8),
        order in prop::sample::select(&[Order::Global, Order::Sequential, Order::Streaming, Order::Streaming]),
        tail in prop::sample::select(&[Tail::Drop, Tail::Pad, Tail::Keep]),
        window in 1..80 * SAMPLE_BYTES,
        legs in prop::collection::vec((prop::sample::select(&[1usize, 2, 3, 6]), 0..9u64), 1..4),
        (has_subset, has_weights, has_buckets) in any::<(bool, bool, bool)>(),
    ) {
        let (records, samples) = ([records(&sizes)], sizes.iter().sum::<u64>());
        let sampling = Sampling {
            task: Task::Eval,
            batch_size: 6,
            order: Some(order),
            tail: Some(tail),
            window: Some(window),
            subset: has_subset.then(|| Arc::new((0..samples).filter(|id| id % 3 < 2).collect())),
            weights: has_weights.then(|| (0..samples).map(|id| (id % 4).pow(2) as f64).collect()),
            buckets: assignment(samples).filter(|_| has_buckets),
            ..Sampling::default()
        };
        let steps = epoch(&sampling, &records, 3, &legs);
        for batches in &steps {
            let draws = batches.concat();
            prop_assert!(tail == Tail::Keep || draws.len() == 6);
            prop_assert!(!has_buckets || draws.iter().all(|draw| bucket(draw.id) == draws[0].bucket));
            prop_assert!(draws.iter().all(|draw| draw.bucket == draws[0].bucket));
        }

        let whole = Sampling { order: Some(Order::Global), tail: Some(Tail::Keep), ..sampling.clone() };
        let all = epoch(&whole, &records, 3, &[(1, 0)]).concat().concat();
        prop_assert_eq!(all.len(), (0..samples).filter(|id| !has_subset || id % 3 < 2).count());
        prop_assert!(has_weights || all.iter().all(|draw| draw.occurrence == 0));
        let real: Vec<_> = steps.concat().concat().into_iter().filter(|draw| !draw.padding).collect();
        prop_assert!(real.iter().all(|draw| all.contains(draw)));
        for bucket in 0..3 {
            let count = |draws: &[Draw]| draws.iter().filter(|draw| draw.bucket == bucket).count();
            let dropped = if tail == Tail::Drop { count(&all) % 6 } else { 0 };
            prop_assert_eq!(count(&real), count(&all) - dropped);
        }
        if order != Order::Streaming {
            let joined = |steps: &[Vec<Vec<Draw>>]| steps.iter().map(|step| step.concat()).collect::<Vec<_>>();
            prop_assert_eq!(joined(&steps), joined(&epoch(&sampling, &records, 3, &[(1, 0)])));
        }
    }
}

#[test]
fn each_epoch_drops_other_tails_and_mixes_the_buckets() {
    for order in [Order::Global, Order::Streaming] {
        let (buckets, order) = (assignment(200), Some(order));
        let sampling = Sampling { batch_size: 8, order, buckets, ..Sampling::default() };
        let run = |number| epoch(&sampling, &[records(&[200])], number, &[(2, 0)]);
        let seen: HashSet<_> =
            (0..8).flat_map(run).flatten().flatten().map(|draw| draw.id).collect();
        assert_eq!(seen.len(), 200);
        let changes =
            run(0).windows(2).filter(|two| two[0][0][0].bucket != two[1][0][0].bucket).count();
        assert!(changes > 8, "{changes}");
    }
}

#[test]
fn streamed_buckets_keep_to_the_window_and_read_neighbours_together() {
    let (window, records) = (256 << 20, [records(&[640; 160])]);
    let (order, buckets) = (Some(Order::Streaming), assignment(640 * 160));
    let sampling =
        Sampling { batch_size: 256, order, buckets, window: Some(window), ..Sampling::default() };
    let rank = schedule(&sampling, &records, (1, 4));
    let (plan, mut ranges) = (Streaming::new(&rank, 0, &rank.splits(&[], 0)), 0);
    for index in 0..plan.windows() {
        let ids: Vec<_> = plan.runs(index).flat_map(|(_, ids)| ids).collect();
        assert!(ids.len() as u64 * SAMPLE_BYTES <= window + 3 * 64 * SAMPLE_BYTES);
        ranges += ids.chunk_by(|a, b| a + 1 == *b).count() as u64;
    }
    // Without buckets, a range has about 40 samples.
    assert!(rank.steps() * 64 / ranges >= 10, "{ranges}");
}

#[test]
fn weights_hold_within_and_between_buckets() {
    let weights: Vec<_> = (0..40).map(|id| f64::from(bucket(id) + 1) * (id % 3) as f64).collect();
    let (total, mut counts) = (weights.iter().sum::<f64>(), [0.0; 40]);
    let sampling = Sampling {
        batch_size: 1,
        weights: Some(weights.clone()),
        epoch_size: Some(1000),
        buckets: assignment(40),
        ..Sampling::default()
    };
    let draws = epoch(&sampling, &[records(&[40])], 0, &[(1, 0)]).concat().concat();
    draws.iter().for_each(|draw| counts[draw.id as usize] += 1.0);
    for (count, weight) in counts.iter().zip(weights) {
        assert!((count - 1000.0 * weight / total).abs() < if weight > 0.0 { 2.5 } else { 0.5 });
    }
}
