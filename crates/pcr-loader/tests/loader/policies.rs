//! Schedules, mixtures, replays and the loss.

use std::collections::{BTreeMap, BTreeSet};

use pcr_format::Section;
use pcr_loader::{ByLoss, BySupply, Choice, Level, Loader, Per, Policy, State};

use crate::fixture::{builder, dataset, every_route, first_epoch, steps};

pub fn levels(loader: &mut Loader) -> Vec<u8> {
    loader.next_epoch().map(|batch| batch.unwrap().level()).collect()
}

pub fn through_json(loader: &Loader) -> State {
    State::from_json(&loader.state().to_json()).unwrap()
}

pub fn places(loader: &Loader) -> Vec<(u64, u64, u8)> {
    loader.choices().iter().map(|choice| (choice.epoch, choice.step, choice.level)).collect()
}

fn mixture(per: Per) -> Policy {
    Policy::mixture([(2.into(), 3.0), (Level::Full, 1.0), (7.into(), 0.0)], per)
}

#[test]
fn a_schedule_gives_each_epoch_its_level_and_is_saved() {
    let data = dataset(8);
    let schedule = Policy::schedule([(3, Level::Full), (0, 2.into()), (1, Level::Standard)]);
    let mut loader = builder(&data).policy(schedule).build().unwrap();
    assert_eq!((loader.level(), levels(&mut loader), loader.level()), (2, vec![2, 2], 5));
    let mut resumed = builder(&data).build().unwrap();
    resumed.load_state(&through_json(&loader)).unwrap();
    for loader in [&mut loader, &mut resumed] {
        assert_eq!([(); 4].map(|()| levels(loader)), [[5, 5], [5, 5], [10, 10], [10, 10]]);
        assert_eq!(places(loader), [(0, 0, 2), (1, 0, 5), (3, 0, 10)]);
    }
    loader.set_level(3.into()).unwrap();
    assert_eq!(steps(loader.epoch(0)), first_epoch(builder(&data).level(3.into())));
}

#[test]
fn after_an_epoch_is_left_the_next_batch_is_the_next_epochs() {
    let data = dataset(20);
    let schedule = Policy::schedule((0..3).map(|epoch| (epoch, Level::Number(epoch as u8 + 1))));
    let mut loader = builder(&data).policy(schedule).build().unwrap();
    for level in 1..=3 {
        assert_eq!(loader.level(), level);
        let mut epoch = loader.next_epoch();
        assert_eq!((epoch.next().unwrap().unwrap().level(), loader.level()), (level, level));
    }
}

#[test]
fn a_mixture_reads_each_sample_at_its_own_level_and_no_further() {
    let data = dataset(40);
    let pure = |level: u8| first_epoch(builder(&data).level(level.into())).concat();
    let (pure, mut drawn) = ([pure(2), pure(10)].concat(), BTreeSet::new());
    for builder in every_route(builder(&data).policy(mixture(Per::Sample)).threads(1)) {
        let mut loader = builder.build().unwrap();
        let samples = steps(loader.epoch(0)).concat();
        assert!(samples.iter().all(|sample| pure.contains(sample)));
        let (bytes_read, dataset) = (loader.stats().bytes_read, loader.dataset());
        let piece =
            |id, level| dataset.sample(id).unwrap().range(Section::Level(level)).count() as u64;
        let images: u64 =
            samples.iter().flat_map(|s| (1..=s.level).map(|level| piece(s.id, level))).sum();
        // The locality order fills its cache up to the highest level.
        if loader.order() != pcr_loader::Order::Locality {
            assert_eq!(bytes_read, images + dataset.manifest().level_bytes(0));
        }
        drawn.insert(
            samples.iter().map(|sample| (sample.id, sample.level)).collect::<BTreeMap<_, _>>(),
        );
    }
    assert_eq!(drawn.len(), 1);
}

#[test]
fn a_mixture_follows_its_weights_on_any_ranks() {
    let data = dataset(40);
    for per in [Per::Sample, Per::Record] {
        let builder = builder(&data).policy(mixture(per)).decode(false);
        let (mut alone, mut low) = (builder.clone().build().unwrap(), 0);
        let mut ranks =
            [0, 1].map(|rank| builder.clone().batch_size(2).rank(rank, 2).build().unwrap());
        let draws = |loader: &mut Loader| {
            let batches = loader.next_epoch().map(Result::unwrap);
            batches
                .flat_map(|b| b.ids().to_vec().into_iter().zip(b.levels().to_vec()))
                .collect::<BTreeMap<_, _>>()
        };
        for _ in 0..100 {
            let all = draws(&mut alone);
            assert_eq!(all, ranks.iter_mut().flat_map(draws).collect());
            assert!(
                per == Per::Sample || all.iter().all(|(id, level)| all[&(id / 16 * 16)] == *level)
            );
            assert!(all.values().all(|level| [2, 10].contains(level)));
            low += all.values().filter(|&&level| level == 2).count();
        }
        assert!((2750..3250).contains(&low), "{low}");
    }
}

#[test]
fn the_level_rises_when_the_loss_stalls_and_a_resumed_run_does_the_same() {
    let data = dataset(8);
    let builder = builder(&data).policy(ByLoss::default().start(8.into()));
    let losses =
        [3.0, 2.0, 1.99, 2.5, 2.4, 2.1, 2.2, 1.0 / 3.0, f64::NAN, 0.332, 9.0, 9.0, 9.0, 9.0];
    let (mut unbroken, mut state) = (builder.clone().build().unwrap(), None);
    let mut seen = Vec::new();
    for loss in losses {
        let mut resumed = builder.clone().build().unwrap();
        state.inspect(|state| resumed.load_state(state).unwrap());
        seen.push(levels(&mut unbroken)[0]);
        assert_eq!(levels(&mut resumed)[0], seen[seen.len() - 1]);
        unbroken.report_loss(loss).and(resumed.report_loss(loss)).unwrap();
        assert_eq!(resumed.state(), unbroken.state());
        state = Some(through_json(&resumed));
    }
    assert_eq!(seen, [8, 8, 8, 8, 9, 9, 9, 9, 9, 9, 10, 10, 10, 10]);
    assert_eq!(unbroken.choices()[1].reason, "the loss has not improved on 2.0000 in 2 reports");
}

#[test]
fn a_replay_repeats_changes_in_the_middle_of_an_epoch() {
    let data = dataset(24);
    let mut loader = builder(&data).level(3.into()).build().unwrap();
    let mut original = Vec::new();
    for batch in loader.epoch(0) {
        original.extend(steps([batch].into_iter()));
        match original.len() {
            1 => loader.set_level(4.into()).unwrap(),
            2 => loader.set_policy(ByLoss::default().patience(1)).unwrap(),
            3 | 4 => loader.report_loss(1.0).unwrap(),
            5 => loader.set_level(Level::Full).unwrap(),
            _ => {}
        }
    }
    assert_eq!(original.iter().map(|step| step[0].level).collect::<Vec<_>>(), [3, 4, 2, 2, 3, 10]);
    assert_eq!(first_epoch(builder(&data).policy(Policy::replay(loader.choices()))), original);
}

#[test]
fn unusable_policies_are_refused_when_built_and_when_loaded() {
    let data = dataset(8);
    let policies = [
        (Policy::schedule([(1, Level::Full)]), "epoch 0"),
        (Policy::schedule([(0, 11.into())]), "no level 11"),
        (Policy::replay([]), "epoch 0"),
        (Policy::replay([Choice::new(0, 0, 0)]), "no level 0"),
        (Policy::mixture([], Per::Sample), "weights"),
        (Policy::mixture([(Level::Full, f64::NAN)], Per::Sample), "weights"),
        (Policy::mixture([(Level::Full, 2.0), (1.into(), -1.0)], Per::Sample), "weights"),
        (BySupply::default().interval(0).into(), "interval"),
        (ByLoss::default().patience(0).into(), "patience"),
        (ByLoss::default().min_improvement(f64::NAN).into(), "min improvement"),
    ];
    for (policy, cause) in policies {
        let error = builder(&data).policy(policy).build().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let mut loader = builder(&data).policy(mixture(Per::Sample)).build().unwrap();
    let json = loader.state().to_json();
    for (old, new) in [("4294967296", "5"), ("[10,", "[99,"), ("[2,3221225472]", "[2,9999999999]")]
    {
        assert!(loader.load_state(&State::from_json(&json.replace(old, new)).unwrap()).is_err());
    }
    assert_eq!(loader.state().to_json(), json);
}
