//! Geometry against torchvision's recorded results, and the rules of recipes. The Python tests
//! compare pixels and distributions with torchvision and timm themselves.

use super::*;
use crate::draw::Draw;
use crate::op::{Op, Padding};
use crate::policies::{AutoAugment, RandAugment, TrivialAugmentWide, timm};
use crate::random::Uniform;

/// Written by `torchvision_geometry.py`, beside it.
const RECORDED: &str = include_str!("../../tests/data/torchvision_geometry.txt");

fn cases(kind: &str) -> Vec<Vec<f64>> {
    let lines = RECORDED.lines().filter_map(|line| line.strip_prefix(kind));
    lines.map(|line| line.split_whitespace().map(|n| n.parse().unwrap()).collect()).collect()
}

fn pair(numbers: &[f64]) -> (u32, u32) {
    (numbers[0] as u32, numbers[1] as u32)
}

fn drawn(compose: &Compose, size: (u32, u32), key: u64) -> Draw {
    let mut draw = Draw::default();
    compose.build().unwrap().draw(size, key, &mut draw).unwrap();
    draw
}

/// Replays recorded numbers, each with the bounds that torchvision drew it from.
struct Replay<'a>(std::slice::Chunks<'a, f64>);

impl Uniform for Replay<'_> {
    fn between(&mut self, low: f64, high: f64) -> f64 {
        let drawn = self.0.next().unwrap();
        assert!((drawn[0] - low).abs() < 1e-4 && (drawn[1] - high).abs() < 1e-4, "{drawn:?}");
        drawn[2]
    }

    fn up_to(&mut self, max: u32) -> u32 {
        self.between(0.0, max.into()) as u32
    }
}

#[test]
fn random_crops_equal_torchvisions_given_its_random_numbers() {
    let cases = cases("random");
    assert!(cases.len() >= 50);
    for case in cases {
        let mut replay = Replay(case[6..].chunks(3));
        let region = RandomResizedCrop::new((1, 1)).region(pair(&case), &mut replay);
        assert_eq!((region, replay.0.next()), ([pair(&case[2..]), pair(&case[4..])], None));
    }
}

#[test]
fn center_crops_equal_torchvisions() {
    let cases = cases("center");
    assert!(cases.len() >= 50);
    for case in cases {
        let (resize, side) = pair(&case[2..]);
        let compose = Compose::new().then(Resize::short_side(resize, None));
        let draw = drawn(&compose.then(CenterCrop::new((side, side))), pair(&case), 0);
        let &[Op::Resize { size: resized, .. }, Op::Crop { origin, size, .. }] = draw.ops() else {
            panic!("{draw:?}")
        };
        let expected = (pair(&case[4..]), (case[6] as i32, case[7] as i32), pair(&case[8..]));
        assert_eq!((resized, origin, size), expected, "{case:?}");
    }
}

#[test]
fn more_steps_leave_the_crop_and_the_flip_as_they_were() {
    let flip = Step::from(Op::FlipHorizontal).with_probability(0.5);
    let plain = Compose::new().then(RandomResizedCrop::new((32, 32))).then(flip);
    let augmented = plain.clone().then(TrivialAugmentWide::new()).then(RandomErasing::new());
    for key in 0..100 {
        let [plain, augmented] = [&plain, &augmented].map(|steps| drawn(steps, (90, 70), key));
        assert!(augmented.ops().starts_with(plain.ops()));
    }
}

#[test]
fn a_new_size_scales_only_the_lengths_from_the_first_resize_on() {
    let faces = |resize, crop| {
        let compose = Compose::new().then(CenterCrop::new((178, 178)));
        compose
            .then(Resize::short_side(resize, None))
            .then(RandomCrop::new((crop, crop)).padding([crop / 8, 0, 0, crop / 16]))
    };
    assert_eq!(faces(72, 64).zoomed(64, 128), faces(144, 128));

    let cifar = Compose::new().then(RandomCrop::new((32, 32)).padding([4; 4]));
    let enlarged = cifar.clone().then(Resize::exact((48, 48))).then(RandomErasing::new());
    assert_eq!(cifar.then(RandomErasing::new()).zoomed(32, 48), enlarged);
}

#[test]
fn tells_whether_every_draw_has_one_size() {
    let crop = |side| Step::from(RandomResizedCrop::new((side, side)));
    let size = |step: Step, input| Compose::new().then(step).output_size(input);
    assert_eq!(size(Step::choice([crop(8), crop(8)]), None), Some((8, 8)));
    assert_eq!(size(Step::choice([crop(8), crop(9)]), None), None);
    assert_eq!(size(crop(8).with_probability(0.5), Some((9, 9))), None);
    assert_eq!(size(Step::random_order([Op::Invert.into(), crop(8)]), None), Some((8, 8)));
    assert_eq!(size(Step::random_order([Pad::new([1; 4]).into(), crop(8)]), None), None);
    assert_eq!(size(Resize::short_side(4, None).into(), None), None);
    assert_eq!(size(Resize::short_side(4, None).into(), Some((6, 9))), Some((4, 6)));
}

#[test]
fn refuses_parameters_and_orders_that_make_no_sense() {
    let (erasing, invert) = (Step::from(RandomErasing::new()), Step::from(Op::Invert));
    for step in [
        RandomResizedCrop::new((0, 5)).into(),
        RandomResizedCrop::new((5, 5)).random_interpolation([]).into(),
        RandomCrop::new((5, 5)).padding([u32::MAX; 4]).into(),
        RandomRotation::new(f64::NAN..=1.0).into(),
        RandomAffine::new(0.0..=0.0).scale(0.0..=1.0).into(),
        ColorJitter::new().hue(-0.6..=0.6).into(),
        ColorJitter::new().contrast(1.4..=0.6).into(),
        GaussianBlur::new((4, 5)).into(),
        RandAugment::new(2, 31).into(),
        TrivialAugmentWide::new().magnitude_bins(0).into(),
        AutoAugment::custom(&[vec![("Rotate", 1.0, 10)]]).unwrap().into(),
        timm::rand_augment("rand-n16-tweights", &timm::Options::new()).unwrap(),
        invert.clone().with_probability(1.5),
        Step::choice(Vec::<Step>::new()),
        Step::weighted_choice([(invert.clone(), 0.0)], 1),
        Step::sequence([erasing.clone(), invert.clone()]),
        Step::random_order([invert, erasing]),
    ] {
        assert!(Compose::new().then(step.clone()).build().is_err(), "{step:?}");
    }
    for config in ["v0", "rand-m", "rand-m9.5", "rand-x3", "rand-tother"] {
        assert!(timm::rand_augment(config, &timm::Options::new()).is_err(), "{config}");
    }
}

#[test]
fn a_crop_that_does_not_fit_fails_unless_it_may_pad() {
    let crop = RandomCrop::new((10, 10)).padding_mode(Padding::Edge);
    let recipe = Compose::new().then(crop.clone()).build().unwrap();
    let error = recipe.draw((20, 9), 0, &mut Draw::default()).unwrap_err();
    assert!(error.to_string().contains("pad_if_needed"), "{error}");
    assert_eq!(drawn(&Compose::new().then(crop.pad_if_needed(true)), (20, 9), 0).size(), (10, 10));
}
