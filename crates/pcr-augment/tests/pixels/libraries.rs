//! Each operation against torchvision v1 and v2, on PIL images and on tensors, and against timm.

use std::process::Stdio;

use pcr_augment::Interpolation::{Bicubic, Bilinear, Nearest};
use pcr_augment::{Affine, Augmenter, Convention, Op, Padding};

use crate::support::Image;

const MAX_MEAN_ERROR: f64 = 0.5;
const FORMS: [(&str, Convention); 4] = [
    ("v1 on PIL", Convention::Pillow),
    ("v2 on PIL", Convention::Pillow),
    ("v1 on a tensor", Convention::TensorV1),
    ("v2 on a tensor", Convention::TensorV2),
];

/// A Python expression, the largest mean error allowed, and the same as operations.
struct Case(String, f64, Vec<Op>);

impl Case {
    /// As `libraries.py` decides it.
    fn is_only_for_pil(&self) -> bool {
        !self.0.contains("F.") || self.0.contains("affine") && self.0.contains("CUBIC")
    }
}

fn exact(expression: impl Into<String>, op: Op) -> Case {
    Case(expression.into(), 0.0, vec![op])
}

fn close(expression: impl Into<String>, op: Op) -> Case {
    Case(expression.into(), MAX_MEAN_ERROR, vec![op])
}

fn colour_cases() -> Vec<Case> {
    let mut cases = vec![
        exact("F.invert(x)", Op::Invert),
        exact("F.equalize(x)", Op::Equalize),
        exact("F.autocontrast(x)", Op::AutoContrast),
        exact("timm.solarize(x, 256)", Op::Solarize(256.0)),
        exact("timm.solarize_add(x, 99)", Op::SolarizeAdd { add: 99, threshold: 128 }),
        exact("timm.solarize_add(x, 140)", Op::SolarizeAdd { add: 140, threshold: 128 }),
        exact("timm.contrast(x, 1.81)", Op::Contrast(1.81)),
        exact("timm.color(x, 0.19)", Op::Saturation(0.19)),
        exact("timm.sharpness(x, 1.81)", Op::Sharpness(1.81)),
        exact(
            "Image.merge('RGB', [x.split()[c] for c in (2, 0, 1)])",
            Op::PermuteChannels([2, 0, 1]),
        ),
        exact("x.convert('L')", Op::Grayscale),
        close("F.rgb_to_grayscale(x, 3)", Op::Grayscale),
        Case(
            "F.autocontrast(F.equalize(F.hflip(F.solarize(F.posterize(x, 5), 150))))".into(),
            0.0,
            vec![
                Op::Posterize(5),
                Op::Solarize(150.0),
                Op::FlipHorizontal,
                Op::Equalize,
                Op::AutoContrast,
            ],
        ),
    ];
    for factor in [0.0, 0.1, 0.63, 1.0, 1.4, 1.99] {
        cases.push(exact(format!("F.adjust_brightness(x, {factor})"), Op::Brightness(factor)));
        cases.push(close(format!("F.adjust_contrast(x, {factor})"), Op::Contrast(factor)));
        cases.push(close(format!("F.adjust_saturation(x, {factor})"), Op::Saturation(factor)));
        cases.push(close(format!("F.adjust_sharpness(x, {factor})"), Op::Sharpness(factor)));
    }
    let hues = [-0.5, -0.07, 0.0, 0.003, 0.1, 0.31];
    cases.extend(hues.map(|turn| close(format!("F.adjust_hue(x, {turn})"), Op::Hue(turn))));
    let thresholds = [0.0, 110.5, 128.0, 255.0];
    cases.extend(thresholds.map(|at| exact(format!("F.solarize(x, {at})"), Op::Solarize(at))));
    cases.extend([1, 4, 8].map(|n| exact(format!("F.posterize(x, {n})"), Op::Posterize(n))));
    for radius in [0.0, 0.1, 0.4, 0.5, 1.0, 1.2, 1.5, 2.0, 3.7, 20.0] {
        let expression = format!("x.filter(ImageFilter.GaussianBlur({radius}))");
        cases.push(close(expression, Op::PillowBlur(radius)));
    }
    for (kernel, sigma) in [
        ((23, 23), (0.1, 0.1)),
        ((23, 23), (2.0, 2.0)),
        ((5, 9), (0.7, 3.0)),
        ((1, 51), (1.0, 9.0)),
    ] {
        let expression = format!("F.gaussian_blur(x, list({kernel:?}), list({sigma:?}))");
        cases.push(close(expression, Op::GaussianBlur { kernel, sigma }));
    }
    cases
}

fn geometry_cases((width, height): (u32, u32)) -> Vec<Case> {
    let crop = |origin, size, padding| Op::Crop { origin, size, padding };
    let black = Padding::Constant([0; 3]);
    let mut cases = vec![
        exact("F.hflip(x)", Op::FlipHorizontal),
        exact("F.vflip(x)", Op::FlipVertical),
        exact("F.crop(x, 3, 5, 20, 17)", crop((5, 3), (17, 20), black)),
        exact("F.crop(x, -3, 20, 70, 90)", crop((20, -3), (90, 70), black)),
    ];
    for (arguments, padding) in [
        ("7, 'constant'", Padding::Constant([7; 3])),
        ("0, 'edge'", Padding::Edge),
        ("0, 'reflect'", Padding::Reflect),
        ("0, 'symmetric'", Padding::Symmetric),
    ] {
        let op = crop((-4, -9), (width + 5, height + 15), padding);
        cases.push(exact(format!("F.pad(x, [4, 9, 1, 6], {arguments})"), op));
    }
    let centre = (f64::from(width) / 2.0, f64::from(height) / 2.0);
    for (mode, interpolation) in
        [("NEAREST", Nearest), ("BILINEAR", Bilinear), ("BICUBIC", Bicubic)]
    {
        for size in [(30, 48), (100, 21)] {
            // v1 keeps floats between the two passes on a tensor, where v2 and Pillow keep bytes.
            let expression = format!("F.resize(x, [{}, {}], {mode})", size.1, size.0);
            cases.push(close(expression, Op::Resize { size, interpolation }));
        }
        for size in [(30, 48), (100, 21), (301, 7), (3, 260), (224, 224)] {
            let expression = format!("x.resize({size:?}, Image.Resampling.{mode})");
            cases.push(exact(expression, Op::Resize { size, interpolation }));
        }
        let warp = |map, fill| Op::Warp { map, size: None, interpolation, fill };
        let (fill, colour) = (Some([124, 116, 104]), "(124, 116, 104)");
        for (degrees, translate, scale, shear, corner) in [
            (0.0, (0.0, 0.0), 1.0, (16.3, 0.0), true),
            (0.0, (0.0, 0.0), 1.0, (0.0, -41.0), true),
            (0.0, (-11.0, 0.0), 1.0, (0.0, 0.0), false),
            (0.0, (0.0, 300.0), 1.0, (0.0, 0.0), false),
            (0.0, (0.0, 0.0), 1.5, (0.0, 0.0), false),
            (0.0, (4.0, -3.0), 0.5, (0.0, 0.0), false),
            (0.0, (0.0, 0.0), 1.0, (0.0, 0.2f64.atan().to_degrees()), true),
            (45.0, (0.0, 0.0), 1.0, (0.0, 0.0), false),
            (-23.0, (5.0, -8.0), 0.83, (9.0, -4.0), false),
        ] {
            let (center, center_argument) =
                if corner { ((0.0, 0.0), "[0, 0]") } else { (centre, "None") };
            let map = Affine::torchvision(degrees, translate, scale, shear, center);
            let call = format!(
                "F.affine(x, {degrees:?}, list({translate:?}), {scale:?}, list({shear:?}), {mode}, \
                 center={center_argument}"
            );
            cases.push(close(format!("{call}, fill={colour})"), warp(map, fill)));
            cases.push(close(format!("{call}, fill=None)"), warp(map, None)));
        }
        let keywords = format!("resample=Image.Resampling.{mode}, fillcolor={colour}");
        for degrees in [30.0, -135.0, 90.0] {
            let op = warp(Affine::rotation(degrees, centre), fill);
            cases.push(close(format!("timm.rotate(x, {degrees}, {keywords})"), op));
            if interpolation != Bicubic {
                let expression = format!("F.rotate(x, {degrees:?}, {mode}, fill={colour})");
                cases.push(close(expression, op));
            }
        }
        for (name, amount, matrix) in [
            ("shear_x", 0.27, [1.0, 0.27, 0.0, 0.0, 1.0, 0.0]),
            ("shear_y", -0.3, [1.0, 0.0, 0.0, -0.3, 1.0, 0.0]),
            ("translate_x_rel", 0.405, [1.0, 0.0, 0.405 * f64::from(width), 0.0, 1.0, 0.0]),
            ("translate_y_rel", -0.13, [1.0, 0.0, 0.0, 0.0, 1.0, -0.13 * f64::from(height)]),
        ] {
            let expression = format!("timm.{name}(x, {amount}, {keywords})");
            cases.push(close(expression, warp(Affine(matrix), fill)));
        }
    }
    cases
}

fn cases(size: (u32, u32)) -> Vec<Case> {
    colour_cases().into_iter().chain(geometry_cases(size)).collect()
}

fn read_image(bytes: &mut &[u8]) -> Image {
    let mut side = || u32::from_le_bytes(bytes.split_off(..4).unwrap().try_into().unwrap());
    let size = (side(), side());
    Image { size, planes: bytes.split_off(..3 * (size.0 * size.1) as usize).unwrap().to_vec() }
}

#[test]
fn every_operation_matches_its_library() {
    let Some(mut python) = pcr_testkit::python(&["torchvision", "timm"]) else { return };
    let output = python
        .args(["-c", include_str!("libraries.py")])
        .arg(pcr_testkit::real_images("imagenet-sample").unwrap_or_default())
        .args(cases((0, 0)).into_iter().map(|case| case.0))
        .stderr(Stdio::inherit())
        .output()
        .unwrap();
    assert!(output.status.success() && !output.stdout.is_empty());

    let (mut bytes, mut augmenter, mut failures) =
        (&output.stdout[..], Augmenter::default(), vec![]);
    while !bytes.is_empty() {
        for (form, convention) in FORMS {
            let (image, mut worst) = (read_image(&mut bytes), (0.0, String::new()));
            for case in cases(image.size) {
                let expected = read_image(&mut bytes);
                if convention != Convention::Pillow && case.is_only_for_pil() {
                    continue;
                }
                let Case(expression, limit, ops) = case;
                let found =
                    image.after(&mut augmenter, &[&[Op::Follow(convention)], &ops[..]].concat());
                assert_eq!(found.size, expected.size, "{expression}");
                let errors = found.planes.iter().zip(&expected.planes).map(|(a, b)| a.abs_diff(*b));
                let error = errors.map(f64::from).sum::<f64>() / found.planes.len() as f64;
                let line = format!("{:?}, {form}: {expression} is off by {error:.3}", image.size);
                if error > limit {
                    failures.push(line);
                } else if error > worst.0 {
                    worst = (error, line);
                }
            }
            println!("worst for {}", worst.1);
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
