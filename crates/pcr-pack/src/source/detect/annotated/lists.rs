//! Divides annotated images by the lists of their splits: VOC's `ImageSets`, or Darknet's `train.txt`.

use std::path::{Path, PathBuf};

use crate::error::{Context, Result};
use crate::sample::item::Item;
use crate::source::annotations::Annotated;
use crate::source::annotations::paired::Paired;
use crate::source::names::{is_clutter, strip_ending};
use crate::source::options::{Format, Options};
use crate::source::reader::{Kind, Reader};
use crate::source::splits::is_split_name;
use crate::storage;

/// Where lists lie, and what their splits' names start with if an earlier folder had lists too.
const FOLDERS: [(&str, &str); 3] =
    [("ImageSets/Main", ""), ("ImageSets", ""), ("ImageSets/Segmentation", "segmentation_")];

pub(super) fn reader(paired: Paired, split: Option<String>) -> Reader {
    let path = paired.path().to_owned();
    Reader { split, ..Reader::new(&path, Kind::Annotated(Annotated::of_paired(paired).into())) }
}

/// A split without annotations takes the format of the others.
pub(super) fn as_format(mut reader: Reader, format: Format) -> Reader {
    if let Kind::Annotated(annotated) = &mut reader.kind {
        annotated.format = format;
    }
    reader
}

/// Tells of the folders in `folder` that are not read.
pub(super) fn ignoring(
    mut readers: Vec<Reader>,
    folder: &str,
    names: &[impl AsRef<str>],
) -> Vec<Reader> {
    if let Some(first) = readers.first_mut() {
        first
            .remarks
            .extend(names.iter().map(|name| Item::Ignored(format!("{folder}{}/", name.as_ref()))));
    }
    readers
}

/// A reader for each list in `folder` or its `ImageSets`, or else one for all the images.
pub(super) fn readers(all: Paired, folder: &Path, options: &Options) -> Result<Vec<Reader>> {
    let mut parts = Vec::<(String, Paired)>::new();
    for (place, prefix) in FOLDERS.into_iter().filter(|_| !options.no_splits) {
        let mut found = in_folder(&all, &folder.join(place), true, options)?;
        let is_known = |(name, part): &(String, Paired)| {
            parts.iter().any(|(other, known)| other == name && known.chosen == part.chosen)
        };
        if parts.is_empty() {
            parts = found;
        } else if !prefix.is_empty() && !found.iter().all(is_known) {
            found.iter_mut().for_each(|(name, _)| name.insert_str(0, prefix));
            parts.append(&mut found);
        }
    }
    if parts.is_empty() && !options.no_splits {
        parts = in_folder(&all, folder, false, options)?;
    }
    // `trainval` would store the images of `train` and `val` once more.
    let names: Vec<_> = parts.iter().map(|(name, _)| name.clone()).collect();
    parts.retain(|(name, _)| {
        let has = |half| names.contains(&name.replace("trainval", half));
        let is_asked_for = options.split.is_some() && options.wants(Some(name));
        is_asked_for || !(name.ends_with("trainval") && has("train") && has("val"))
    });
    if parts.is_empty() {
        return Ok(vec![reader(all, None)]);
    }
    let warnings = all.left_out(&Vec::from_iter(parts.iter().map(|(_, part)| part)));
    let has_splits = parts.len() > 1 || options.split.is_some();
    let each = parts.into_iter().map(|(name, part)| reader(part, has_splits.then_some(name)));
    let mut readers: Vec<_> = each.collect();
    readers[0].remarks = warnings;
    Ok(readers)
}

/// `are_sure` tells that the folder is meant for such lists.
fn in_folder(
    all: &Paired,
    folder: &Path,
    are_sure: bool,
    options: &Options,
) -> Result<Vec<(String, Paired)>> {
    if !storage::is_dir(folder) {
        return Ok(Vec::new());
    }
    let mut names = storage::names(folder).cannot("list", folder)?;
    names.sort();
    let mut parts = Vec::new();
    for name in names.iter().filter_map(|name| name.to_str()).filter(|name| !is_clutter(name)) {
        let Some(stem) = strip_ending(name, &["txt"]).filter(|stem| is_split_name(stem)) else {
            continue;
        };
        let path: PathBuf = folder.join(name);
        // Among images, `train_7.txt` has the labels of `train_7.jpg`.
        if folder == all.path() && stem.contains(|c: char| c.is_ascii_digit()) {
            continue;
        }
        let (part, missing) = all.select(&path, options)?;
        // VOC also has a list for each class, such as `cat_train.txt`, whose lines end in 1 or -1.
        if part.chosen.len() > missing || (are_sure && missing > 0 && !stem.contains('_')) {
            parts.push((stem.into(), part));
        }
    }
    Ok(parts)
}
