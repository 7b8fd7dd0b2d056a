//! Images that have their annotations in files of their own: VOC's XML, YOLO's text, and masks.

mod selection;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::{Result, Verdict};
use crate::image::mask::{Colour, voc_colours};
use crate::parallel::map_in_order;
use crate::sample::categories::MASK_FIELD;
use crate::sample::item::Item;
use crate::source::annotations::class_list::ClassList;
use crate::source::annotations::draft::Draft;
use crate::source::annotations::pairing::{Pairing, Targets};
use crate::source::annotations::text::{self, MAX_TEXT_BYTES};
use crate::source::annotations::voc::Voc;
use crate::source::annotations::yolo;
use crate::source::categories::{Categories, Id, Numbering};
use crate::source::labels::typed::folder_name;
use crate::source::names::some_of;
use crate::source::options::{Format, Options};
use crate::storage;

/// A folder of images, or those of them that a list names.
#[derive(Clone)]
pub(in crate::source) struct Paired {
    folder: Arc<Folder>,
    /// Places among the folder's images.
    pub chosen: Vec<usize>,
    remarks: Vec<Item>,
}

struct Folder {
    path: PathBuf,
    format: Format,
    pairing: Pairing,
    classes: ClassList,
    voc_colours: Vec<Colour>,
    /// Each XML file. All are read at the start, since they have the names of the classes.
    voc: Vec<Verdict<Voc>>,
}

impl Paired {
    /// `targets` are the folders that may have the annotations, and `classes` finds the list for a format.
    pub fn open(
        images: &Path,
        targets: &[PathBuf],
        classes: &dyn Fn(Format) -> Result<ClassList>,
        options: &Options,
    ) -> Result<Self> {
        let pairing = Pairing::find(images, targets, options)?;
        let of = |format| pairing.targets.iter().find(|targets| targets.format == format);
        let is_voc_folder = |t: &Targets| text::name(&t.folder).starts_with("SegmentationClass");
        let format = match (of(Format::Voc), of(Format::Yolo)) {
            (_, Some(_)) => Format::Yolo,
            (None, _) if !pairing.targets.iter().any(is_voc_folder) => Format::Masks,
            _ => Format::Voc,
        };
        let mut voc = Vec::new();
        if let Some(targets) = of(Format::Voc) {
            let files = targets.files.iter().map(|(_, path)| Ok(path));
            let read = |(): &mut (), path: &PathBuf| {
                Ok(text::read(path, MAX_TEXT_BYTES, options)?.and_then(|xml| Voc::parse(&xml)))
            };
            map_in_order(storage::concurrency(images), files, read, |file| {
                voc.push(file);
                Ok(())
            })?;
        }
        let mut remarks = Vec::from_iter(pairing.others.iter().cloned().map(Item::Ignored));
        for targets in &pairing.targets {
            let folder = text::name(&targets.folder);
            let reason = "it annotates no image, or has the name of another file that could; add \
                          the image, or remove it";
            let orphans = targets.orphans()?.into_iter();
            remarks
                .extend(orphans.map(|(key, _)| Item::rejected(format!("{folder}/{key}"), reason)));
        }
        let classes =
            if pairing.targets.is_empty() { ClassList::default() } else { classes(format)? };
        let chosen = (0..pairing.images.len()).collect();
        let folder = Folder {
            path: images.into(),
            format,
            pairing,
            classes,
            voc_colours: voc_colours(),
            voc,
        };
        Ok(Self { folder: folder.into(), chosen, remarks })
    }

    pub fn has_annotations(&self) -> bool {
        !self.folder.pairing.targets.is_empty()
    }

    pub fn format(&self) -> Format {
        self.folder.format
    }

    pub fn path(&self) -> &Path {
        &self.folder.path
    }

    /// For annotations that several folders of images share.
    pub fn forget_orphans(&mut self) {
        self.remarks.retain(|remark| !matches!(remark, Item::Rejected(_)));
    }

    fn key(&self, at: usize) -> &str {
        &self.folder.pairing.images[at].0
    }

    pub(super) fn categories(&self) -> Categories {
        let listed = self.folder.classes.names.iter();
        let named = self.folder.voc.iter().flatten().flat_map(|voc| &voc.names);
        Categories {
            by_id: listed.map(|(&number, name)| (Id::Number(number), name.clone())).collect(),
            unnumbered: named.cloned().collect(),
            of_images: false,
            of_boxes: self.has_annotations(),
        }
    }

    pub(super) fn evidence(&self) -> String {
        let each = self.folder.pairing.targets.iter().map(|targets| {
            let what = match targets.format {
                Format::Voc => "Pascal VOC's XML files",
                Format::Yolo => "YOLO's labels",
                _ => "masks",
            };
            format!("{what} in {}", targets.folder.display())
        });
        let classes = &self.folder.classes;
        let list = (!classes.names.is_empty())
            .then(|| format!("class names in {}", classes.path.display()));
        let all =
            Some(Vec::from_iter(each.chain(list)).join(", and ")).filter(|all| !all.is_empty());
        format!("{} has {}", self.path().display(), all.as_deref().unwrap_or("no annotations"))
    }

    pub(super) fn images(&self) -> impl Iterator<Item = (String, Verdict<PathBuf>)> {
        let images = self.chosen.iter().map(|&at| self.folder.pairing.images[at].clone());
        images.map(|(key, path)| (key, Ok(path)))
    }

    pub(super) fn draft(
        &self,
        at: usize,
        numbering: &Numbering,
        options: &Options,
    ) -> Result<Verdict<Draft<'_>>> {
        let (Folder { pairing, classes, voc, voc_colours, format, .. }, image) =
            (&*self.folder, self.chosen[at]);
        let (mut draft, mut masks) = (Ok(Draft::default()), Vec::new());
        for targets in &pairing.targets {
            let place = targets.of_image[image];
            let path = place.map(|at| targets.files[at].1.as_path());
            let about = |cause| format!("in {}, {cause}", path.map(text::name).unwrap_or_default());
            match targets.format {
                Format::Voc => {
                    let file = place.map_or(Ok(Voc::default()), |at| voc[at].clone());
                    draft = file.map(|file| file.draft(numbering)).map_err(about);
                }
                Format::Yolo => {
                    let text = path.map_or(Ok(Ok(String::new())), |path| {
                        text::read(path, MAX_TEXT_BYTES, options)
                    })?;
                    let objects = text.and_then(|text| yolo::parse(&text, classes, numbering));
                    draft = objects
                        .map(|objects| Draft { objects: Some(objects), ..Draft::default() })
                        .map_err(about);
                }
                _ => {
                    let is_listed = targets.field == MASK_FIELD
                        && (*format != Format::Voc || !classes.colours.is_empty());
                    let colours = if is_listed { &classes.colours } else { voc_colours };
                    masks.extend(path.map(|path| (targets.field, path, &colours[..])));
                }
            }
        }
        Ok(draft.map(|draft| Draft { masks, ..draft }))
    }

    pub(super) fn remarks(&self, options: &Options) -> Vec<Item> {
        let (mut remarks, Folder { pairing, format, classes, .. }) =
            (self.remarks.clone(), &*self.folder);
        for targets in &pairing.targets {
            let bare = self.chosen.iter().filter(|&&at| targets.of_image[at].is_none());
            let (bare, folder) = (some_of(bare.map(|&at| self.key(at))), targets.folder.display());
            remarks.extend((!bare.is_empty()).then(|| match (targets.format, format) {
                (Format::Masks, Format::Masks) => {
                    Item::Warning(format!("{folder} has no mask for {bare}"))
                }
                (Format::Masks, _) => Item::Note(format!("{folder} has no mask for {bare}")),
                _ => {
                    Item::Note(format!("{folder} has no file for {bare}, so they have no objects"))
                }
            }));
        }
        if *format == Format::Yolo && classes.names.is_empty() {
            let note = "no data.yaml or classes.txt names the classes; `classes_from` takes a list of them";
            remarks.push(Item::Note(note.into()));
        }
        let folder = |at: Option<&usize>| folder_name(self.key(*at?));
        let [first, last] = [self.chosen.first(), self.chosen.last()].map(folder);
        if *format == Format::Masks
            && self.has_annotations()
            && first != last
            && !(options.labels_from_folders || options.no_labels)
        {
            remarks.push(Item::Warning(format!(
                "the samples have no labels, but lie in folders such as {}; pass `labels_from_folders` \
                 if those are the classes",
                some_of(first.into_iter().chain(last))
            )));
        }
        remarks
    }
}
