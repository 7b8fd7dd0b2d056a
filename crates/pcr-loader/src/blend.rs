//! Several datasets, mixed by weight.

use std::collections::HashMap;
use std::sync::Arc;

use pcr_format::Level;

use crate::dataset::Dataset;
use crate::options::ClassLists;

/// Datasets that one loader mixes, so that each has its share of every batch.
///
/// ```
/// use pcr_loader::{Blend, BlendSource, Builder, Dataset, Level};
/// # let site = pcr_testkit::site::Site::new();
/// # let (photos, drawings) = (site.dataset(), site.dataset());
///
/// let photos = BlendSource::new(Dataset::open(photos)?).level(Level::Standard);
/// let drawings = BlendSource::new(Dataset::open(drawings)?);
/// let blend = Blend::new([photos, drawings]).weights([0.7, 0.3]);
/// let batch = Builder::from_blend(blend).batch_size(10).build()?.epoch(0).next().unwrap()?;
/// assert_eq!(batch.sources().iter().filter(|&&source| source == 0).count(), 7);
/// # Ok::<(), pcr_loader::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Blend {
    pub(crate) sources: Vec<BlendSource>,
    pub(crate) weights: Option<Vec<f64>>,
    pub(crate) class_lists: ClassLists,
}

/// One dataset of a [`Blend`].
#[derive(Clone, Debug)]
#[must_use]
pub struct BlendSource {
    pub(crate) dataset: Dataset,
    pub(crate) level: Option<Level>,
    pub(crate) subset: Option<Arc<Vec<u64>>>,
}

impl BlendSource {
    /// All of `dataset`, at the loader's level.
    pub fn new(dataset: Dataset) -> Self {
        Self { dataset, level: None, subset: None }
    }

    /// Reads it at this level, whatever the loader's is.
    pub fn level(self, level: Level) -> Self {
        Self { level: Some(level), ..self }
    }

    /// Draws only these of its samples.
    pub fn subset(self, ids: impl IntoIterator<Item = u64>) -> Self {
        Self { subset: Some(Arc::new(ids.into_iter().collect())), ..self }
    }
}

impl From<Dataset> for BlendSource {
    fn from(dataset: Dataset) -> Self {
        Self::new(dataset)
    }
}

impl Blend {
    /// Takes datasets or [`BlendSource`]s. [`Batch::sources`](crate::Batch::sources) numbers them in this order.
    pub fn new(sources: impl IntoIterator<Item = impl Into<BlendSource>>) -> Self {
        let sources = sources.into_iter().map(Into::into).collect();
        Self { sources, weights: None, class_lists: ClassLists::Shared }
    }

    /// Each source's share of a batch. Only the ratios count. The default is its number of samples.
    pub fn weights(self, weights: impl IntoIterator<Item = f64>) -> Self {
        Self { weights: Some(weights.into_iter().collect()), ..self }
    }

    /// Whether classes of the same name are one class, which is the default.
    pub fn class_lists(self, class_lists: ClassLists) -> Self {
        Self { class_lists, ..self }
    }

    /// The name of each class, by the label that it has in the blend's batches.
    pub fn classes(&self) -> Vec<String> {
        self.number_classes().0
    }

    /// The blend's class names, and the place among them of each class of each source.
    pub(crate) fn number_classes(&self) -> (Vec<String>, Vec<Vec<i64>>) {
        let (mut names, mut numbers) = (Vec::new(), HashMap::new());
        let mut maps = vec![Vec::new(); self.sources.len()];
        for (source, map) in self.sources.iter().zip(&mut maps) {
            if self.class_lists == ClassLists::Separate {
                numbers.clear();
            }
            // Two classes of one dataset may have the same name, and must stay apart.
            let mut uses = HashMap::new();
            for name in source.dataset.manifest().classes() {
                let nth = *uses.entry(name).and_modify(|count| *count += 1).or_insert(0);
                map.push(*numbers.entry((name, nth)).or_insert_with(|| {
                    names.push(name.clone());
                    names.len() as i64 - 1
                }));
            }
        }
        (names, maps)
    }
}
