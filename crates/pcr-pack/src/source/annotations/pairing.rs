//! Matches images with the files that annotate them, by their names.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::sample::categories::MASK_FIELD;
use crate::source::annotations::class_list::is_class_list;
use crate::source::annotations::{text, yolo};
use crate::source::folder::files_and_paths;
use crate::source::names::{fold, has_image_extension, split_key, strip_ending};
use crate::source::options::{Format, Options};
use crate::source::roles::{bare_stem, is_mask_name};

/// This many of a folder's text or XML files tell whether they hold boxes.
const PEEKED_FILES: usize = 16;

/// A file's path under its folder, and its whole path.
type Named = (String, PathBuf);

/// The files of one kind in one folder.
pub(super) struct Targets {
    /// `Voc`, `Yolo` or `Masks`.
    pub format: Format,
    pub field: &'static str,
    pub folder: PathBuf,
    pub files: Vec<Named>,
    /// For each image, its place in `files`.
    pub of_image: Vec<Option<usize>>,
}

pub(super) struct Pairing {
    pub images: Vec<Named>,
    /// At most one for each field.
    pub targets: Vec<Targets>,
    /// Files among the images that are neither those nor annotations.
    pub others: Vec<String>,
}

impl Pairing {
    /// `folders` may hold annotations. One of them may be `images` itself.
    pub fn find(images: &Path, folders: &[PathBuf], options: &Options) -> Result<Self> {
        let (mut pictures, mut others): (Vec<_>, Vec<_>) =
            files_and_paths(images)?.partition(|(key, _)| has_image_extension(key));
        pictures.retain(|(_, path)| {
            !folders.iter().any(|f| f != images && f.starts_with(images) && path.starts_with(f))
        });
        let mut targets = Vec::<Targets>::new();
        for folder in folders {
            let (masks, mut documents): (Vec<_>, Vec<_>) = match folder == images {
                true => (take_masks(&mut pictures, options), std::mem::take(&mut others)),
                false => files_and_paths(folder)?.partition(|(key, _)| has_image_extension(key)),
            };
            let mut take = |extension| {
                let has_it = |(key, _): &mut Named| {
                    strip_ending(key, &[extension]).is_some() && !is_class_list(split_key(key).1)
                };
                documents.extract_if(.., has_it).collect()
            };
            let is_objects = text::name(folder).starts_with("SegmentationObject");
            for (format, field, files) in [
                (Format::Voc, "boxes", take("xml")),
                (Format::Yolo, "boxes", take("txt")),
                (Format::Masks, if is_objects { "instance_mask" } else { MASK_FIELD }, masks),
            ] {
                let of_image = matches(&pictures, &files);
                let found = Targets { format, field, folder: folder.clone(), files, of_image };
                if found.are_annotations(folder == images, options)? {
                    targets.push(found);
                } else if folder == images {
                    documents.extend(found.files);
                }
            }
            if folder == images {
                others = documents;
            }
        }
        // Some exports have the same boxes in both forms, and only VOC's names its classes.
        if targets.iter().any(|found| found.format == Format::Voc) {
            targets.retain(|found| found.format != Format::Yolo);
        }
        targets.sort_by_key(|found| found.field);
        if let Some([a, b]) = targets.windows(2).find(|two| two[0].field == two[1].field) {
            let remedy = match a.format {
                Format::Masks => "give this folder as the source, and one of those as `masks`",
                _ => "move one of them away",
            };
            let (a, b) = (a.folder.display(), b.folder.display());
            return Err(Error::in_source(
                images,
                format!("both {a} and {b} annotate its images; {remedy}"),
            ));
        }
        others.retain(|(key, _)| !is_class_list(split_key(key).1));
        Ok(Self {
            images: pictures,
            targets,
            others: others.into_iter().map(|(key, _)| key).collect(),
        })
    }
}

impl Targets {
    fn are_annotations(&self, are_among_images: bool, options: &Options) -> Result<bool> {
        let is_wanted = options.format.is_none_or(|format| {
            format == self.format || (format == Format::Voc && self.format == Format::Masks)
        });
        let matched = || self.of_image.iter().flatten().map(|&at| &self.files[at].1);
        if !is_wanted || matched().next().is_none() {
            return Ok(false);
        } else if self.format == Format::Masks || options.format.is_some() {
            return Ok(true);
        }
        let mut are_blank = true;
        for path in matched().step_by(matched().count().div_ceil(PEEKED_FILES)) {
            let start = text::peek(path, 1 << 16)?;
            if holds_boxes(&start, self.format) {
                return Ok(true);
            }
            are_blank &= start.trim().is_empty();
        }
        // Text beside an image is more often its caption, but a folder called `labels` has no such doubt.
        Ok(!are_among_images
            && (are_blank || text::name(&self.folder).eq_ignore_ascii_case("labels")))
    }

    /// The files that annotate no image.
    pub fn orphans(&self) -> Result<Vec<&Named>> {
        let mut is_used = vec![false; self.files.len()];
        self.of_image.iter().flatten().for_each(|&at| is_used[at] = true);
        let mut orphans = Vec::new();
        for (file, _) in self.files.iter().zip(is_used).filter(|(_, is_used)| !is_used) {
            if self.format == Format::Masks
                || holds_boxes(&text::peek(&file.1, 1 << 16)?, self.format)
            {
                orphans.push(file);
            }
        }
        Ok(orphans)
    }
}

pub(in crate::source) fn holds_boxes(start: &str, format: Format) -> bool {
    match format {
        Format::Voc => start.contains("<annotation") && !start.contains("<annotations"),
        _ => text::lines(start).next().is_some_and(|(_, line)| yolo::is_row(line)),
    }
}

/// Takes out the files that are named as masks, if they are the masks of the others.
fn take_masks(pictures: &mut Vec<Named>, options: &Options) -> Vec<Named> {
    let (masks, images): (Vec<_>, Vec<_>) =
        pictures.iter().cloned().partition(|(key, _)| is_mask_name(split_key(key).1));
    let matched = matches(&images, &masks).into_iter().flatten().count();
    if matched == 0
        || (matched * 2 < images.len().max(masks.len()) && options.format != Some(Format::Masks))
    {
        return Vec::new();
    }
    *pictures = images;
    masks
}

pub(super) fn stem(key: &str) -> &str {
    key.rsplit_once('.').map_or(key, |(stem, _)| stem)
}

/// For each image, the place of its file. Names that are only alike count if no others are as alike.
fn matches(images: &[Named], files: &[Named]) -> Vec<Option<usize>> {
    let forms: [fn(&str) -> String; 3] = [
        |stem| stem.into(),
        |stem| fold(split_key(stem).0) + &bare_stem(split_key(stem).1),
        |stem| bare_stem(split_key(stem).1),
    ];
    let (mut found, mut is_used) = (vec![None; images.len()], vec![false; files.len()]);
    for (pass, form) in forms.into_iter().enumerate() {
        // The place of the one name that has each form.
        let unique = |names: &mut dyn Iterator<Item = (usize, &Named)>| {
            let mut places = HashMap::new();
            for (at, (key, _)) in names {
                places.entry(form(stem(key))).and_modify(|place| *place = None).or_insert(Some(at));
            }
            places
        };
        let free = unique(&mut files.iter().enumerate().filter(|(at, _)| !is_used[*at]));
        // Folders are passed over only if the two trees differ throughout.
        if free.is_empty() || (pass == 2 && is_used.contains(&true)) {
            break;
        }
        let pairs: Vec<_> = if pass == 0 {
            images.iter().enumerate().map(|(at, (key, _))| (form(stem(key)), Some(at))).collect()
        } else {
            Vec::from_iter(unique(
                &mut images.iter().enumerate().filter(|(at, _)| found[*at].is_none()),
            ))
        };
        for (form, image) in pairs {
            if let (Some(image), Some(&Some(file))) = (image, free.get(&form)) {
                (found[image], is_used[file]) = (Some(file), true);
            }
        }
    }
    found
}
