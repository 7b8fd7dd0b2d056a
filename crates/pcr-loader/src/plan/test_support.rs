//! Running whole epochs of a plan on all ranks.

use std::collections::HashSet;

use super::epoch_plan::{EpochPlan, Plan};
use super::sampling::Sampling;
use super::schedule::{Draw, Schedule};
use super::stretch::Extent;

pub const SAMPLE_BYTES: u64 = 100_000;

/// Records of these numbers of samples.
pub fn records(sizes: &[u64]) -> Vec<Extent> {
    let mut end = 0;
    let extent = |&samples: &u64| {
        end += samples;
        Extent { ids: end - samples..end, bytes: samples * SAMPLE_BYTES }
    };
    sizes.iter().map(extent).collect()
}

/// One rank's schedule, where `sampling` has the global batch size.
pub fn schedule(sampling: &Sampling, records: &[Vec<Extent>], rank: (usize, usize)) -> Schedule {
    let batch_size = sampling.batch_size / rank.1;
    Sampling { rank, batch_size, ..sampling.clone() }.schedule(records.into()).unwrap()
}

/// For each step, each rank's batch. Each leg is a world size and a number of steps, after which the
/// next resumes. The last takes the rest of the epoch.
pub fn epoch(
    sampling: &Sampling,
    records: &[Vec<Extent>],
    epoch: u64,
    legs: &[(usize, u64)],
) -> Vec<Vec<Vec<Draw>>> {
    let all_steps = schedule(sampling, records, (0, 1)).global_steps();
    let (mut first, mut splits, mut steps) = (0, Vec::new(), vec![Vec::new(); all_steps as usize]);
    for (leg, &(world_size, len)) in legs.iter().enumerate() {
        let end = if leg + 1 == legs.len() { all_steps } else { all_steps.min(first + len) };
        for rank in (0..world_size).map(|rank| schedule(sampling, records, (rank, world_size))) {
            assert_eq!(rank.global_steps(), all_steps);
            if first < rank.steps() {
                splits = rank.splits(&splits, first);
                let plan = Plan::new(&rank, epoch, &splits);
                for step in first..end.min(rank.steps()) {
                    steps[step as usize].push(checked_step(&rank, &plan, step));
                }
            }
        }
        first = end;
    }
    let draws: Vec<_> = steps.iter().flatten().flatten().collect();
    let distinct: HashSet<_> = draws.iter().map(|d| (d.source, d.id, d.occurrence)).collect();
    assert_eq!(distinct.len(), draws.len(), "two draws would get the same crop");
    steps
}

/// A step's draws, each of which must be in the run that the fetcher is told to take it from.
fn checked_step(schedule: &Schedule, plan: &Plan, step: u64) -> Vec<Draw> {
    let draws = plan.step(step, |_| 1);
    assert!((1..=schedule.batch_size).contains(&(draws.len() as u64)));
    for ((source, plan), schedule) in (0..).zip(&plan.sources).zip(schedule.sources()) {
        let EpochPlan::Streaming(plan) = plan else { continue };
        let own: Vec<_> = draws.iter().filter(|draw| draw.source == source).collect();
        let places = plan.places(step);
        assert!(places.len() == own.len() && places.is_sorted_by_key(|place| place.window));
        for (draw, place) in own.into_iter().zip(places) {
            let (record, ids) = plan.runs(place.window).nth(place.run).unwrap();
            assert!(ids.contains(&draw.id) && ids.is_sorted_by(|a, b| a < b));
            assert!(ids.iter().all(|id| schedule.records[record].ids.contains(id)));
            assert!(place.window >= plan.first_window(step));
        }
    }
    draws
}
