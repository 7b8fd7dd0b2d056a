//! What a loader delivers.

mod annotations;
pub(crate) mod buffer;
mod images;
pub(crate) mod info;
mod multi_hot;
pub(crate) mod writer;

use std::sync::Arc;

use pcr_augment::Affine;
use pcr_format::{Field, Value};
use pcr_jpeg::{Orientation, Rect};

use crate::transform::Crop;
pub use annotations::{Annotation, Boxes, Masks};
pub use images::Images;
use info::{SampleInfo, ViewInfo};

/// One step's samples. It owns its memory, which the loader uses again only after it is dropped.
#[derive(Debug)]
pub struct Batch {
    epoch: u64,
    step: u64,
    ids: Vec<u64>,
    sources: Vec<u32>,
    labels: Vec<i64>,
    levels: Vec<u8>,
    padding: Vec<bool>,
    sizes: Vec<(u32, u32)>,
    orientations: Vec<Orientation>,
    crops: Vec<Vec<Crop>>,
    affines: Vec<Vec<Affine>>,
    valid_regions: Vec<Vec<Rect>>,
    annotations: Vec<Vec<(Field, Annotation)>>,
    views: Vec<Images>,
    jpegs: Vec<Vec<u8>>,
    fields: Arc<[Field]>,
    /// Field by field.
    values: Vec<Vec<Option<Value>>>,
    skipped: Vec<u64>,
}

impl Batch {
    /// Turns the samples' facts into columns. The last three have an item for each transform.
    pub(crate) fn new(
        (epoch, step): (u64, u64),
        fields: Arc<[Field]>,
        mut samples: Vec<SampleInfo>,
        infos: &[Vec<ViewInfo>],
        views: Vec<Images>,
        mut annotations: Vec<Vec<(Field, Annotation)>>,
    ) -> Self {
        for sample in &mut samples {
            let columns = annotations.iter_mut().flatten().zip(sample.annotations.drain(..));
            columns.for_each(|((_, column), mapped)| column.push(mapped));
        }
        let values = |field: usize| samples.iter_mut().map(|s| s.values[field].take()).collect();
        Self {
            values: (0..fields.len()).map(values).collect(),
            ids: samples.iter().map(|s| s.id).collect(),
            sources: samples.iter().map(|s| s.source).collect(),
            labels: samples.iter().map(|s| s.label).collect(),
            levels: samples.iter().map(|s| s.level).collect(),
            padding: samples.iter().map(|s| s.padding).collect(),
            sizes: samples.iter().map(|s| s.source_size).collect(),
            orientations: samples.iter().map(|s| s.orientation).collect(),
            skipped: samples.iter().filter_map(|s| s.replaces).collect(),
            jpegs: samples.into_iter().filter_map(|s| s.jpeg).collect(),
            epoch,
            step,
            fields,
            crops: by_view(infos, |view| view.crop),
            affines: by_view(infos, |view| view.affine),
            valid_regions: by_view(infos, |view| view.valid_region),
            annotations,
            views,
        }
    }

    /// The number of samples, which is never 0.
    #[expect(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// The pixels of the first transform.
    ///
    /// # Panics
    /// If the loader yields JPEG bytes instead, or the views were taken.
    pub fn images(&self) -> &Images {
        self.views.first().expect("this batch holds no pixels")
    }

    /// The pixels of each transform. It is empty if the loader yields JPEG bytes.
    pub fn views(&self) -> &[Images] {
        &self.views
    }

    /// Moves the pixels out, so that each view can outlive the batch.
    pub fn take_views(&mut self) -> Vec<Images> {
        std::mem::take(&mut self.views)
    }

    /// Each sample as a JPEG file without EXIF. It is empty if the loader yields pixels.
    pub fn jpegs(&self) -> &[Vec<u8>] {
        &self.jpegs
    }

    /// Each sample's class index, or -1 if it has none.
    pub fn labels(&self) -> &[i64] {
        &self.labels
    }

    /// The labels of a multi-label dataset, as a row of `classes` zeros and ones for each sample.
    ///
    /// It is `None` unless the loader was [asked for](crate::Builder::fields) the field
    /// [`labels`](pcr_format::LABELS_FIELD), and all its values are lists of numbers under `classes`.
    pub fn multi_hot(&self, classes: usize) -> Option<Vec<f32>> {
        multi_hot::encode(self.field(pcr_format::LABELS_FIELD)?, classes)
    }

    /// Each sample's value of a field that the loader was [asked for](crate::Builder::fields).
    pub fn field(&self, name: &str) -> Option<&[Option<Value>]> {
        Some(&self.values[Field::position(&self.fields, name)?])
    }

    /// Each field that was asked for, in that order, with each sample's value.
    pub fn fields(&self) -> impl Iterator<Item = (&Field, &[Option<Value>])> {
        self.fields.iter().zip(self.values.iter().map(Vec::as_slice))
    }

    /// The ids that [`OnDamage::Skip`](crate::OnDamage::Skip) left out. Their stand-ins are flagged as padding.
    pub fn skipped(&self) -> &[u64] {
        &self.skipped
    }

    /// Each sample's index in the dataset.
    pub fn ids(&self) -> &[u64] {
        &self.ids
    }

    /// Each sample's dataset, by its place in a blend. With one dataset they are all 0.
    pub fn sources(&self) -> &[u32] {
        &self.sources
    }

    /// The highest level in the batch.
    pub fn level(&self) -> u8 {
        self.levels.iter().copied().max().unwrap_or_default()
    }

    /// The level at which each sample was read.
    pub fn levels(&self) -> &[u8] {
        &self.levels
    }

    /// Which samples are repeats that only fill the last batch, or the place of a damaged sample.
    pub fn padding(&self) -> &[bool] {
        &self.padding
    }

    /// For each transform, each sample's crop.
    pub fn crops(&self) -> &[Vec<Crop>] {
        &self.crops
    }

    /// For each transform, each sample's exact map from its source to the output.
    ///
    /// It takes the coordinates that [annotations](crate::Builder::annotations) are stored in. It is
    /// NaN for an image that version 0.1 may have shrunk, since that did not record the source's size.
    pub fn affines(&self) -> &[Vec<Affine>] {
        &self.affines
    }

    /// For each transform, the part of each output that shows the image. All around it is padding.
    pub fn valid_regions(&self) -> &[Vec<Rect>] {
        &self.valid_regions
    }

    /// An [annotated](crate::Builder::annotations) field, as the transform at index `view` shows it.
    pub fn annotation(&self, view: usize, name: &str) -> Option<&Annotation> {
        let all = self.annotations.get(view)?;
        let exact = all.iter().find(|(field, _)| field.name() == name);
        let is_like = |(field, _): &&(Field, _)| field.name().to_lowercase() == name.to_lowercase();
        exact.or_else(|| all.iter().find(is_like)).map(|(_, annotation)| annotation)
    }

    /// Moves each transform's annotations out, in the order in which they were asked for.
    pub fn take_annotations(&mut self) -> Vec<Vec<(Field, Annotation)>> {
        std::mem::take(&mut self.annotations)
    }

    /// The orientation that was applied to each sample before cropping.
    pub fn orientations(&self) -> &[Orientation] {
        &self.orientations
    }

    /// Each sample's width and height after orientation and before cropping.
    pub fn source_sizes(&self) -> &[(u32, u32)] {
        &self.sizes
    }

    /// The epoch that the batch belongs to.
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// Its index in that epoch.
    pub fn step(&self) -> u64 {
        self.step
    }
}

fn by_view<T>(infos: &[Vec<ViewInfo>], fact: impl Fn(&ViewInfo) -> T) -> Vec<Vec<T>> {
    infos.iter().map(|view| view.iter().map(&fact).collect()).collect()
}
