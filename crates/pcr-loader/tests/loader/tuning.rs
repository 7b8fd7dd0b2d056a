//! The gradient tuner's decisions, and what its probe reads.

use pcr_format::Section;
use pcr_loader::{ByGradient, ByLoss, BySupply, Level, Loader, Policy, cosine};

use crate::fixture::{builder, dataset, ids, steps};
use crate::policies::{levels, places, through_json};

/// Tunes as if level `n` had the cosine `n / scale`. Returns whether a probe was due.
fn tune(loader: &mut Loader, options: &ByGradient, scale: f64) -> bool {
    let Some(mut probe) = loader.probe(options).unwrap() else { return false };
    while let Some(Level::Number(level)) = probe.next_level() {
        probe.report(f64::from(level) / scale);
    }
    loader.adopt(probe).is_ok()
}

#[test]
fn it_probes_after_the_warm_up_and_then_periodically_even_when_resumed() {
    let data = dataset(8);
    let options = ByGradient::default().warm_up(2).every(3).threshold(0.5);
    let (mut state, mut seen) = (None, Vec::new());
    for scale in [0.0, 0.0, 6.0, 0.0, 0.0, f64::NAN, 0.0, 0.0, 1.0] {
        let mut loader = builder(&data).level(Level::Standard).build().unwrap();
        state.inspect(|state| loader.load_state(state).unwrap());
        assert_eq!(tune(&mut loader, &options, scale), scale != 0.0);
        assert!(!tune(&mut loader, &options, scale));
        seen.push(levels(&mut loader)[0]);
        state = Some(through_json(&loader));
    }
    assert_eq!(seen, [5, 5, 3, 3, 3, 10, 10, 10, 1]);
}

#[test]
fn it_sets_the_floor_of_supply_and_yields_to_a_replay() {
    let data = dataset(8);
    let options = ByGradient::default().warm_up(0).every(1).threshold(0.5);
    let mut loader =
        builder(&data).policy(BySupply::default()).agreement(|_| Ok(1)).build().unwrap();
    for (scale, floor) in [(4.0, 2), (14.0, 7)] {
        assert!(tune(&mut loader, &options, scale));
        assert_eq!(levels(&mut loader), [floor; 2]);
    }
    assert_eq!(places(&loader), [(0, 0, 10), (0, 0, 10), (0, 0, 2), (1, 0, 7)]);
    assert!(loader.choices()[1].reason.ends_with("level 1 has 0.250; level 2 has 0.500"));

    let mut replay = builder(&data).policy(Policy::replay(loader.choices())).build().unwrap();
    assert!(!tune(&mut replay, &options, 1.0));
    assert_eq!([(); 2].map(|()| levels(&mut replay)[0]), [2, 7]);
    replay.set_policy(ByLoss::default()).unwrap();
    assert!(replay.probe(&options).unwrap_err().to_string().contains("another policy"));
}

#[test]
fn the_probe_is_fixed_and_its_bytes_are_fetched_once() {
    let data = dataset(40);
    let slow = builder(&data).subset(4..40).bandwidth(u64::MAX.try_into().unwrap());
    let (mut loader, options) =
        (slow.build().unwrap(), ByGradient::default().warm_up(0).samples(10));
    let before = loader.state();
    let mut probe = loader.probe(&options).unwrap().unwrap();
    let [full, low] = [Level::Full, 2.into()].map(|level| steps(probe.batches(level).unwrap()));
    assert!(
        full.concat()
            .iter()
            .zip(low.concat())
            .all(|(a, b)| (a.id, a.crop, 2) == (b.id, b.crop, b.level))
    );
    assert!(ids(&full).len() == 12 && ids(&full).is_sorted_by(|a, b| 4 <= *a && a < b));
    assert!(loader.adopt(probe).is_err() && loader.state() == before);

    let (bytes_read, dataset) = (loader.stats().bytes_read, loader.dataset().clone());
    let piece = |id, level| dataset.sample(id).unwrap().range(Section::Level(level)).count() as u64;
    let images: u64 =
        ids(&full).into_iter().flat_map(|id| (1..=10).map(move |level| piece(id, level))).sum();
    assert_eq!(bytes_read, images + dataset.manifest().level_bytes(0));

    levels(&mut loader);
    let bytes_read = loader.stats().bytes_read;
    assert_eq!(steps(loader.probe(&options).unwrap().unwrap().batches(Level::Full).unwrap()), full);
    assert_eq!(loader.stats().bytes_read, bytes_read);
}

#[test]
fn ranks_share_the_probe_of_one_process() {
    let data = dataset(40);
    let options = ByGradient::default().warm_up(0).samples(16).split(true);
    let probe = |batch_size, rank, ranks| {
        let mut loader = builder(&data).batch_size(batch_size).rank(rank, ranks).build().unwrap();
        steps(loader.probe(&options).unwrap().unwrap().batches(Level::Full).unwrap())
    };
    let joined = probe(4, 0, 2).into_iter().zip(probe(4, 1, 2)).map(|(a, b)| [a, b].concat());
    assert_eq!(joined.collect::<Vec<_>>(), probe(8, 0, 1));
}

#[test]
fn cosines_are_those_of_the_angle() {
    assert!((cosine(&[3.0, 0.0], &[1.0, 3f32.sqrt()]) - 0.5).abs() < 1e-7);
    assert!(cosine(&[0.0], &[1.0]).is_nan());
}
