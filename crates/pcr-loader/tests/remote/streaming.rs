//! The streaming order, by what it delivers and what it fetches.

use std::collections::HashSet;

use pcr_loader::{Level, Order, State, Tail, Task};
use pcr_testkit::proxy::serve;
use pcr_testkit::site::{Location, SAMPLES, Site};

use crate::fixture::{BATCH, Load, WINDOW, first_epoch, seen};

#[test]
fn a_sample_has_the_pixels_that_it_has_in_the_global_order() {
    let site = Site::new();
    let weights = || (0..SAMPLES).map(|id| (id % 4) as f64);
    let by_id = |order| {
        let builder = site.local().loader().order(order).batch_size(1);
        let builder = builder.subset((0..SAMPLES).filter(|id| id % 7 > 0)).weights(weights());
        let mut all: Vec<_> = first_epoch(builder).iter().map(|s| (s.0[0], s.2.clone())).collect();
        all.sort();
        all
    };
    assert!(by_id(Order::Streaming) == by_id(Order::Global));
}

#[test]
fn a_resume_is_exact_and_fetches_at_most_one_window_again() {
    let site = Site::new();
    let server = serve(site.root());
    let (remote, whole) = (Location::http(server.port), first_epoch(site.local().loader()));
    let sample_bytes = site.level_bytes(Level::Full) / SAMPLES;
    for stop in [1, 7, 13, 23] {
        let mut loader = remote.loader().build().unwrap();
        assert_eq!(seen(loader.epoch(0).take(stop)), whole[..stop]);
        let mut resumed = remote.loader().threads(1).build().unwrap();
        resumed.load_state(&State::from_json(&loader.state().to_json()).unwrap()).unwrap();
        assert_eq!(seen(resumed.next_epoch()), whole[stop..]);
        let needed = (SAMPLES - (stop * BATCH) as u64) * sample_bytes;
        assert!(resumed.stats().bytes_read <= needed + WINDOW, "{stop}: {:?}", resumed.stats());
    }
}

#[test]
fn changing_the_ranks_twice_repeats_nothing_and_drops_only_the_tail() {
    let (site, global) = (Site::new(), 20);
    let (mut state, mut ids) = (None::<State>, Vec::new());
    for (world_size, steps) in [(4, 2), (2, 3), (5, usize::MAX)] {
        let mut states = Vec::new();
        for rank in 0..world_size {
            let builder = site.local().loader().batch_size(global / world_size);
            let mut loader = builder.rank(rank, world_size).build().unwrap();
            state.iter().for_each(|state| loader.load_state(state).unwrap());
            ids.extend(seen(loader.next_epoch().take(steps)).into_iter().flat_map(|batch| batch.0));
            states.push(loader.state().to_json());
        }
        assert!(states.iter().all(|state| *state == states[0]));
        state = Some(State::from_json(&states[0]).unwrap());
    }
    assert_eq!((ids.len(), ids.iter().collect::<HashSet<_>>().len()), (180, 180));

    let json = state.unwrap().to_json().replace("\"world_size\":2", "\"world_size\":0");
    let mut loader = site.local().loader().batch_size(global).build().unwrap();
    let error = loader.load_state(&State::from_json(&json).unwrap()).unwrap_err();
    assert!(error.to_string().contains("splits is damaged"), "{error}");
}

#[test]
fn an_evaluation_can_stream_each_sample_once() {
    let site = Site::new();
    let of_rank =
        |rank| first_epoch(site.local().loader().task(Task::Eval).tail(Tail::Keep).rank(rank, 7));
    let mut ids: Vec<_> = (0..7).flat_map(of_rank).flat_map(|batch| batch.0).collect();
    ids.sort_unstable();
    assert!(ids.into_iter().eq(0..SAMPLES));
}

#[test]
fn a_change_of_level_keeps_the_order_and_fetches_no_byte_twice() {
    let site = Site::new();
    let server = serve(site.root());
    let at = |level| first_epoch(site.local().loader().level(level));
    let mut loader = Location::http(server.port).loader().level(1.into()).build().unwrap();
    let mut epoch = loader.epoch(0);
    assert_eq!(seen(epoch.by_ref().take(1)), at(1.into())[..1]);
    loader.set_level(Level::Full).unwrap();
    assert_eq!(seen(epoch.by_ref().take(20)), at(Level::Full)[1..21]);
    loader.set_level(2.into()).unwrap();
    assert_eq!(seen(epoch), at(2.into())[21..]);
    assert!(loader.stats().bytes_read <= site.level_bytes(Level::Full));
}

#[test]
fn it_reads_no_further_ahead_than_three_windows() {
    let site = Site::new();
    let mut loader = site.local().loader().batch_size(2).prefetch(1).build().unwrap();
    let (mut epoch, sample_bytes) = (loader.epoch(0), site.level_bytes(Level::Full) / SAMPLES);
    while epoch.next().is_some() {
        let stats = loader.stats();
        assert!(stats.bytes_read <= stats.images * sample_bytes + 3 * WINDOW, "{stats:?}");
    }
}
