//! COCO's JSON: instances, keypoints and captions, and classification as iNaturalist has it.

mod index;
mod places;
mod sample;

use std::path::{Path, PathBuf};

use crate::error::{Result, Verdict};
use crate::sample::item::Item;
use crate::source::annotations::coco::index::Index;
use crate::source::annotations::coco::places::Places;
use crate::source::annotations::draft::Draft;
use crate::source::annotations::text;
use crate::source::categories::{Categories, Numbering};
use crate::source::names::strip_ending;
use crate::source::options::Options;
pub(in crate::source) use places::split_in_name;

/// The first keys of a COCO file come within this many bytes.
const PEEKED_BYTES: u64 = 1 << 20;

pub(in crate::source) struct Coco {
    name: String,
    index: Index,
    places: Places,
}

/// Whether a file starts as COCO's JSON does.
pub(in crate::source) fn is_coco(path: &Path) -> Result<bool> {
    let start = text::peek(path, PEEKED_BYTES)?;
    let has = |keys: &[&str]| keys.iter().any(|key| start.contains(&format!("\"{key}\"")));
    let is_json_lines = strip_ending(&text::name(path), &["jsonl", "ndjson"]).is_some()
        || start.trim_start().lines().skip(1).any(|line| line.starts_with("{\""))
            && start.trim_start().lines().next().is_some_and(|line| line.trim_end().ends_with('}'));
    Ok(start.trim_start().starts_with('{')
        && has(&["images", "annotations", "categories"])
        && has(&["file_name", "image_id", "supercategory"])
        && !is_json_lines)
}

impl Coco {
    /// The inner error tells that its images were not found.
    pub fn open(path: &Path, options: &Options) -> Result<Verdict<(Self, Categories)>> {
        let (index, categories) = Index::read(path, options)?;
        let places = Places::find(path, &index, options);
        Ok(places.map(|places| (Self { name: text::name(path), index, places }, categories)))
    }

    pub(super) fn evidence(&self, path: &Path) -> String {
        let (images, annotations) = (self.index.len(), self.index.annotation_count());
        let (path, folder) = (path.display(), self.places.root().display());
        format!(
            "{path} is COCO JSON, with {annotations} annotations of {images} images in {folder}"
        )
    }

    /// Each image's key, and its path or why it has none.
    pub(super) fn images(&self) -> impl Iterator<Item = (String, Verdict<PathBuf>)> {
        let mut places = self.places.clone();
        (0..self.index.len()).map(move |at| {
            let name = self.index.file_name(at);
            match places.find_file(&name) {
                Some((key, path)) => (key, Ok(path)),
                None => {
                    let (list, root) = (&self.name, places.root().display());
                    let remedy = "add it, or give its folder as another `root`";
                    (
                        name,
                        Err(format!(
                            "{list} lists it, and there is no such file in {root}; {remedy}"
                        )),
                    )
                }
            }
        })
    }

    pub(super) fn draft(
        &self,
        at: usize,
        numbering: &Numbering,
        options: &Options,
    ) -> Verdict<Draft<'_>> {
        sample::draft(&self.index, at, numbering, options)
            .map_err(|cause| format!("in {}, {cause}", self.name))
    }

    pub(super) fn remarks(&self) -> impl Iterator<Item = Item> {
        self.index.unknown_images.iter().map(|(id, count)| {
            let reason = format!(
                "{} has {count} annotations for it, but no image with this id; list the image, or \
                 remove them",
                self.name
            );
            Item::rejected(format!("image id {id}"), reason)
        })
    }
}
