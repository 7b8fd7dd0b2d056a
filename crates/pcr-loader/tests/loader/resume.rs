//! Saved states.

use pcr_loader::{Builder, Loader, Order, State, Tail, Task};

use crate::fixture::{Seen, builder, dataset, first_epoch, steps};

fn resumed(builder: Builder, from: &Loader) -> Loader {
    let mut loader = builder.build().unwrap();
    loader.load_state(&State::from_json(&from.state().to_json()).unwrap()).unwrap();
    loader
}

/// The next `count` batches, through as many epochs as that takes.
fn run(loader: &mut Loader, count: usize) -> Vec<Vec<Seen>> {
    steps(std::iter::repeat_with(|| loader.next_epoch()).flatten().take(count))
}

#[test]
fn stopping_at_any_two_steps_gives_the_unbroken_run() {
    let data = dataset(14);
    let unbroken = run(&mut builder(&data).build().unwrap(), 8);
    for first in 0..5 {
        for second in 0..4 {
            let (mut loader, mut all) = (builder(&data).build().unwrap(), vec![]);
            for count in [first, second, 8 - first - second] {
                all.extend(run(&mut loader, count));
                loader = resumed(builder(&data), &loader);
            }
            assert_eq!(all, unbroken, "{first}, {second}");
        }
    }
}

#[test]
fn setting_the_restored_epoch_keeps_the_position() {
    let data = dataset(14);
    let mut loader = builder(&data).build().unwrap();
    let (third, fourth) = (steps(loader.epoch(3)), steps(loader.epoch(4)));
    for delivered in 0..=3 {
        assert_eq!(loader.epoch(3).take(delivered).count(), delivered);
        assert_eq!((loader.state().epoch(), loader.state().step()), (3, delivered as u64));
        let mut again = resumed(builder(&data), &loader);
        assert_eq!(again.upcoming_epoch(), if delivered == 3 { 4 } else { 3 });
        assert_eq!(steps(again.epoch(3)), third[delivered..]);
        assert_eq!(steps(again.epoch(3)), third);
        assert_eq!(steps(resumed(builder(&data), &loader).epoch(4)), fourth);
    }
}

#[test]
fn another_world_size_gets_the_same_global_batches() {
    let data = dataset(40);
    let whole = first_epoch(builder(&data).batch_size(12));
    let mut saved = builder(&data).batch_size(6).rank(1, 2).build().unwrap();
    run(&mut saved, 1);
    let ranks = [0, 1, 2].map(|rank| run(&mut resumed(builder(&data).rank(rank, 3), &saved), 2));
    for step in 0..2 {
        assert_eq!(ranks.each_ref().map(|steps| &steps[step][..]).concat(), whole[1 + step]);
    }
}

#[test]
fn a_rank_with_a_step_fewer_still_finishes_its_epoch() {
    let data = dataset(9);
    let short = || builder(&data).task(Task::Eval).rank(1, 2);
    let mut loader = short().build().unwrap();
    assert_eq!(loader.epoch(0).count(), 1);
    assert_eq!(resumed(short(), &loader).next_epoch().number(), 1);
}

#[test]
fn changes_of_level_and_size_are_restored() {
    let data = dataset(12);
    let mut loader = builder(&data).build().unwrap();
    assert_eq!(resumed(builder(&data).level(3.into()), &loader).level(), 3);
    let mut epoch = loader.epoch(0);
    epoch.next();
    loader.set_level(2.into()).unwrap();
    loader.set_sizes(&[20]).unwrap();
    let mut again = resumed(builder(&data), &resumed(builder(&data), &loader));
    assert_eq!(steps(again.next_epoch()), steps(epoch));
}

#[test]
fn a_foreign_state_is_refused_with_the_difference() {
    let (data, other) = (dataset(12), dataset(13));
    let state = builder(&data).build().unwrap().state();
    for (builder, difference) in [
        (builder(&other), "dataset was"),
        (builder(&data).seed(9), "seed was 0 and is now 9"),
        (builder(&data).order(Order::Sequential), "order was global and is now sequential"),
        (builder(&data).tail(Tail::Pad), "tail was drop"),
        (builder(&data).rank(0, 2), "global batch size was 4 and is now 8"),
        (builder(&data).subset(0..8), "subset was none"),
        (builder(&data).weights([1.0; 12]), "weights was none"),
    ] {
        let error = builder.build().unwrap().load_state(&state).unwrap_err().to_string();
        assert!(error.contains(difference), "{error}");
    }
    let load = |json: &str| builder(&data).build()?.load_state(&State::from_json(json)?);
    for (json, cause) in [
        (r#"{"version": 2}"#.into(), "version 2"),
        ("[]".into(), "not a loader state"),
        (state.to_json().replace(r#""step":0"#, r#""step":4"#), "step 4"),
    ] {
        let error = load(&json).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn the_first_version_of_the_state_stays_readable() {
    let data = dataset(12);
    let mut loader = builder(&data).seed(u64::MAX).build().unwrap();
    let json = r#"{"version": 1, "epoch": 2, "step": 1, "generator": 1, "dataset": "ID",
        "seed": 18446744073709551615, "order": "global", "tail": "drop", "global_batch_size": 4,
        "epoch_size": 12, "subset": null, "weights": null, "level": 3, "sizes": [20]}"#;
    let json = json.replace("ID", &loader.dataset().manifest().id().to_string());
    loader.load_state(&State::from_json(&json).unwrap()).unwrap();
    let batch = loader.next_epoch().next().unwrap().unwrap();
    assert_eq!(
        (batch.epoch(), batch.step(), batch.level(), batch.images().shape()[1]),
        (2, 1, 3, 20)
    );
}

#[test]
fn a_job_saved_before_an_append_goes_on_with_the_samples_that_it_began_with() {
    // The first two records of both are the same.
    let (before, after) = (dataset(32), dataset(56));
    let variants: [fn(Builder, u64) -> Builder; 5] = [
        |builder, _| builder,
        |builder, _| builder.order(Order::Streaming).window(100_000),
        |builder, _| builder.order(Order::Locality).cache_size(1 << 30).rank(1, 2),
        |builder, samples| builder.subset((0..samples).filter(|id| id % 4 > 0)),
        |builder, samples| builder.weights((0..samples).map(|id| (id % 3) as f64)),
    ];
    for variant in variants {
        let mut old = variant(builder(&before), 32).build().unwrap();
        let mut new = variant(builder(&after), 56).build().unwrap();
        let (fresh, whole) = (new.state(), steps(new.epoch(0)));
        let mut epoch = old.epoch(1);
        epoch.nth(1);
        new.load_state(&old.state()).unwrap();
        assert_eq!((new.len(), steps(new.next_epoch())), (old.len(), steps(epoch)));
        assert_eq!(steps(new.next_epoch()), steps(old.next_epoch()));
        assert_eq!(new.state(), old.state());

        assert!(old.load_state(&fresh).unwrap_err().to_string().contains("dataset was"));
        new.load_state(&fresh).unwrap();
        assert_eq!(steps(new.next_epoch()), whole);
    }
}
