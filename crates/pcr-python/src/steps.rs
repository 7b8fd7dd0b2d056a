//! A recipe's steps, from the descriptions that `pcrecords.transforms` makes of them.

use std::iter::repeat_n;

use pcr_loader::augment::policies::{
    AutoAugment, AutoAugmentPolicy, RandAugment, TrivialAugmentWide, timm,
};
use pcr_loader::augment::steps::{
    CenterCrop, ColorJitter, GaussianBlur, Pad, PillowBlur, RandomAffine, RandomCrop,
    RandomErasing, RandomPhotometricDistort, RandomResizedCrop, RandomRotation, Resize,
    ResizeKeepRatio, Step,
};
use pcr_loader::augment::{Convention, Op};
use pyo3::prelude::*;

use crate::detection_steps::detection;
use crate::options::{Options, With, invalid};
use crate::step_options::{filters, interpolation, padding, range};

/// The steps that a description holds.
pub fn steps(options: &Options<'_>) -> PyResult<Vec<Step>> {
    options.required::<Vec<Options<'_>>>("steps")?.iter().map(step).collect()
}

fn step(o: &Options<'_>) -> PyResult<Step> {
    Ok(match o.required::<String>("step")?.as_str() {
        "sequence" => Step::sequence(steps(o)?),
        "repeat" => {
            let count = o.required::<u8>("count")?.into();
            Step::sequence(repeat_n(Step::sequence(steps(o)?), count))
        }
        "sometimes" => only(steps(o)?).with_probability(o.required("p")?),
        "order" => Step::random_order(steps(o)?),
        "choice" => match o.get::<Vec<f64>>("weights")? {
            Some(weights) => {
                Step::weighted_choice(steps(o)?.into_iter().zip(weights), o.required("count")?)
            }
            None => Step::choice(steps(o)?),
        },
        "follow" => Step::from(Op::Follow(match o.required::<String>("convention")?.as_str() {
            "v1" => Convention::TensorV1,
            "v2" => Convention::TensorV2,
            _ => Convention::Pillow,
        })),
        "erasing" => erasing(o)?.into(),
        name => {
            let found = [geometry, detection, color, policy]
                .iter()
                .find_map(|read| read(name, o).transpose());
            found.ok_or_else(|| invalid("transform", format!("{name:?} is not a step")))??
        }
    })
}

/// One step stays itself, so that a recipe recognises a flip.
fn only(mut steps: Vec<Step>) -> Step {
    if steps.len() == 1 { steps.remove(0) } else { Step::sequence(steps) }
}

fn geometry(name: &str, o: &Options<'_>) -> PyResult<Option<Step>> {
    Ok(Some(match name {
        "horizontal_flip" => Op::FlipHorizontal.into(),
        "vertical_flip" => Op::FlipVertical.into(),
        "random_resized_crop" => RandomResizedCrop::new(o.required("size")?)
            .scale(range(o.required("scale")?))
            .ratio(range(o.required("ratio")?))
            .random_interpolation(filters(o)?)
            .into(),
        "resize" => {
            let resize = match o.required::<Vec<u32>>("size")?[..] {
                [width, height] => Resize::exact((width, height)),
                [side] => Resize::short_side(side, o.get("max_size")?),
                _ => Resize::long_side(o.required("max_size")?),
            };
            resize.with(Resize::interpolation, filters(o)?.next()).into()
        }
        "cover" => Resize::cover(o.required("size")?)
            .with(Resize::interpolation, filters(o)?.next())
            .into(),
        "resize_keep_ratio" => {
            let ((p_scale, scale), (p_aspect, aspect)) =
                (o.required("scale")?, o.required("aspect")?);
            let random_scale = match o.required("scales_area")? {
                true => ResizeKeepRatio::random_area,
                false => ResizeKeepRatio::random_scale,
            };
            random_scale(ResizeKeepRatio::new(o.required("size")?), p_scale, range(scale))
                .longest(o.required("longest")?)
                .random_aspect(p_aspect, range(aspect))
                .random_interpolation(filters(o)?)
                .into()
        }
        "center_crop" => CenterCrop::new(o.required("size")?).padding_mode(padding(o)?).into(),
        "random_crop" => RandomCrop::new(o.required("size")?)
            .padding(o.required("padding")?)
            .pad_if_needed(o.required("pad_if_needed")?)
            .padding_mode(padding(o)?)
            .into(),
        "pad" => Pad::new(o.required("padding")?).padding_mode(padding(o)?).into(),
        "rotation" => RandomRotation::new(range(o.required("degrees")?))
            .expand(o.required("expand")?)
            .interpolation(interpolation(o)?)
            .with(RandomRotation::center, o.get("center")?)
            .with(RandomRotation::fill, o.get("fill")?)
            .into(),
        "affine" => {
            let [x_low, x_high, y_low, y_high] = o.required("shear")?;
            RandomAffine::new(range(o.required("degrees")?))
                .shear(x_low..=x_high, y_low..=y_high)
                .interpolation(interpolation(o)?)
                .with(RandomAffine::translate, o.get("translate")?)
                .with(RandomAffine::scale, o.get("scale")?.map(range))
                .with(RandomAffine::center, o.get("center")?)
                .with(RandomAffine::fill, o.get("fill")?)
                .into()
        }
        _ => return Ok(None),
    }))
}

fn color(name: &str, o: &Options<'_>) -> PyResult<Option<Step>> {
    Ok(Some(match name {
        "grayscale" => Op::Grayscale.into(),
        "invert" => Op::Invert.into(),
        "equalize" => Op::Equalize.into(),
        "autocontrast" => Op::AutoContrast.into(),
        "solarize" => Op::Solarize(o.required("threshold")?).into(),
        "solarize_add" => {
            Op::SolarizeAdd { add: o.required("add")?, threshold: o.required("threshold")? }.into()
        }
        "posterize" => Op::Posterize(o.required("bits")?).into(),
        "sharpness" => Op::Sharpness(o.required("factor")?).into(),
        "blur" => {
            GaussianBlur::new(o.required("kernel")?).sigma(range(o.required("sigma")?)).into()
        }
        "pillow_blur" => PillowBlur::new(range(o.required("radius")?)).into(),
        "jitter" => jitter(o)?.into(),
        "photometric" => RandomPhotometricDistort::new(jitter(o)?, o.required("p")?).into(),
        _ => return Ok(None),
    }))
}

fn jitter(o: &Options<'_>) -> PyResult<ColorJitter> {
    Ok(ColorJitter::new()
        .with(ColorJitter::brightness, o.get("brightness")?.map(range))
        .with(ColorJitter::contrast, o.get("contrast")?.map(range))
        .with(ColorJitter::saturation, o.get("saturation")?.map(range))
        .with(ColorJitter::hue, o.get("hue")?.map(range)))
}

fn policy(name: &str, o: &Options<'_>) -> PyResult<Option<Step>> {
    macro_rules! with_shared_options {
        ($kind:ty, $policy:expr) => {
            $policy
                .interpolation(interpolation(o)?)
                .v1(o.required("v1")?)
                .with(<$kind>::fill, o.get("fill")?)
                .into()
        };
    }
    let refused = |error| invalid("transform", error);
    Ok(Some(match name {
        "trivial_augment" => {
            let policy = TrivialAugmentWide::new().magnitude_bins(o.required("bins")?);
            with_shared_options!(TrivialAugmentWide, policy)
        }
        "rand_augment" => {
            let policy = RandAugment::new(o.required("num_ops")?, o.required("magnitude")?);
            with_shared_options!(RandAugment, policy.magnitude_bins(o.required("bins")?))
        }
        "auto_augment" => with_shared_options!(AutoAugment, auto_augment(o)?),
        "three_augment" => timm::three_augment(&timm_options(o)?),
        "timm_rand_augment" => {
            let config: String = o.required("config")?;
            timm::rand_augment(&config, &timm_options(o)?).map_err(refused)?
        }
        "timm_op" => {
            let (name, magnitude): (String, _) = (o.required("name")?, o.required("magnitude")?);
            timm::augment_op(&name, o.required("p")?, magnitude, &timm_options(o)?)
                .map_err(refused)?
        }
        _ => return Ok(None),
    }))
}

fn auto_augment(o: &Options<'_>) -> PyResult<AutoAugment> {
    if let Some(table) = o.get::<Vec<Vec<(String, f64, u32)>>>("table")? {
        return AutoAugment::custom(&table).map_err(|error| invalid("transform", error));
    }
    Ok(AutoAugment::new(match o.required::<String>("policy")?.as_str() {
        "imagenet" => AutoAugmentPolicy::ImageNet,
        "cifar10" => AutoAugmentPolicy::Cifar10,
        "svhn" => AutoAugmentPolicy::Svhn,
        name => {
            return Err(invalid("policy", format!("{name:?} is not imagenet, cifar10 or svhn")));
        }
    }))
}

fn timm_options(o: &Options<'_>) -> PyResult<timm::Options> {
    Ok(timm::Options::new()
        .random_interpolation(filters(o)?)
        .fill(o.required("fill")?)
        .with(timm::Options::magnitude_std, o.get("magnitude_std")?)
        .with(timm::Options::magnitude_max, o.get("magnitude_max")?)
        .with(timm::Options::translate_pixels, o.get("translate_pixels")?)
        .with(timm::Options::translate_part, o.get("translate_part")?))
}

fn erasing(o: &Options<'_>) -> PyResult<RandomErasing> {
    let erasing = RandomErasing::new()
        .probability(o.required("p")?)
        .scale(range(o.required("scale")?))
        .ratio(range(o.required("ratio")?))
        .count(range(o.required("count")?));
    let (mean, std) = (o.required("mean")?, o.required("std")?);
    Ok(match o.required::<String>("fill")?.as_str() {
        "random" => erasing.noise(mean, std),
        "color" => erasing.random_color(mean, std),
        _ => erasing.value(mean),
    })
}
