//! Batches of one aspect ratio.

use pcr_jpeg::Ladder;
use pcr_loader::{Builder, ByGradient, Level, Order, Tail, Transform};
use tempfile::TempDir;

use crate::fixture::{builder, first_epoch, ids, key, pack, picture, steps};

const SHAPES: [(u32, u32); 3] = [(16, 16), (24, 12), (12, 24)];

/// Of every five samples, one is square, two are wide, and two are stored wide and turned upright.
fn dataset(samples: u32) -> TempDir {
    let source = |id: u32| {
        let size = if id.is_multiple_of(5) { (44, 40) } else { (64, 32 + id % 3) };
        (key(id.into()), picture(id, size, (id % 5 > 2).then_some(6)))
    };
    pack(&(0..samples).map(source).collect::<Vec<_>>(), &Ladder::libjpeg())
}

fn bucketed(data: &TempDir) -> Builder {
    let bucket = |(width, height)| Transform::random_resized_crop(width).height(height);
    builder(data).transforms([Transform::buckets(SHAPES.map(bucket))]).window(30_000)
}

/// The width and height of each batch, and its ids.
fn shapes_and_ids(builder: Builder) -> Vec<((u32, u32), Vec<u64>)> {
    let mut loader = builder.build().unwrap();
    let describe = |batch: pcr_loader::Batch| {
        let [_, height, width, _] = batch.images().shape();
        ((width as u32, height as u32), batch.ids().to_vec())
    };
    let all: Vec<_> = loader.epoch(1).map(|batch| describe(batch.unwrap())).collect();
    assert_eq!(all.len() as u64, loader.len());
    all
}

#[test]
fn all_ranks_have_the_shape_that_is_nearest_to_each_upright_sample() {
    let data = dataset(53);
    for order in [Order::Global, Order::Streaming, Order::Sequential] {
        let rank = |rank| shapes_and_ids(bucketed(&data).order(order).batch_size(2).rank(rank, 2));
        let (first, second) = (rank(0), rank(1));
        // The buckets have 11, 22 and 20 samples.
        assert_eq!((first.len(), second.len()), (2 + 5 + 5, 2 + 5 + 5));
        let mut all = Vec::new();
        for ((shape, ids), (other_shape, other_ids)) in first.into_iter().zip(second) {
            let ids = [ids, other_ids].concat();
            assert_eq!(shape, other_shape);
            assert!(ids.iter().all(|id| SHAPES[(id % 5).div_ceil(2) as usize] == shape));
            all.extend(ids);
        }
        all.sort_unstable();
        assert!(all.is_sorted_by(|a, b| a < b));
    }
    let stored = shapes_and_ids(bucketed(&data).apply_orientation(false));
    assert!(stored.iter().all(|(shape, _)| *shape != SHAPES[2]));
}

#[test]
fn a_resume_is_exact_and_a_state_with_other_buckets_is_refused() {
    let data = dataset(40);
    for order in [Order::Global, Order::Streaming] {
        let options = || bucketed(&data).order(order).weights((0..40).map(|id| f64::from(id % 4)));
        let whole = first_epoch(options());
        for stop in [1, 4, whole.len() - 1] {
            let (mut loader, mut again) = (options().build().unwrap(), options().build().unwrap());
            assert_eq!(steps(loader.epoch(0).take(stop)), whole[..stop]);
            again.load_state(&loader.state()).unwrap();
            assert_eq!(steps(again.next_epoch()), whole[stop..]);
        }
    }
    let state = bucketed(&data).build().unwrap().state();
    for other in [builder(&data), bucketed(&data).apply_orientation(false)] {
        let error = other.build().unwrap().load_state(&state).unwrap_err().to_string();
        assert!(error.contains("buckets was"), "{error}");
    }
}

#[test]
fn a_job_saved_before_an_append_keeps_its_buckets() {
    let (before, after) = (dataset(32), dataset(45));
    let (mut old, mut new) =
        (bucketed(&before).build().unwrap(), bucketed(&after).build().unwrap());
    new.load_state(&old.state()).unwrap();
    assert_eq!(steps(new.next_epoch()), steps(old.next_epoch()));
}

#[test]
fn a_probe_has_batches_of_one_bucket() {
    let data = dataset(30);
    let mut loader = bucketed(&data).build().unwrap();
    let mut probe = loader.probe(&ByGradient::default().warm_up(0).samples(8)).unwrap().unwrap();
    let batches = steps(probe.batches(Level::Full).unwrap());
    assert!((4..=8).contains(&ids(&batches).len()));
    let bucket = |id: u64| (id % 5).div_ceil(2);
    assert!(batches.iter().all(|batch| batch.iter().all(|s| bucket(s.id) == bucket(batch[0].id))));
}

#[test]
fn what_buckets_cannot_do_is_refused_by_name() {
    let data = dataset(10);
    for (builder, named) in [
        (bucketed(&data).order(Order::Locality), "the locality order cannot be used with buckets"),
        (bucketed(&data).batch_size(5), "do not fill a global batch of 5 in any bucket"),
        (bucketed(&data).batch_size(1).rank(0, 3).tail(Tail::Keep), "unequal numbers of steps"),
    ] {
        let error = builder.build().unwrap_err().to_string();
        assert!(error.contains(named), "{error}");
    }
}
