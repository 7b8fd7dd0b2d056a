//! The steps of SSD's recipe that move or drop boxes, with torchvision v2's parameters.

use std::ops::RangeInclusive;

use crate::affine::Affine;
use crate::draw::{BoxRule, Draw, Edges, Size};
use crate::error::Result;
use crate::geometry::Geometry;
use crate::op::{Op, Padding};
use crate::random::{Random, Uniform};
use crate::steps::check;
use crate::steps::crop::BLACK;
use crate::steps::step::{Leaf, Role, into_step};

/// How many overlaps are tried before the image is left whole. torchvision tries for ever.
const MAX_ROUNDS: usize = 100;
const MAX_TRIALS: f64 = 10_000.0;
const MAX_ZOOM_OUT: f64 = 1000.0;

into_step!(RandomZoomOut, RandomIoUCrop, SanitizeBoxes);

/// Puts the image at a random position on a larger canvas of the same aspect.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct RandomZoomOut {
    factors: RangeInclusive<f64>,
    fill: [u8; 3],
}

impl RandomZoomOut {
    /// The canvas's sides are the image's times a factor from this range. SSD has `1.0..=4.0`,
    /// with probability 0.5.
    pub fn new(factors: RangeInclusive<f64>) -> Self {
        Self { factors, fill: [0; 3] }
    }

    /// The canvas's colour. The default is black.
    pub fn fill(self, fill: [u8; 3]) -> Self {
        Self { fill, ..self }
    }
}

impl Leaf for RandomZoomOut {
    fn check(&self) -> Result<()> {
        check::range("side range", &self.factors, 1.0..=MAX_ZOOM_OUT)
    }

    fn draw(&self, draw: &mut Draw, random: &mut Random) -> Result<()> {
        let ((width, height), factor) = (draw.size(), random.within(&self.factors));
        let size = ((f64::from(width) * factor) as u32, (f64::from(height) * factor) as u32);
        let mut start = |spare: u32| -(random.between(0.0, spare.into()) as i32);
        let origin = (start(size.0 - width), start(size.1 - height));
        draw.push(Op::Crop { origin, size, padding: Padding::Constant(self.fill) });
        Ok(())
    }

    fn output_size(&self, _: Option<Size>) -> Option<Size> {
        None
    }
}

/// Cuts out a random part that overlaps a box well enough, and drops the boxes whose centres lie
/// outside it. An image without boxes stays whole.
///
/// Draw it with [`Recipe::draw_with_boxes`](crate::steps::Recipe::draw_with_boxes).
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct RandomIoUCrop {
    scale: RangeInclusive<f64>,
    ratio: RangeInclusive<f64>,
    overlaps: Vec<f64>,
    trials: u32,
}

impl Default for RandomIoUCrop {
    fn default() -> Self {
        let overlaps = vec![0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0];
        Self { scale: 0.3..=1.0, ratio: 0.5..=2.0, overlaps, trials: 40 }
    }
}

impl RandomIoUCrop {
    /// SSD's crop.
    pub fn new() -> Self {
        Self::default()
    }

    /// The part of each side that the crop covers. The default is `0.3..=1.0`.
    pub fn scale(self, scale: RangeInclusive<f64>) -> Self {
        Self { scale, ..self }
    }

    /// The crop's width over its height. The default is `0.5..=2.0`.
    pub fn ratio(self, ratio: RangeInclusive<f64>) -> Self {
        Self { ratio, ..self }
    }

    /// The least intersection over union with a box is drawn from these. 1 leaves the image whole.
    pub fn overlaps(self, overlaps: impl IntoIterator<Item = f64>) -> Self {
        Self { overlaps: overlaps.into_iter().collect(), ..self }
    }

    /// How many crops are tried before another overlap is drawn. The default is 40.
    pub fn trials(self, trials: u32) -> Self {
        Self { trials, ..self }
    }

    fn candidate(&self, (width, height): Size, random: &mut Random) -> Option<Edges> {
        let (width, height) = (f64::from(width), f64::from(height));
        let [w, h] = [width, height].map(|side| (side * random.within(&self.scale)).floor());
        let [x, y] = [width - w, height - h].map(|spare| random.between(0.0, spare).floor());
        (w.min(h) > 0.0 && self.ratio.contains(&(w / h))).then_some([x, y, x + w, y + h])
    }

    fn choose(&self, size: Size, boxes: &[Edges], random: &mut Random) -> Option<Edges> {
        for _ in 0..MAX_ROUNDS {
            let least = Some(random.pick(&self.overlaps)).filter(|&least| least < 1.0)?;
            let suits = |&crop: &Edges| {
                let mut kept = boxes.iter().filter(|&&edges| BoxRule::CentreIn(crop).keeps(edges));
                kept.any(|&edges| overlap(edges, crop) >= least)
            };
            let mut crops = (0..self.trials).filter_map(|_| self.candidate(size, random));
            if let Some(crop) = crops.find(suits) {
                return Some(crop);
            }
        }
        None
    }
}

/// Intersection over union.
fn overlap(a: Edges, b: Edges) -> f64 {
    let area = |[x1, y1, x2, y2]: Edges| (x2 - x1).max(0.0) * (y2 - y1).max(0.0);
    let shared = area([a[0].max(b[0]), a[1].max(b[1]), a[2].min(b[2]), a[3].min(b[3])]);
    shared / (area(a) + area(b) - shared)
}

impl Leaf for RandomIoUCrop {
    fn check(&self) -> Result<()> {
        check::range("crop scale", &self.scale, check::UNIT)?;
        check::range("crop ratio", &self.ratio, check::NOT_NEGATIVE)?;
        check::value("trials", self.trials.into(), 1.0..=MAX_TRIALS)?;
        check::require(!self.overlaps.is_empty(), "overlaps", || "give at least one".into())?;
        self.overlaps.iter().try_for_each(|&least| check::value("overlap", least, check::ANY))
    }

    fn draw(&self, draw: &mut Draw, random: &mut Random) -> Result<()> {
        let geometry = Geometry::new(draw, Affine::IDENTITY);
        let boxes: Vec<_> = draw.boxes.iter().filter_map(|&b| geometry.follow_box(b)).collect();
        if boxes.is_empty() {
            return Ok(());
        }
        if let Some(crop @ [x1, y1, x2, y2]) = self.choose(draw.size(), &boxes, random) {
            let (origin, size) = ((x1 as i32, y1 as i32), ((x2 - x1) as u32, (y2 - y1) as u32));
            draw.filter_boxes(BoxRule::CentreIn(crop));
            draw.push(Op::Crop { origin, size, padding: BLACK });
        }
        Ok(())
    }

    fn output_size(&self, _: Option<Size>) -> Option<Size> {
        None
    }

    fn role(&self) -> Role {
        Role::ReadsBoxes
    }
}

/// Drops the boxes that are too small at this point of a recipe, as torchvision's
/// `SanitizeBoundingBoxes` does. It changes no pixel.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct SanitizeBoxes {
    side: f32,
    area: f32,
}

impl SanitizeBoxes {
    /// Keeps the boxes whose sides and area are at least these, in pixels.
    pub fn new(min_size: f32, min_area: f32) -> Self {
        Self { side: min_size, area: min_area }
    }
}

impl Leaf for SanitizeBoxes {
    fn check(&self) -> Result<()> {
        check::value("least size", self.side.into(), check::NOT_NEGATIVE)?;
        check::value("least area", self.area.into(), check::NOT_NEGATIVE)
    }

    fn draw(&self, draw: &mut Draw, _: &mut Random) -> Result<()> {
        draw.filter_boxes(BoxRule::AtLeast { side: self.side, area: self.area });
        Ok(())
    }

    fn role(&self) -> Role {
        Role::DropsBoxes
    }
}
