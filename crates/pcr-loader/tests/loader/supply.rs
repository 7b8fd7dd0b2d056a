//! Choosing by supply, through the real pipeline. `policy/supply_tests.rs` has the decisions.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use pcr_loader::{BySupply, Dataset, Error, Order, Policy, Task};

use crate::fixture::{builder, dataset, first_epoch, steps};
use crate::policies::{levels, places, through_json};

#[test]
fn a_starved_trainer_gets_the_floor_and_the_run_can_be_replayed() {
    let data = dataset(40);
    for order in [Order::Global, Order::Streaming] {
        let builder = builder(&data).order(order).window(100_000).prefetch(1);
        let auto = builder.clone().policy(BySupply::default().floor(3.into()).interval(2));
        let mut loader = auto.bandwidth(4_000_000.try_into().unwrap()).build().unwrap();
        let mut epochs = Vec::new();
        while loader.level() > 3 {
            epochs.push(steps(loader.next_epoch()));
            assert!(epochs.len() < 100);
        }
        assert_eq!(epochs[0][0][0].level, 10);
        assert!(loader.choices()[1].reason.starts_with("the trainer waited"));
        let mut replay = builder.policy(Policy::replay(loader.choices())).build().unwrap();
        assert!(epochs.iter().all(|epoch| *epoch == steps(replay.next_epoch())));
    }
}

#[test]
fn ranks_take_what_they_agree_on_within_the_floor() {
    let data = dataset(40);
    let builder = builder(&data).policy(BySupply::default().interval(2));
    let error = builder.clone().rank(0, 2).build().unwrap_err().to_string();
    assert!(error.contains("agree"), "{error}");

    let reviews = Arc::new(Mutex::new(Vec::new()));
    let mut ranks = [0, 1].map(|rank| {
        let reviews = reviews.clone();
        let agreed = builder.clone().rank(rank, 2).agreement(move |vote| {
            reviews.lock().unwrap().push(vote.step);
            Ok([10, 1, 7][vote.step as usize / 2])
        });
        agreed.build().unwrap()
    });
    assert_eq!(ranks.each_mut().map(levels), [[10, 10, 5, 5, 7]; 2]);
    assert_eq!(*reviews.lock().unwrap(), [0, 2, 4, 0, 2, 4]);
    assert_eq!(ranks[0].state(), ranks[1].state());

    let mut resumed = builder.batch_size(8).build().unwrap();
    resumed.load_state(&through_json(&ranks[0])).unwrap();
    assert_eq!((resumed.level(), places(&resumed)), (7, vec![(0, 0, 10), (0, 2, 5), (0, 4, 7)]));
}

#[test]
fn every_rank_votes_once_at_the_same_steps() {
    let data = dataset(33);
    let record = Dataset::open(&data).unwrap().manifest().records()[1].name().to_owned();
    let (file, away) = (data.path().join(record), data.path().join("away"));
    for rank in 0..2 {
        let steps = Arc::new(Mutex::new(Vec::new()));
        let (votes, auto) = (steps.clone(), builder(&data).policy(BySupply::default().interval(2)));
        let agreed = auto.task(Task::Eval).rank(rank, 2).agreement(move |vote| {
            votes.lock().unwrap().push(vote.step);
            Ok(10)
        });
        let mut loader = agreed.build().unwrap();
        std::fs::rename(&file, &away).unwrap();
        assert!(loader.next_epoch().nth(2).unwrap().is_err());
        std::fs::rename(&away, &file).unwrap();
        assert_eq!(loader.next_epoch().flatten().count(), 3 - rank);
        assert_eq!(*steps.lock().unwrap(), [0, 2]);
    }
}

#[test]
fn a_failed_agreement_ends_the_epoch_before_its_step() {
    let data = dataset(40);
    let auto = builder(&data).policy(BySupply::default());
    let agreed =
        auto.agreement(|vote| if vote.step == 4 { Err("no answer".into()) } else { Ok(10) });
    let mut loader = agreed.build().unwrap();
    assert!(matches!(loader.epoch(0).last(), Some(Err(Error::Agreement(_)))));
    assert_eq!((loader.state().step(), loader.upcoming_epoch()), (4, 0));
}

#[test]
fn reading_across_epochs_changes_no_batch_and_reads_one_window_more() {
    let data = dataset(40);
    for window in [100_000, 1 << 30] {
        let plain = builder(&data).order(Order::Streaming).window(window).level(4.into());
        let [mut plain, mut eager] =
            [false, true].map(|on| plain.clone().read_across_epochs(on).build().unwrap());
        let epoch_bytes = plain.dataset().manifest().level_bytes(4);
        for epoch in 0..3 {
            assert_eq!(steps(eager.epoch(epoch)), steps(plain.epoch(epoch)));
        }
        assert_eq!(plain.stats().bytes_read, 3 * epoch_bytes);
        let start = Instant::now();
        while eager.stats().bytes_read <= 3 * epoch_bytes {
            assert!(start.elapsed().as_secs() < 120, "nothing was read ahead");
            std::thread::yield_now();
        }
        assert!(eager.stats().bytes_read <= 4 * epoch_bytes);

        // Neither another level nor another epoch gets what was read ahead by mistake.
        plain.set_level(9.into()).and(eager.set_level(9.into())).unwrap();
        for epoch in [3, 7, 7] {
            assert_eq!(steps(eager.epoch(epoch)), steps(plain.epoch(epoch)));
        }
    }
    assert_eq!(first_epoch(builder(&data).read_across_epochs(true)), first_epoch(builder(&data)));
}
