//! Images with boxes, keypoints, captions or masks: COCO, Pascal VOC, YOLO, and folders of masks.
//!
//! Each format gives a draft of an image's annotations. The draft is checked against the image's
//! header, and brought into the pixels of the upright image.

pub(super) mod text;
pub(super) mod yaml;

pub(super) mod class_list;
mod objects;

mod draft;

pub(super) mod coco;
mod voc;
mod yolo;

pub(super) mod pairing;

pub(super) mod paired;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::error::{Result, Verdict};
use crate::parallel::map_in_order;
use crate::sample::item::Item;
use crate::source::annotations::coco::Coco;
use crate::source::annotations::draft::{Draft, Finding};
use crate::source::annotations::paired::Paired;
use crate::source::categories::{Categories, Numbering};
use crate::source::labels::typed::of_folder;
use crate::source::names::some_of;
use crate::source::options::{Format, Options};
use crate::source::sink::Sink;
use crate::storage;

/// A split that is not being packed lends the fields of this many samples.
const LENT_SAMPLES: usize = 2000;

/// A key, and its file or why it has none.
type Image = (String, Verdict<PathBuf>);

pub(super) struct Annotated {
    pub format: Format,
    pub categories: Categories,
    samples: Samples,
}

enum Samples {
    Coco(Box<Coco>),
    Paired(Paired),
}

impl Annotated {
    pub fn of_coco((coco, categories): (Coco, Categories)) -> Self {
        Self { format: Format::Coco, categories, samples: Samples::Coco(coco.into()) }
    }

    pub fn of_paired(paired: Paired) -> Self {
        Self {
            format: paired.format(),
            categories: paired.categories(),
            samples: Samples::Paired(paired),
        }
    }

    pub fn evidence(&self, path: &Path) -> String {
        match &self.samples {
            Samples::Coco(coco) => coco.evidence(path),
            Samples::Paired(paired) => paired.evidence(),
        }
    }

    /// `path` is the reader's.
    pub fn read(&self, path: &Path, options: &Options, sink: &mut Sink) -> Result<()> {
        let (numbering, is_wanted) = (sink.numbering.clone(), sink.is_wanted());
        declare(&numbering, sink)?;
        let (remarks, images): (_, Box<dyn Iterator<Item = Image>>) = match &self.samples {
            Samples::Coco(coco) => (coco.remarks().collect(), Box::new(coco.images())),
            Samples::Paired(paired) => (paired.remarks(options), Box::new(paired.images())),
        };
        remarks.into_iter().try_for_each(|remark| sink.put(remark))?;
        let images = images.enumerate().take(if is_wanted { usize::MAX } else { LENT_SAMPLES });
        let sample = |(): &mut (), (at, (key, image)): (usize, Image)| {
            let draft = self.draft(at, &numbering, options)?;
            let checked = match image.and_then(|image| Ok((image, draft?))) {
                Ok((image, mut draft)) => {
                    let findings =
                        if is_wanted { draft.check(&image, options)? } else { Ok(Vec::new()) };
                    findings.map(|findings| (image, draft, findings))
                }
                Err(reason) => Err(reason),
            };
            Ok(match checked {
                Ok((image, mut draft, findings)) => {
                    if options.labels_from_folders {
                        draft.label = of_folder(&key);
                    }
                    (draft.unchecked(key, image).into(), findings)
                }
                Err(reason) => (Item::rejected(key, reason), Vec::new()),
            })
        };
        let mut keys = BTreeMap::<Finding, Vec<String>>::new();
        map_in_order(storage::concurrency(path), images.map(Ok), sample, |(item, findings)| {
            if let Item::Sample(input) = &item {
                findings
                    .into_iter()
                    .for_each(|f| keys.entry(f).or_default().push(input.key.clone()));
            }
            sink.put(item)
        })?;
        keys.into_iter().try_for_each(|(finding, keys)| sink.put(remark(finding, &keys)))
    }

    fn draft(
        &self,
        at: usize,
        numbering: &Numbering,
        options: &Options,
    ) -> Result<Verdict<Draft<'_>>> {
        match &self.samples {
            Samples::Coco(coco) => Ok(coco.draft(at, numbering, options)),
            Samples::Paired(paired) => paired.draft(at, numbering, options),
        }
    }
}

fn declare(numbering: &Numbering, sink: &mut Sink) -> Result<()> {
    let names = || numbering.names.iter().flatten().cloned();
    if numbering.names.is_empty() {
        Ok(())
    } else if numbering.is_classification {
        sink.put(Item::Classes(names().collect()))?;
        names().try_for_each(|name| sink.put(Item::Class(name)))
    } else {
        if !numbering.keeps_ids {
            let note =
                "the category ids are too large or no numbers, so the classes are numbered from 1";
            sink.put(Item::Note(note.into()))?;
        }
        sink.put(Item::Categories(numbering.names.clone()))
    }
}

fn remark(finding: Finding, keys: &[String]) -> Item {
    let keys = some_of(keys);
    match finding {
        Finding::Clipped => {
            Item::Note(format!("boxes that passed the edge were clipped in {keys}"))
        }
        Finding::Turned => Item::Note(format!(
            "EXIF turns {keys}, whose annotations were of the stored image, and are now upright too"
        )),
        Finding::TakenAsUpright => Item::Warning(format!(
            "EXIF turns {keys}, whose annotations are taken to be of the upright image; if the tool \
             that made them ignored EXIF, pass `stored_frame`"
        )),
        Finding::JpegMask => Item::Warning(format!(
            "the masks of {keys} are JPEGs, which blur the values at edges; they are kept as they decode"
        )),
    }
}
