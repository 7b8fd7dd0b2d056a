//! timm's policies, from the strings that its training script takes as `--aa`.

use std::iter::repeat_n;

use crate::error::{Error, Result};
use crate::policies::timm::operation::{FULL_MAGNITUDE, Options, augment_op};
use crate::steps::step::Step;

/// The default operations. With `inc1`, those marked true grow stronger with the magnitude.
#[rustfmt::skip]
const USUAL: [(&str, bool); 15] = [
    ("AutoContrast", false), ("Equalize", false), ("Invert", false), ("Rotate", false),
    ("Posterize", true), ("Solarize", true), ("SolarizeAdd", false), ("Color", true),
    ("Contrast", true), ("Brightness", true), ("Sharpness", true), ("ShearX", false),
    ("ShearY", false), ("TranslateXRel", false), ("TranslateYRel", false),
];

/// `t3aw`. Its first three, without weights, are `t3a`.
#[rustfmt::skip]
const WEIGHTED_THREE: [(&str, f64); 14] = [
    ("SolarizeIncreasing", 6.0), ("Desaturate", 6.0), ("GaussianBlur", 6.0), ("Rotate", 3.0),
    ("ShearX", 2.0), ("ShearY", 2.0), ("PosterizeIncreasing", 1.0), ("AutoContrast", 1.0),
    ("ColorIncreasing", 1.0), ("SharpnessIncreasing", 1.0), ("ContrastIncreasing", 1.0),
    ("BrightnessIncreasing", 1.0), ("Equalize", 1.0), ("Invert", 1.0),
];

/// `tweights`.
#[rustfmt::skip]
const WEIGHTED: [(&str, f64); 15] = [
    ("Rotate", 3.0), ("ShearX", 2.0), ("ShearY", 2.0), ("TranslateXRel", 1.0),
    ("TranslateYRel", 1.0), ("ColorIncreasing", 0.25), ("SharpnessIncreasing", 0.25),
    ("AutoContrast", 0.25), ("SolarizeIncreasing", 0.05), ("SolarizeAdd", 0.05),
    ("ContrastIncreasing", 0.05), ("BrightnessIncreasing", 0.05), ("Equalize", 0.05),
    ("PosterizeIncreasing", 0.05), ("Invert", 0.05),
];

/// timm's 3-Augment, `3a`: solarise, gray or blur. `create_transform` adds a colour jitter to it.
pub fn three_augment(options: &Options) -> Step {
    let entries = [("Solarize", 5.0), ("Desaturate", 10.0), ("GaussianBlurRand", 10.0)];
    let step = |(name, magnitude)| augment_op(name, 1.0, magnitude, options);
    Step::choice(entries.map(|entry| step(entry).expect("timm has these operations")))
}

/// timm's RandAugment, from a string such as `rand-m9-mstd0.5-inc1`.
///
/// | section | meaning | default |
/// |---|---|---|
/// | `m` | the magnitude | 10 |
/// | `n` | the number of operations drawn | 2 |
/// | `p` | the probability that a drawn operation is applied | 0.5 |
/// | `mstd` | noise on the magnitude; above 100, the magnitude is uniform | 0 |
/// | `mmax` | the limit on the magnitude | 10 |
/// | `inc` | with 1, every operation grows stronger with the magnitude | 0 |
/// | `t` | another set of operations: `t3a`, `t3aw` or `tweights` | |
pub fn rand_augment(config: &str, options: &Options) -> Result<Step> {
    let invalid =
        |problem: String| Error::parameter("RandAugment", format!("{config:?} {problem}"));
    let mut sections = config.split('-');
    if sections.next() != Some("rand") {
        return Err(invalid("does not start with `rand`".into()));
    }
    let mut options = options.clone();
    let (mut magnitude, mut layers, mut probability) = (FULL_MAGNITUDE, 2, 0.5);
    let (mut is_increasing, mut set) = (false, None);
    for section in sections {
        let digits = section.find(|c: char| c.is_ascii_digit()).unwrap_or(section.len());
        let (key, number) = section.split_at(digits);
        match (key, number.parse::<f64>(), number.parse::<u8>()) {
            _ if matches!(section, "t3a" | "t3aw" | "tweights") => set = Some(section),
            ("m", _, Ok(whole)) => magnitude = whole.into(),
            ("n", _, Ok(whole)) => layers = whole.into(),
            ("inc", _, Ok(whole)) => is_increasing = whole != 0,
            ("p", Ok(value), _) => probability = value,
            ("mmax", _, Ok(whole)) => _ = options.magnitude_max.get_or_insert(whole.into()),
            ("mstd", Ok(std), _) => {
                options.magnitude_std.get_or_insert(if std > 100.0 { f64::INFINITY } else { std });
            }
            _ => return Err(invalid(format!("has the unknown section {section:?}"))),
        }
    }
    let step = |name: &str| augment_op(name, probability, magnitude, &options);
    let weighted = |table: &[(&str, f64)]| {
        let steps = table.iter().map(|&(name, weight)| Ok((step(name)?, weight)));
        Ok(Step::weighted_choice(steps.collect::<Result<Vec<_>>>()?, layers))
    };
    let usual = |&(name, can_increase): &(&str, bool)| match can_increase && is_increasing {
        true => step(&format!("{name}Increasing")),
        false => step(name),
    };
    let steps: Result<Vec<_>> = match set {
        Some("tweights") => return weighted(&WEIGHTED),
        Some("t3aw") => return weighted(&WEIGHTED_THREE),
        Some(_) => WEIGHTED_THREE[..3].iter().map(|(name, _)| step(name)).collect(),
        None => USUAL.iter().map(usual).collect(),
    };
    Ok(Step::sequence(repeat_n(Step::choice(steps?), layers)))
}
