use std::collections::HashMap;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::test_support::{SAMPLE_BYTES, epoch, records};
use super::*;
use crate::options::{Order, Tail, Task};

fn source(weight: Option<f64>, is_remote: bool) -> SourceSampling {
    SourceSampling { weight, subset: None, order: None, is_remote }
}

/// The difference between the counts of the most and the least drawn of a source's `ids`.
fn unevenness(draws: &[Draw], source: usize, ids: &[u64]) -> u32 {
    let mut counts: HashMap<_, _> = ids.iter().map(|&id| (id, 0)).collect();
    for draw in draws.iter().filter(|draw| usize::from(draw.source) == source && !draw.padding) {
        *counts.get_mut(&draw.id).unwrap() += 1;
    }
    counts.values().max().unwrap() - counts.values().min().unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 128, ..Default::default() })]

    #[test]
    fn every_batch_has_the_proportions_and_no_sample_gets_ahead_on_any_ranks(
        sources in prop::collection::vec((prop::collection::vec(2..25u64, 1..4), 0..9u32, any::<(bool, bool)>()), 1..5),
        tail in prop::sample::select(&[Tail::Drop, Tail::Pad, Tail::Keep]),
        draws in 60..150u64,
        window in 1..40 * SAMPLE_BYTES,
        legs in prop::collection::vec((prop::sample::select(&[1usize, 2, 3, 4, 6, 12]), 0..7u64), 1..4),
    ) {
        let (mut weights, mut all_ids, mut all_records) = (vec![], vec![], vec![]);
        let (epoch_size, window) = (Some(draws), Some(window));
        let mut sampling =
            Sampling { task: Task::Eval, batch_size: 12, tail: Some(tail), epoch_size, window, ..Sampling::default() };
        for (place, (sizes, weight, (is_streamed, has_subset))) in sources.into_iter().enumerate() {
            let ids: Vec<_> = (0..sizes.iter().sum()).filter(|id| !has_subset || id % 3 > 0).collect();
            let order = Some(if is_streamed { Order::Streaming } else { Order::Global });
            weights.push(f64::from(weight + u32::from(place == 0)));
            let subset = has_subset.then(|| Arc::new(ids.clone()));
            sampling.sources.push(SourceSampling { subset, order, ..source(Some(weights[place]), false) });
            all_ids.push(ids);
            all_records.push(records(&sizes));
        }
        let mut so_far = Vec::new();
        for number in 0..3 {
            let steps = epoch(&sampling, &all_records, number, &legs);
            for batches in &steps[..draws as usize / 12] {
                for batch in batches.iter().chain([&batches.concat()]) {
                    for (source, weight) in (0..).zip(&weights) {
                        let count = batch.iter().filter(|draw| draw.source == source).count() as f64;
                        let exact = batch.len() as f64 * weight / weights.iter().sum::<f64>();
                        prop_assert!((count - exact).abs() < 1.0, "{} for {}", count, exact);
                    }
                }
            }
            prop_assert!(steps.iter().all(|step| tail == Tail::Keep || step.concat().len() == 12));
            let of_epoch = steps.concat().concat();
            let real = of_epoch.iter().filter(|draw| !draw.padding).count() as u64;
            prop_assert_eq!(real, draws - if tail == Tail::Drop { draws % 12 } else { 0 });
            so_far.extend(&of_epoch);
            for (source, ids) in all_ids.iter().enumerate() {
                prop_assert!(unevenness(&of_epoch, source, ids) <= 1 && unevenness(&so_far, source, ids) <= 1);
            }
        }
    }
}

#[test]
fn any_ranks_have_the_global_batches_of_one_process() {
    let sources = [5.0, 3.0, 1.5].map(|weight| source(Some(weight), false)).into();
    let sampling = Sampling { batch_size: 24, sources, ..Sampling::default() };
    let records = [records(&[200]), records(&[9, 8]), records(&[50])];
    let joined =
        |ranks| epoch(&sampling, &records, 1, &[(ranks, 0)]).into_iter().map(|s| s.concat());
    assert!(joined(8).eq(joined(1)) && joined(2).eq(joined(1)));
    assert!(
        joined(3).zip(joined(1)).all(|(three, one)| three.iter().all(|draw| one.contains(draw)))
    );
}

#[test]
fn each_rank_has_the_proportions_over_time_even_if_a_batch_cannot() {
    let sources = vec![source(Some(0.98), false), source(Some(0.02), true)];
    let sampling = Sampling { batch_size: 16, sources, ..Sampling::default() };
    let steps = epoch(&sampling, &[records(&[7000]), records(&[1000])], 0, &[(4, 0)]);
    let rare = |batch: &Vec<Draw>| batch.iter().filter(|draw| draw.source == 1).count();
    for hundred in steps.chunks(100) {
        assert!(hundred.iter().flatten().map(rare).sum::<usize>().abs_diff(32) <= 3);
    }
    for rank in 0..4 {
        assert!(steps.iter().map(|step| rare(&step[rank])).sum::<usize>().abs_diff(40) <= 8);
    }
}

#[test]
fn a_small_source_is_used_up_before_any_sample_comes_again() {
    for is_remote in [false, true] {
        let sources = vec![source(Some(1.0), false), source(Some(1.0), is_remote)];
        let sampling = Sampling { batch_size: 4, sources, ..Sampling::default() };
        let draws =
            epoch(&sampling, &[records(&[90]), records(&[6, 4])], 0, &[(1, 0)]).concat().concat();
        let small: Vec<_> = draws.into_iter().filter(|draw| draw.source == 1).collect();
        let ids = |pass: &[Draw]| pass.iter().map(|draw| draw.id).collect::<Vec<_>>();
        assert!(small.chunks(10).all(|pass| unevenness(pass, 1, &Vec::from_iter(0..10)) == 0));
        assert_ne!(ids(&small[..10]), ids(&small[10..20]));
    }
}

#[test]
fn without_weights_an_evaluation_has_each_sample_once() {
    let sources = vec![source(None, false); 3];
    let sampling = Sampling { task: Task::Eval, batch_size: 8, sources, ..Sampling::default() };
    let records = [records(&[31]), records(&[3]), records(&[17])];
    let draws = epoch(&sampling, &records, 5, &[(4, 0)]).concat().concat();
    assert!(draws.len() == 51 && draws.iter().all(|draw| draw.occurrence == 0));
}
