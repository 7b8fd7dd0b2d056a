use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::permuted::Permuted;
use super::*;
use crate::options::{Order, Tail};

fn schedule(selection: Selection, tail: Tail, batch_size: u64, world_size: u64) -> Schedule {
    let (selection, order, records) = (Arc::new(selection), Order::Locality, [].into());
    Schedule {
        selection,
        order,
        tail,
        seed: 5,
        batch_size,
        rank: 0,
        world_size,
        records,
        window: 0,
        kind: crate::plan::Kind::Plain,
    }
}

fn ranks(schedule: &Schedule) -> Vec<Schedule> {
    (0..schedule.world_size).map(|rank| Schedule { rank, ..schedule.clone() }).collect()
}

fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort_unstable();
    items
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn ranks_share_out_the_batches_of_the_global_order_and_agree_on_the_trades(
        samples in 1..120u64,
        stride in 1..3u64,
        weighted: bool,
        batch in 1..9u64,
        world in 1..9u64,
        tail in prop::sample::select(&[Tail::Drop, Tail::Pad, Tail::Keep]),
    ) {
        let mut selection = Selection::subset((0..samples).map(|i| i * stride).collect::<Vec<_>>(), 240)?;
        if weighted {
            let weights: Vec<_> = (1..=240).map(|id| f64::from(id % 5)).collect();
            selection = selection.weighted(&weights, None)?;
        }
        let ranks = ranks(&schedule(selection, tail, batch, world));
        let plans: Vec<_> = ranks.iter().map(|rank| Locality::new(rank.clone(), 3)).collect();
        for step in 0..ranks[0].global_steps() {
            let (mut ours, mut global) = (Vec::new(), Vec::new());
            let trades: Vec<_> = plans.iter().map(|plan| plan.trades(step)).collect();
            prop_assert!(trades.iter().map(|t| t.gifts.len()).sum::<usize>() < world as usize);
            for (number, (rank, plan)) in ranks.iter().zip(&plans).enumerate() {
                let draws = plan.step(step, 1);
                let foreign = draws.iter().map(|d| d.id).filter(|id| !rank.owned_span().contains(id));
                let gifts = |from: usize| trades[from].gifts.iter().filter(|gift| gift.0 == number);
                let given = trades[number].sources.iter().flat_map(|&from| gifts(from));
                prop_assert_eq!(sorted(foreign), sorted(given.flat_map(|gift| gift.1.clone())));
                prop_assert!(trades[number].sources.is_empty() || trades[number].gifts.is_empty());
                ours.extend(draws);
                global.extend(Permuted::shuffled(rank.clone(), 3).step(step, 1));
                prop_assert_eq!(ours.len(), global.len());
            }
            let facts = |draw: Draw| (draw.id, draw.occurrence, draw.padding);
            prop_assert_eq!(sorted(ours.into_iter().map(facts)), sorted(global.into_iter().map(facts)));
        }
    }
}

#[test]
fn a_cached_sample_moves_only_when_its_owner_has_a_whole_batch_of_them() {
    for rank in ranks(&schedule(Selection::all(4000), Tail::Drop, 16, 4)) {
        let (plan, span) = (Locality::new(rank.clone(), 0), rank.owned_span());
        let (cached, mut uncached_moves) = (span.start..span.start + 800, 0);
        for step in 0..rank.steps() {
            for id in plan.trades(step).gifts.into_iter().flat_map(|gift| gift.1) {
                match cached.contains(&id) {
                    true => assert!(plan.step(step, 1).iter().all(|d| cached.contains(&d.id))),
                    false => uncached_moves += 1,
                }
            }
        }
        assert!(uncached_moves > 0);
    }
}

#[test]
fn the_share_that_moves_is_the_papers() {
    for (batch, percent) in [(32, 6.9), (64, 4.8), (128, 3.4)] {
        let plan = LocalitySimulation::new(1_281_167, batch, (0, 1024), 0);
        let moved: usize = (0..8).map(|step| plan.moves(step).0).sum();
        let measured = 100.0 * moved as f64 / (8 * 1024 * batch) as f64;
        assert!((measured - percent).abs() < 0.5, "{batch}: {measured}");
    }
}
