//! Transforms with further steps: the same batches for any threads and ranks, and on resuming.

use pcr_loader::augment::Op;
use pcr_loader::augment::policies::{TrivialAugmentWide, timm};
use pcr_loader::augment::steps::{ColorJitter, RandomCrop, RandomErasing, Resize, Step};
use pcr_loader::{Builder, Error, Task, Transform};

use crate::fixture::{Seen, builder, dataset, first_epoch, steps};

pub fn recipe() -> Transform {
    let rand_augment = timm::rand_augment("rand-m9-mstd0.5-inc1", &timm::Options::new()).unwrap();
    Transform::random_resized_crop(24)
        .then(TrivialAugmentWide::new())
        .then(rand_augment)
        .then(RandomErasing::new())
}

fn by_id(steps: Vec<Vec<Seen>>) -> Vec<Seen> {
    let mut samples: Vec<_> = steps.into_iter().flatten().collect();
    samples.sort_by_key(|sample| sample.id);
    samples
}

#[test]
fn threads_and_ranks_do_not_change_a_sample() {
    let data = dataset(24);
    let base = builder(&data).transforms([recipe()]);
    let alone = first_epoch(base.clone().batch_size(8).threads(1));
    let share = |rank| first_epoch(base.clone().batch_size(4).threads(3).rank(rank, 2));
    assert!(by_id(alone) == by_id([share(0), share(1)].into_iter().flatten().collect()));
}

#[test]
fn steps_change_the_pixels_and_leave_the_crops() {
    let data = dataset(24);
    let load = |transform| by_id(first_epoch(builder(&data).batch_size(8).transforms([transform])));
    let plain = Transform::random_resized_crop(24);
    for (plain, inverted) in load(plain.clone()).iter().zip(load(plain.then(Op::Invert))) {
        assert_eq!(plain.crop, inverted.crop);
        assert!(plain.pixels.iter().map(|value| 255 - value).eq(inverted.pixels));
    }
}

#[test]
fn the_decoder_crops_and_flips_as_the_augmenter_does() {
    let data = dataset(24);
    let flip = || Step::from(Op::FlipHorizontal).with_probability(0.5);
    let load = |nothing: Step| {
        let crops = [28, 20].map(|side| Step::from(RandomCrop::new((side, side))));
        let [first, second] = crops;
        let steps = [Resize::short_side(32, None).into(), nothing, flip(), first, flip(), second];
        first_epoch(builder(&data).batch_size(8).transforms([Transform::from_steps(20, steps)]))
    };
    // Posterising to eight bits changes no pixel, but the decoder takes nothing after it.
    let (folded, apart) = (load(ColorJitter::new().into()), load(Op::Posterize(8).into()));
    for (folded, apart) in by_id(folded).iter().zip(by_id(apart)) {
        assert_eq!(folded.crop.flipped, apart.crop.flipped);
        assert!(folded.pixels.iter().zip(apart.pixels).all(|(&a, b)| a.abs_diff(b) <= 1));
    }
}

#[test]
fn evaluation_draws_again_in_each_epoch() {
    let data = dataset(8);
    let jitter = Transform::center_crop(24).then(ColorJitter::new().brightness(0.2..=1.0));
    let mut loader = builder(&data).task(Task::Eval).transforms([jitter]).build().unwrap();
    let [first, second] = [(); 2].map(|()| by_id(steps(loader.next_epoch())));
    assert!(first.iter().zip(&second).all(|(a, b)| a.id == b.id && a.crop == b.crop));
    assert!(first.iter().zip(&second).filter(|(a, b)| a.pixels != b.pixels).count() >= 7);
}

#[test]
fn resumes_exactly_at_a_changed_size() {
    let data = dataset(24);
    let build = || builder(&data).batch_size(4).transforms([recipe()]).build().unwrap();
    let mut loader = build();
    loader.set_sizes(&[16]).unwrap();
    let mut epoch = loader.next_epoch();
    assert_eq!(epoch.nth(1).unwrap().unwrap().images().shape(), [4, 16, 16, 3]);
    let mut resumed = build();
    resumed.load_state(&loader.state()).unwrap();
    assert!(steps(resumed.next_epoch()) == steps(epoch));
}

#[test]
fn a_sample_that_the_steps_leave_at_another_size_is_named() {
    let data = dataset(8);
    let with_steps =
        |builder: Builder| builder.transforms([Transform::from_steps(5, [Op::Invert])]);
    let mut loader = with_steps(builder(&data).batch_size(8)).build().unwrap();
    let error = loader.next_epoch().next().unwrap().unwrap_err();
    assert!(matches!(error, Error::Sample { key: Some(_), .. }), "{error}");
    assert!(error.to_string().contains("not 5×5"), "{error}");
    assert!(with_steps(builder(&data).decode(false)).build().is_err());
}
