//! A COCO file's text, and where each image and its annotations lie in it.
//!
//! Parsed JSON takes many times its text's size, so an image's annotations are parsed only when it is read.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::Path;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value as Json};

use crate::error::{Error, Result, Verdict};
use crate::source::annotations::text;
use crate::source::categories::{Categories, Id};
use crate::source::options::Options;

const MAX_FILE_BYTES: u64 = 16 << 30;
const MAX_KEYPOINTS: usize = 4096;

pub(super) type Members = Map<String, Json>;

#[derive(Default)]
pub(super) struct Index {
    text: String,
    images: Vec<Range<usize>>,
    /// Sorted by image, whose place in `images` each starts with.
    annotations: Vec<(usize, Range<usize>)>,
    /// How many annotations each id has that no image has.
    pub unknown_images: BTreeMap<Id, u64>,
    pub contents: Contents,
}

/// What any of the annotations has.
#[derive(Clone, Copy, Default)]
pub(super) struct Contents {
    pub boxes: bool,
    pub segmentation: bool,
    pub captions: bool,
    /// The most keypoints that one has.
    pub points: usize,
}

#[derive(Deserialize)]
struct File<'a> {
    #[serde(borrow)]
    images: Vec<&'a RawValue>,
    #[serde(borrow)]
    annotations: Option<Vec<&'a RawValue>>,
    categories: Option<Vec<Members>>,
}

#[derive(Deserialize)]
struct Image {
    id: Json,
    file_name: Option<String>,
    /// LVIS has no file names.
    coco_url: Option<Json>,
}

#[derive(Deserialize)]
struct Annotation<'a> {
    image_id: Json,
    #[serde(borrow)]
    category_id: Option<&'a RawValue>,
    bbox: Option<&'a RawValue>,
    segmentation: Option<&'a RawValue>,
    keypoints: Option<&'a RawValue>,
    caption: Option<&'a RawValue>,
    segments_info: Option<&'a RawValue>,
}

impl Index {
    pub fn read(path: &Path, options: &Options) -> Result<(Self, Categories)> {
        let read = |text: String| {
            let mut index = Self::default();
            let categories = index.fill(&text)?;
            Ok((Self { text, ..index }, categories))
        };
        let text = text::read(path, MAX_FILE_BYTES, options)?;
        text.and_then(read).map_err(|cause| Error::in_source(path, cause))
    }

    fn fill(&mut self, text: &str) -> Verdict<Categories> {
        let file: File<'_> = serde_json::from_str(text).map_err(|cause| {
            format!("it is not COCO's JSON ({cause}); fix it, or copy it again")
        })?;
        let span = |raw: &RawValue| {
            let start = raw.get().as_ptr().addr() - text.as_ptr().addr();
            start..start + raw.get().len()
        };
        let mut places = HashMap::with_capacity(file.images.len());
        for (at, raw) in file.images.into_iter().enumerate() {
            let refuse = |cause: &str| format!("entry {} of its images {cause}; fix it", at + 1);
            let image: Image = parse(raw.get()).map_err(|cause| refuse(&cause))?;
            let id = to_id(&image.id).ok_or_else(|| refuse("has no integer or text as its id"))?;
            if image.file_name().is_none() {
                return Err(refuse("has no file_name"));
            } else if places.insert(id.clone(), at).is_some() {
                return Err(refuse(&format!("has the id {id}, as an earlier one does")));
            }
            self.images.push(span(raw));
        }
        let mut categories = Categories::default();
        let is_empty = file.annotations.as_ref().is_some_and(Vec::is_empty);
        let annotations = file.annotations.unwrap_or_default();
        self.annotations.reserve_exact(annotations.len());
        for (at, raw) in annotations.into_iter().enumerate() {
            let refuse =
                |cause: &str| format!("entry {} of its annotations {cause}; fix it", at + 1);
            let annotation: Annotation<'_> = parse(raw.get()).map_err(|cause| refuse(&cause))?;
            if annotation.segments_info.is_some() {
                return Err("panoptic annotations are not read; give the file of instances".into());
            }
            self.contents.add(&annotation).map_err(refuse)?;
            categories.of_images |= annotation.category_id.is_some();
            let id = to_id(&annotation.image_id)
                .ok_or_else(|| refuse("has no integer or text as its image_id"))?;
            match places.get(&id) {
                Some(&image) => self.annotations.push((image, span(raw))),
                None => *self.unknown_images.entry(id).or_default() += 1,
            }
        }
        self.annotations.sort_unstable_by_key(|(image, span)| (*image, span.start));
        categories.of_boxes = self.contents.boxes;
        // An empty list says that the images have no objects, and no list that nobody knows.
        self.contents.boxes |= is_empty;
        for (number, category) in (1..).zip(file.categories.unwrap_or_default()) {
            let refuse = |cause| format!("entry {number} of its categories {cause}; fix it");
            let id = category.get("id").and_then(to_id).ok_or_else(|| refuse("has no id"))?;
            let name = match category.get("name") {
                Some(Json::String(name)) if !name.trim().is_empty() => name.clone(),
                Some(Json::Number(name)) => name.to_string(),
                _ => id.to_string(),
            };
            if categories.by_id.insert(id, name.clone()).is_some_and(|other| other != name) {
                return Err(refuse("has the id of an earlier one"));
            }
        }
        Ok(categories)
    }

    /// The number of images.
    pub fn len(&self) -> usize {
        self.images.len()
    }

    pub fn annotation_count(&self) -> usize {
        self.annotations.len()
    }

    pub fn file_name(&self, at: usize) -> String {
        let image = parse::<Image>(&self.text[self.images[at].clone()]);
        image.ok().and_then(|image| image.file_name()).unwrap_or_default()
    }

    /// An image, and its annotations in the file's order.
    pub fn get(&self, at: usize) -> Verdict<(Members, Vec<Members>)> {
        let members = |span: &Range<usize>| {
            parse(&self.text[span.clone()]).map_err(|cause| format!("an entry {cause}; fix it"))
        };
        let first = self.annotations.partition_point(|(image, _)| *image < at);
        let own = self.annotations[first..].iter().take_while(|(image, _)| *image == at);
        Ok((
            members(&self.images[at])?,
            own.map(|(_, span)| members(span)).collect::<Verdict<_>>()?,
        ))
    }
}

impl Image {
    fn file_name(&self) -> Option<String> {
        let in_url = || {
            let url = self.coco_url.as_ref()?.as_str()?;
            Some(url[url.rmatch_indices('/').nth(1)?.0 + 1..].into())
        };
        self.file_name.clone().or_else(in_url)
    }
}

impl Contents {
    fn add(&mut self, annotation: &Annotation<'_>) -> Result<(), &'static str> {
        let is_filled = |raw: Option<&RawValue>| {
            raw.is_some_and(|raw| raw.get().contains(|c: char| c.is_ascii_digit()))
        };
        let keypoints = annotation.keypoints.filter(|&raw| is_filled(Some(raw)));
        let points = keypoints.map_or(0, |raw| raw.get().split(',').count().div_ceil(3));
        self.points = self.points.max(points);
        self.segmentation |= is_filled(annotation.segmentation);
        self.boxes |= is_filled(annotation.bbox) || self.segmentation || points > 0;
        self.captions |= annotation.caption.is_some();
        if points > MAX_KEYPOINTS { Err("is past the limit of 4,096 keypoints") } else { Ok(()) }
    }
}

fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Verdict<T> {
    serde_json::from_str(text).map_err(|cause| format!("cannot be read ({cause} of the entry)"))
}

/// 7, 7.0 and "7" are one id, since programs mix them up. "007" is another.
pub(super) fn to_id(json: &Json) -> Option<Id> {
    let text = match json {
        Json::String(text) => text.clone(),
        Json::Number(number) => number.to_string().trim_end_matches(".0").into(),
        _ => return None,
    };
    let number = text.parse().ok().filter(|number: &i64| number.to_string() == text);
    Some(number.map_or(Id::Text(text), Id::Number))
}
