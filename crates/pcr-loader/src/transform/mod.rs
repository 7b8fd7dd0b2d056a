//! Which part of an image becomes an output, with torchvision's geometry.

use std::ops::RangeInclusive;

use pcr_jpeg::{Filter, Rect, View};

use crate::error::{Error, Result};
use crate::random::Random;

const MAX_SIZE: u32 = 16_384;
const CROP_ATTEMPTS: usize = 10;

/// How one square output is cut from each image.
#[derive(Clone, Debug, PartialEq)]
pub struct Transform {
    size: u32,
    geometry: Geometry,
    flip_probability: f64,
    filter: Filter,
    /// An option that was given although the geometry has no use for it.
    misplaced: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq)]
enum Geometry {
    Random {
        scale: RangeInclusive<f64>,
        ratio: RangeInclusive<f64>,
    },
    /// The short side is resized to `size * resize.0 / resize.1`, so that it follows the size.
    Center {
        resize: (u32, u32),
    },
}

/// The part of a sample that an output shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Crop {
    /// The box in the oriented image. For a centre crop it is rounded outwards to whole pixels.
    pub region: Rect,
    /// Whether the output is mirrored left to right.
    pub flipped: bool,
}

impl Transform {
    /// torchvision's `RandomResizedCrop(size)`, then `RandomHorizontalFlip()`.
    pub fn random_resized_crop(size: u32) -> Self {
        let geometry = Geometry::Random { scale: 0.08..=1.0, ratio: 0.75..=4.0 / 3.0 };
        Self { size, geometry, flip_probability: 0.5, filter: Filter::default(), misplaced: None }
    }

    /// torchvision's `Resize(size * 256 / 224)`, then `CenterCrop(size)`.
    pub fn center_crop(size: u32) -> Self {
        let geometry = Geometry::Center { resize: (256, 224) };
        Self { geometry, flip_probability: 0.0, ..Self::random_resized_crop(size) }
    }

    /// The share of the image's area that a random crop covers. The default is `0.08..=1.0`.
    pub fn scale(mut self, range: RangeInclusive<f64>) -> Self {
        match &mut self.geometry {
            Geometry::Random { scale, .. } => *scale = range,
            Geometry::Center { .. } => self.misplaced = Some("scale"),
        }
        self
    }

    /// A random crop's width over its height. The default is from 3/4 to 4/3.
    pub fn ratio(mut self, range: RangeInclusive<f64>) -> Self {
        match &mut self.geometry {
            Geometry::Random { ratio, .. } => *ratio = range,
            Geometry::Center { .. } => self.misplaced = Some("ratio"),
        }
        self
    }

    /// The length that the short side is resized to before a centre crop.
    pub fn resize(mut self, short_side: u32) -> Self {
        match &mut self.geometry {
            Geometry::Center { resize } => *resize = (short_side, self.size),
            Geometry::Random { .. } => self.misplaced = Some("resize"),
        }
        self
    }

    /// How often the output is mirrored left to right.
    pub fn flip_probability(self, flip_probability: f64) -> Self {
        Self { flip_probability, ..self }
    }

    /// The resizing filter. The default is bilinear.
    pub fn filter(self, filter: Filter) -> Self {
        Self { filter, ..self }
    }

    /// The output's width and height.
    pub fn size(&self) -> u32 {
        self.size
    }

    pub(crate) fn with_size(&self, size: u32) -> Self {
        Self { size, ..self.clone() }
    }

    pub(crate) fn check(&self) -> Result<()> {
        let refuse = |name, problem: String| Err(Error::option(name, problem));
        if let Some(name) = self.misplaced {
            let rule = "scale and ratio belong to random crops, and resize to centre crops";
            return refuse(name, rule.into());
        }
        if !(1..=MAX_SIZE).contains(&self.size) {
            return refuse("size", format!("{} is not from 1 to {MAX_SIZE}", self.size));
        }
        if !(0.0..=1.0).contains(&self.flip_probability) {
            let problem = format!("{} is not from 0 to 1", self.flip_probability);
            return refuse("flip probability", problem);
        }
        match &self.geometry {
            Geometry::Random { scale, ratio } => {
                for (name, range) in [("scale", scale), ("ratio", ratio)] {
                    if range.is_empty() || *range.start() <= 0.0 || range.end().is_infinite() {
                        return refuse(name, format!("{range:?} must be above 0, lowest first"));
                    }
                }
            }
            &Geometry::Center { resize } => {
                let side = self.short_side(resize);
                if !(self.size.into()..=u16::MAX.into()).contains(&side) {
                    return refuse("resize", format!("{side} is not from {} to 65535", self.size));
                }
            }
        }
        Ok(())
    }

    /// Chooses the output for an oriented image of `width` by `height` pixels.
    pub(crate) fn view(&self, (width, height): (u32, u32), mut random: Random) -> (View, Crop) {
        let flipped = random.between(0.0, 1.0) < self.flip_probability;
        let (view, region) = match &self.geometry {
            Geometry::Random { scale, ratio } => {
                let region = random_region((width, height), scale, ratio, &mut random);
                (View::new(region, (self.size, self.size)), region)
            }
            &Geometry::Center { resize } => {
                let (resized, window) = center((width, height), self.short_side(resize), self.size);
                let (x, source_width) = map_back(window.x, self.size, resized.0, width);
                let (y, source_height) = map_back(window.y, self.size, resized.1, height);
                let view = View::new(Rect { x: 0, y: 0, width, height }, resized).window(window);
                (view, Rect { x, y, width: source_width, height: source_height })
            }
        };
        (view.flip(flipped).filter(self.filter), Crop { region, flipped })
    }

    fn short_side(&self, (numerator, denominator): (u32, u32)) -> u64 {
        u64::from(self.size) * u64::from(numerator) / u64::from(denominator.max(1))
    }
}

/// The random numbers of a crop, apart so that tests can replay torchvision's.
trait CropRng {
    fn between(&mut self, low: f64, high: f64) -> f64;
    fn up_to(&mut self, most: u32) -> u32;
}

impl CropRng for Random {
    fn between(&mut self, low: f64, high: f64) -> f64 {
        Random::between(self, low, high)
    }

    fn up_to(&mut self, most: u32) -> u32 {
        self.below(u64::from(most) + 1) as u32
    }
}

fn random_region(
    (width, height): (u32, u32),
    scale: &RangeInclusive<f64>,
    ratio: &RangeInclusive<f64>,
    rng: &mut impl CropRng,
) -> Rect {
    // libm gives the same bits on every platform; the system's `exp` and `ln` need not.
    let (narrowest, widest) = (*ratio.start(), *ratio.end());
    let (full_width, full_height) = (f64::from(width), f64::from(height));
    for _ in 0..CROP_ATTEMPTS {
        let area = full_width * full_height * rng.between(*scale.start(), *scale.end());
        let aspect = libm::exp(rng.between(libm::log(narrowest), libm::log(widest)));
        let (w, h) = (round((area * aspect).sqrt()), round((area / aspect).sqrt()));
        if (1..=width).contains(&w) && (1..=height).contains(&h) {
            let y = rng.up_to(height - h);
            return Rect { x: rng.up_to(width - w), y, width: w, height: h };
        }
    }
    let (w, h) = match full_width / full_height {
        aspect if aspect < narrowest => (width, round(full_width / narrowest).max(1)),
        aspect if aspect > widest => (round(full_height * widest).max(1), height),
        _ => (width, height),
    };
    Rect { x: (width - w) / 2, y: (height - h) / 2, width: w, height: h }
}

/// The size after resizing the short side, and the central window of that picture.
fn center((width, height): (u32, u32), short_side: u64, size: u32) -> ((u32, u32), Rect) {
    let scaled = |side: u32| (short_side * u64::from(side) / u64::from(width.min(height))) as u32;
    let offset = |side: u32| round(f64::from(side - size) / 2.0);
    let (w, h) = (scaled(width), scaled(height));
    ((w, h), Rect { x: offset(w), y: offset(h), width: size, height: size })
}

/// The start and length of the source pixels under a span of resized ones.
fn map_back(start: u32, len: u32, resized: u32, source: u32) -> (u32, u32) {
    let first = u64::from(start) * u64::from(source) / u64::from(resized);
    let end = (u64::from(start + len) * u64::from(source)).div_ceil(resized.into());
    (first as u32, (end - first) as u32)
}

/// Python's `round`, which takes halves to the even neighbour.
fn round(value: f64) -> u32 {
    value.round_ties_even() as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Written by `torchvision_geometry.py`, beside it.
    const RECORDED: &str = include_str!("../../tests/data/torchvision_geometry.txt");

    fn cases(kind: &str) -> Vec<Vec<f64>> {
        let lines = RECORDED.lines().filter_map(|line| line.strip_prefix(kind));
        lines.map(|line| line.split_whitespace().map(|n| n.parse().unwrap()).collect()).collect()
    }

    fn rect(n: &[f64]) -> Rect {
        Rect { x: n[0] as u32, y: n[1] as u32, width: n[2] as u32, height: n[3] as u32 }
    }

    /// Replays recorded numbers, each with the bounds that torchvision drew it from.
    struct Replay<'a>(std::slice::Chunks<'a, f64>);

    impl CropRng for Replay<'_> {
        fn between(&mut self, low: f64, high: f64) -> f64 {
            let drawn = self.0.next().unwrap();
            assert!((drawn[0] - low).abs() < 1e-4 && (drawn[1] - high).abs() < 1e-4, "{drawn:?}");
            drawn[2]
        }

        fn up_to(&mut self, most: u32) -> u32 {
            self.between(0.0, most.into()) as u32
        }
    }

    #[test]
    fn random_crops_equal_torchvisions_given_its_random_numbers() {
        let Geometry::Random { scale, ratio } = Transform::random_resized_crop(1).geometry else {
            panic!("not a random crop")
        };
        let cases = cases("random");
        assert!(cases.len() >= 50);
        for case in cases {
            let mut rng = Replay(case[6..].chunks(3));
            let region = random_region((case[0] as u32, case[1] as u32), &scale, &ratio, &mut rng);
            assert_eq!((region, rng.0.next()), (rect(&case[2..]), None));
        }
    }

    #[test]
    fn center_crops_equal_torchvisions() {
        let cases = cases("center");
        assert!(cases.len() >= 50);
        for case in cases {
            let ours = center((case[0] as u32, case[1] as u32), case[2] as u64, case[3] as u32);
            assert_eq!(ours, ((case[4] as u32, case[5] as u32), rect(&case[6..])), "{case:?}");
        }
    }

    #[test]
    fn refuses_options_that_make_no_sense() {
        let (random, center) = (Transform::random_resized_crop, Transform::center_crop);
        for transform in [
            random(0),
            random(u32::MAX),
            random(224).scale(0.9..=0.1),
            random(224).ratio(0.0..=1.0),
            random(224).ratio(f64::NAN..=1.0),
            random(224).flip_probability(1.5),
            random(224).resize(256),
            center(224).resize(200),
            center(224).resize(u32::MAX),
            center(224).scale(0.5..=1.0),
        ] {
            assert!(transform.check().is_err(), "{transform:?}");
        }
    }
}
