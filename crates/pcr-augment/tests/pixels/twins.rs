//! Random lists of operations on images of awkward sizes.

use pcr_augment::{Affine, Augmenter, Convention, Interpolation, Isa, Op, Padding};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::support::Image;

fn size() -> impl Strategy<Value = (u32, u32)> {
    let side = || prop_oneof![1..5u32, 1..150u32];
    (side(), side())
}

fn warp() -> impl Strategy<Value = Op> {
    // Zeros and ones are common, since they choose the kernel.
    let near = |usual: f64, reach: f64| prop_oneof![2 => Just(usual), 1 => -reach..reach];
    let map =
        [near(1., 2.), near(0., 2.), near(0., 40.), near(0., 2.), near(1., 2.), near(0., 40.)];
    (map, prop::option::of(size()), interpolation(), any::<Option<[u8; 3]>>()).prop_map(
        |(map, size, interpolation, fill)| Op::Warp { map: Affine(map), size, interpolation, fill },
    )
}

fn interpolation() -> impl Strategy<Value = Interpolation> {
    select(&[Interpolation::Nearest, Interpolation::Bilinear, Interpolation::Bicubic])
}

fn op() -> impl Strategy<Value = Op> {
    let blends: &[fn(f64) -> Op] = &[Op::Brightness, Op::Contrast, Op::Saturation, Op::Sharpness];
    let paddings =
        &[Padding::Constant([9, 99, 199]), Padding::Edge, Padding::Reflect, Padding::Symmetric];
    let (odd, sigma) = (|| (0..14u32).prop_map(|half| 2 * half + 1), || 0.05..5.0);
    prop_oneof![
        3 => select(&[Op::FlipHorizontal, Op::FlipVertical, Op::Grayscale, Op::Invert, Op::Equalize, Op::AutoContrast]),
        4 => (select(blends), 0.0..3.0).prop_map(|(blend, factor)| blend(factor)),
        2 => (-0.5..=0.5).prop_map(Op::Hue),
        1 => (0.0..256.0).prop_map(Op::Solarize),
        1 => (0..10u8).prop_map(Op::Posterize),
        2 => prop_oneof![0.0..3.0, 0.0..=64.0].prop_map(Op::PillowBlur),
        2 => ((odd(), odd()), (sigma(), sigma())).prop_map(|(kernel, sigma)| Op::GaussianBlur { kernel, sigma }),
        1 => ((-60..60, -60..60), size(), select(paddings)).prop_map(|(origin, size, padding)| Op::Crop { origin, size, padding }),
        1 => (size(), interpolation()).prop_map(|(size, interpolation)| Op::Resize { size, interpolation }),
        5 => warp(),
    ]
}

/// A list that starts with a convention, and has only what that convention defines.
fn ops() -> impl Strategy<Value = Vec<Op>> {
    let conventions = select(&[Convention::Pillow, Convention::TensorV1, Convention::TensorV2]);
    (conventions, prop::collection::vec(op(), 1..5)).prop_map(|(convention, mut ops)| {
        let is_bicubic =
            |op: &Op| matches!(op, Op::Warp { interpolation: Interpolation::Bicubic, .. });
        ops.retain(|op| convention == Convention::Pillow || !is_bicubic(op));
        ops.insert(0, Op::Follow(convention));
        ops
    })
}

proptest! {
    #![proptest_config(Config { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_instruction_set_gives_the_same_bytes(size in size(), seed: u64, ops in ops()) {
        let image = Image::noise(size, seed);
        let expected = image.after(&mut Augmenter::new(Isa::Portable), &ops);
        for isa in Isa::available() {
            // What another image left in the scratch memory must not matter.
            let mut augmenter = Augmenter::new(isa);
            Image::noise((70, 50), 0).after(&mut augmenter, &ops);
            prop_assert!(image.after(&mut augmenter, &ops) == expected, "{isa}");
        }
    }

    #[test]
    fn a_list_gives_what_its_operations_give_one_by_one(size in size(), seed: u64, ops in ops()) {
        let (image, mut augmenter) = (Image::noise(size, seed), Augmenter::default());
        let together = image.after(&mut augmenter, &ops);
        let apart = ops[1..].iter().fold(image, |image, &op| image.after(&mut augmenter, &[ops[0], op]));
        prop_assert!(together == apart);
    }

    #[test]
    fn a_warm_augmenter_allocates_nothing(size in size(), ops in ops()) {
        let (image, mut augmenter) = (Image::noise(size, 0), Augmenter::default());
        // Twice, since the image and its spare may have changed places.
        image.after(&mut augmenter, &ops);
        let mut out = image.after(&mut augmenter, &ops).planes;
        let allocations = allocation_counter::measure(|| {
            image.load_into(&mut augmenter);
            augmenter.apply(&ops).unwrap();
            let output = pcr_augment::Output::new(pcr_augment::Dtype::Uint8);
            augmenter.write(&output, &[], &mut out).unwrap();
        });
        prop_assert_eq!(allocations.count_total, 0);
    }
}

#[test]
fn hue_is_the_same_on_every_instruction_set_for_a_lattice_of_colours() {
    let channel = |shift: u32| (0..1u32 << 18).map(move |i| ((i >> shift & 63) * 255 / 63) as u8);
    let image =
        Image { size: (512, 512), planes: [0, 6, 12].into_iter().flat_map(channel).collect() };
    for convention in [Convention::Pillow, Convention::TensorV2] {
        let after =
            |isa| image.after(&mut Augmenter::new(isa), &[Op::Follow(convention), Op::Hue(-0.2)]);
        let plain = after(Isa::Portable);
        for isa in Isa::available() {
            assert!(after(isa) == plain, "{isa}");
        }
    }
}

#[test]
fn parameters_out_of_range_are_refused_by_name() {
    let warp =
        |map, size| Op::Warp { map, size, interpolation: Interpolation::Bicubic, fill: None };
    for (ops, name) in [
        (&[Op::Brightness(f64::NAN)][..], "brightness"),
        (&[Op::Hue(0.6)], "hue"),
        (&[Op::PillowBlur(65.0)], "blur radius"),
        (&[Op::GaussianBlur { kernel: (4, 3), sigma: (1.0, 1.0) }], "blur kernel"),
        (&[Op::GaussianBlur { kernel: (3, 3), sigma: (0.0, 1.0) }], "blur sigma"),
        (&[Op::Crop { origin: (0, 0), size: (0, 5), padding: Padding::Edge }], "crop"),
        (&[Op::Resize { size: (5, u32::MAX), interpolation: Interpolation::Nearest }], "resize"),
        (&[warp(Affine([f64::INFINITY; 6]), None)], "affine coefficient"),
        (&[warp(Affine::IDENTITY, Some((20_000, 1)))], "warp"),
        (&[Op::Follow(Convention::TensorV2), warp(Affine::IDENTITY, None)], "warp"),
    ] {
        let mut augmenter = Augmenter::default();
        Image::noise((8, 8), 0).load_into(&mut augmenter);
        let error = augmenter.apply(ops).unwrap_err().to_string();
        assert!(error.starts_with(name), "{error}");
    }
}
