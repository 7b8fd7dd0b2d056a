//! How an image becomes an output: a crop with torchvision's geometry, and any further steps.

mod decoding;
mod variant;
mod view;

use std::ops::RangeInclusive;

use pcr_augment::steps::Step;
use pcr_augment::{Affine, Op};
use pcr_jpeg::{Filter, View};

use crate::error::{Error, Result};
use crate::random::Random;
use variant::{Geometry, Variant, Zoom};
pub use view::Crop;
pub(crate) use view::{Subject, ViewPlan, ViewRecipe};

const MAX_BUCKETS: usize = 1024;

/// How one output is made from each image.
///
/// ```
/// use pcr_loader::Transform;
/// use pcr_loader::augment::{policies::TrivialAugmentWide, steps::RandomErasing};
///
/// let transform = Transform::random_resized_crop(640)
///     .height(384)
///     .then(TrivialAugmentWide::new())
///     .then(RandomErasing::new().probability(0.1));
/// assert_eq!(transform.output_sizes(), [(640, 384)]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Transform {
    /// One for each bucket, or a single one.
    variants: Vec<Variant>,
    has_buckets: bool,
    /// The longest side, if the loader has changed it.
    size: Option<u32>,
}

impl Transform {
    /// torchvision's `RandomResizedCrop(size)`, then `RandomHorizontalFlip()`.
    pub fn random_resized_crop(size: u32) -> Self {
        let geometry = Geometry::Random { scale: 0.08..=1.0, ratio: 0.75..=4.0 / 3.0 };
        Self::new(size, geometry).flip_probability(0.5)
    }

    /// torchvision's `Resize(size * 256 / 224)`, then `CenterCrop(size)`.
    ///
    /// With another [`height`](Self::height), the image is resized to cover 256/224 of both sides.
    pub fn center_crop(size: u32) -> Self {
        Self::new(size, Geometry::Center { short_side: None })
    }

    /// Runs only these steps, which must give every image the size `size` × `size`, or that width
    /// and another [`height`](Self::height).
    pub fn from_steps(size: u32, steps: impl IntoIterator<Item = impl Into<Step>>) -> Self {
        steps.into_iter().fold(Self::new(size, Geometry::Whole), Self::then)
    }

    /// Gives each sample the transform whose output is nearest to it in aspect ratio.
    ///
    /// All samples of a global batch come from one such bucket, so each batch has one shape. An
    /// option or step that is given afterwards applies to every bucket.
    ///
    /// ```
    /// use pcr_loader::Transform;
    ///
    /// let sizes = [(768, 512), (640, 640), (512, 768)];
    /// let crops = sizes.map(|(width, height)| Transform::center_crop(width).height(height));
    /// assert_eq!(Transform::buckets(crops).flip_probability(0.5).output_sizes(), sizes);
    /// ```
    pub fn buckets(transforms: impl IntoIterator<Item = Self>) -> Self {
        let variants = transforms.into_iter().flat_map(|transform| transform.variants).collect();
        Self { variants, has_buckets: true, size: None }
    }

    fn new(size: u32, geometry: Geometry) -> Self {
        Self { variants: vec![Variant::new(size, geometry)], has_buckets: false, size: None }
    }

    /// The output's height. The size that the transform was made with is then only its width.
    pub fn height(self, height: u32) -> Self {
        self.change(|variant| variant.size.1 = height)
    }

    /// Adds a step after the crop, the flip and the steps so far. Those draw as they did before.
    pub fn then(self, step: impl Into<Step>) -> Self {
        let step = step.into();
        self.change(|variant| variant.steps.push(step.clone()))
    }

    /// The share of the image's area that a random crop covers. The default is `0.08..=1.0`.
    pub fn scale(self, range: RangeInclusive<f64>) -> Self {
        self.change(|variant| match &mut variant.geometry {
            Geometry::Random { scale, .. } => *scale = range.clone(),
            _ => variant.misplaced = Some("scale"),
        })
    }

    /// A random crop's width over its height. The default is from 3/4 to 4/3.
    pub fn ratio(self, range: RangeInclusive<f64>) -> Self {
        self.change(|variant| match &mut variant.geometry {
            Geometry::Random { ratio, .. } => *ratio = range.clone(),
            _ => variant.misplaced = Some("ratio"),
        })
    }

    /// The length that the short side is resized to before a centre crop.
    pub fn resize(self, short_side: u32) -> Self {
        self.change(|variant| match &mut variant.geometry {
            Geometry::Center { short_side: side } => *side = Some(short_side),
            _ => variant.misplaced = Some("resize"),
        })
    }

    /// How often the output is mirrored left to right.
    pub fn flip_probability(self, flip_probability: f64) -> Self {
        self.change(|variant| variant.flip_probability = flip_probability)
    }

    /// The resizing filter. The default is bilinear.
    pub fn filter(self, filter: Filter) -> Self {
        self.change(|variant| variant.filter = filter)
    }

    /// The output's longest side, over all buckets if it has any.
    pub fn size(&self) -> u32 {
        self.zoom().to
    }

    /// The output's width and height: one pair for each bucket, or a single one.
    pub fn output_sizes(&self) -> Vec<(u32, u32)> {
        let zoom = self.zoom();
        self.variants.iter().map(|variant| zoom.size(variant.size)).collect()
    }

    /// What a loader with this `seed` shows of the sample `id` in its first epoch, for a transform
    /// that only crops. `size` is the upright image's.
    ///
    /// It gives the JPEG decoder's view, and the operations that do the same to any other image.
    #[doc(hidden)]
    pub fn first_view(&self, seed: u64, id: u64, size: (u32, u32)) -> Result<(View, Vec<Op>)> {
        let subject = Subject { size, boxes: &[], to_image: Affine::IDENTITY, is_gray: false };
        let (key, mut plan) =
            (Random::for_sample(seed, 0, id, 0).with(0).key(), ViewPlan::default());
        let (view, _) = self.build()?[0].draw(subject, key, &mut plan)?;
        Ok((view, plan.ops().into()))
    }

    fn change(mut self, change: impl FnMut(&mut Variant)) -> Self {
        self.variants.iter_mut().for_each(change);
        self
    }

    fn zoom(&self) -> Zoom {
        let sides = self.variants.iter().map(|variant| variant.size.0.max(variant.size.1));
        let from = sides.max().unwrap_or_default();
        Zoom { from, to: self.size.unwrap_or(from) }
    }

    /// The same transform with this longest side, and all other lengths in proportion.
    pub(crate) fn with_size(&self, size: u32) -> Self {
        Self { size: Some(size).filter(|&size| size != self.zoom().from), ..self.clone() }
    }

    /// Each bucket's width and height as they were given, before any change of size.
    pub(crate) fn bucket_sizes(&self) -> Option<Vec<(u32, u32)>> {
        self.has_buckets.then(|| self.variants.iter().map(|variant| variant.size).collect())
    }

    /// Checks the options, and gives the steps to draw for each image, bucket by bucket.
    pub(crate) fn build(&self) -> Result<Vec<ViewRecipe>> {
        let (count, zoom) = (self.variants.len(), self.zoom());
        if !(1..=MAX_BUCKETS).contains(&count) {
            return Err(Error::option("buckets", format!("give 1 to {MAX_BUCKETS}, not {count}")));
        }
        self.variants.iter().map(|variant| variant.build(zoom)).collect()
    }

    /// Whether a box and a flip say all that it does.
    pub(crate) fn only_crops(&self) -> bool {
        self.variants.iter().all(Variant::only_crops)
    }
}

#[cfg(test)]
mod tests {
    use pcr_augment::steps::CenterCrop;

    use super::*;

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
            random(224).then(CenterCrop::new((200, 200))),
            random(224).then(Op::Hue(0.7)),
            Transform::from_steps(224, [Op::Invert]).flip_probability(0.5),
            random(224).height(0),
            center(640).height(384).resize(383),
            Transform::from_steps(640, [CenterCrop::new((384, 640))]).height(384),
            Transform::buckets([]),
            Transform::buckets([random(224), random(0)]),
        ] {
            assert!(transform.build().is_err(), "{transform:?}");
        }
    }
}
