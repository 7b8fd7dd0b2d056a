//! Finds the folders of images and of their annotations, below any wrapping folders and splits.

use std::collections::BTreeMap;

use crate::error::{Error, Result};
use crate::source::annotations::pairing::holds_boxes;
use crate::source::annotations::text;
use crate::source::detect::annotated::coco;
use crate::source::detect::annotated::finder::Finder;
use crate::source::detect::annotated::lists::ignoring;
use crate::source::names::{is_among, some_of, strip_ending};
use crate::source::options::{Format, Options};
use crate::source::reader::Reader;
use crate::source::splits::{is_split_name, split_folders};
use crate::source::tree::listing::{Listing, Tree};
use crate::source::{extracted, roles};
use crate::storage;

const MAX_DEPTH: usize = 3;
/// More folders than this are classes, and are not searched.
const MAX_FOLDERS: usize = 8;
const PEEKED_FILES: usize = 16;

pub(super) fn readers(tree: &mut Tree, options: &Options) -> Result<Vec<Reader>> {
    let mut finder = Finder { tree, options };
    let (top, own) = ("", finder.tree.root.clone());
    if let Some(masks) = &options.masks {
        let readers = finder.mirrored(top, std::slice::from_ref(masks), top)?;
        let cause =
            format!("none of its files is named like an image in {}; check `masks`", own.display());
        return if readers.is_empty() { Err(Error::in_source(masks, cause)) } else { Ok(readers) };
    }
    let readers = finder.search(top, 0)?;
    if readers.is_empty() && options.format.is_some_and(|format| format != Format::Coco) {
        return finder.mirrored(top, &[own], top);
    }
    Ok(readers)
}

impl Finder<'_> {
    fn search(&mut self, folder: &str, depth: usize) -> Result<Vec<Reader>> {
        let (listing, format) = (self.tree.list(folder)?, self.options.format);
        // Roboflow's masks come with a `_classes.csv` that names their values.
        let is_table = |name| name != "_classes.csv" || listing.masks == 0;
        let is_extracted = storage::is_file(&self.tree.path(folder).join(extracted::NAME));
        if (is_extracted || listing.metadata_table().is_some_and(is_table)) && format.is_none() {
            return Ok(Vec::new());
        }
        let mut readers = match format {
            Some(Format::Coco) => Vec::new(),
            _ => self.side_by_side(folder, &listing)?,
        };
        // A COCO file beside YOLO's labels often covers only the split that is evaluated.
        let has_boxes = readers.iter().any(|reader| reader.format() != Format::Masks);
        if matches!(format, None | Some(Format::Coco)) && !has_boxes {
            let found = coco::in_folder(self.tree, folder, self.options)?;
            readers = if found.is_empty() { readers } else { found };
        }
        if readers.is_empty()
            && format != Some(Format::Coco)
            && self.has_annotations_among_images(folder, &listing)?
        {
            // Darknet's lists lie beside the folder, unless the folders are the splits.
            let path = self.tree.path(folder);
            let home = if is_split_name(&text::name(&path)) { folder } else { above(folder) };
            readers = self.mirrored(folder, &[path], home)?;
        }
        if readers.is_empty() && depth < MAX_DEPTH && listing.folders.len() <= MAX_FOLDERS {
            readers = self.below(folder, &listing, depth)?;
        }
        Ok(readers)
    }

    /// `images` beside `labels`, or `train` beside `train_masks` and `val` beside `val_masks`.
    fn side_by_side(&mut self, folder: &str, listing: &Listing) -> Result<Vec<Reader>> {
        let mut groups = BTreeMap::<String, (usize, &String)>::new();
        // ImageNet has `Data` beside `Annotations` and `ImageSets`, and is meant for classification.
        let is_imagenet = |name: &str| name == "Data" && listing.folders.contains("ImageSets");
        for name in listing.folders.iter().filter(|name| !is_imagenet(name)) {
            if let Some((shared, rank)) = roles::of_images(name) {
                let best = groups.entry(shared).or_insert((rank, name));
                *best = (*best).min((rank, name));
            }
        }
        let (mut found, mut bare) = (Vec::new(), Vec::new());
        for (shared, &(_, images)) in &groups {
            let is_target = |name: &&String| roles::of_targets(name).as_ref() == Some(shared);
            let targets = listing.folders.iter().filter(is_target);
            let targets: Vec<_> =
                targets.map(|name| self.tree.path(&format!("{folder}{name}/"))).collect();
            let images = format!("{folder}{images}/");
            match self.mirrored(&images, &targets, folder)? {
                readers if readers.is_empty() => {
                    bare.extend(is_split_name(shared).then_some((shared, images)))
                }
                readers => found.push((shared, readers)),
            }
        }
        if found.iter().all(|(shared, _)| !shared.is_empty()) && !found.is_empty() {
            for (shared, images) in bare {
                let readers = self.without_annotations(&images, &found[0].1[0])?;
                found.extend((!readers.is_empty()).then_some((shared, readers)));
            }
        } else {
            found.retain(|(shared, _)| shared.is_empty());
        }
        let has_splits = found.len() > 1;
        let mut readers = Vec::new();
        for (shared, group) in found {
            readers.extend(in_split(group, has_splits.then_some(shared)));
        }
        let is_used = |name: &String| {
            let path = self.tree.path(&format!("{folder}{name}/"));
            roles::of_targets(name).is_some_and(|shared| groups.contains_key(&shared))
                || is_among(name, &["ImageSets"])
                || readers.iter().any(|reader| reader.path.starts_with(&path))
        };
        let unused: Vec<_> = listing.folders.iter().filter(|name| !is_used(name)).collect();
        Ok(ignoring(readers, folder, &unused))
    }

    /// Darknet, labelImg and Roboflow put each image's annotations next to it.
    fn has_annotations_among_images(&self, folder: &str, listing: &Listing) -> Result<bool> {
        for (extension, format) in [("xml", Format::Voc), ("txt", Format::Yolo)] {
            let has_it = |name: &&String| strip_ending(name, &[extension]).is_some();
            let names = listing.documents.iter().filter(has_it).filter(|_| listing.images > 0);
            for name in names.take(PEEKED_FILES) {
                if holds_boxes(&text::peek(&self.tree.path(folder).join(name), 1 << 16)?, format) {
                    return Ok(true);
                }
            }
        }
        Ok(listing.masks > 0 && listing.masks * 3 >= listing.images)
    }

    /// Splits that each have annotations, or one folder that wraps them.
    fn below(&mut self, folder: &str, listing: &Listing, depth: usize) -> Result<Vec<Reader>> {
        let names = Vec::from_iter(listing.folders.iter().map(String::as_str));
        let splits = split_folders(&names);
        let mut found = Vec::new();
        for &name in if splits.is_empty() { &names } else { &splits } {
            let inner = format!("{folder}{name}/");
            // The choice of a split is made here, and not again in its folder.
            let split = self.options.split.clone().filter(|_| splits.is_empty());
            let options = &Options { split, ..self.options.clone() };
            found.push((name, Finder { tree: self.tree, options }.search(&inner, depth + 1)?));
        }
        let Some(like) = found.iter().position(|(_, readers)| !readers.is_empty()) else {
            return Ok(Vec::new());
        };
        let mut others = Vec::new();
        for at in (0..found.len()).filter(|&at| at != like) {
            let inner = format!("{folder}{}/", found[at].0);
            if found[at].1.is_empty() && !splits.is_empty() {
                found[at].1 = self.without_annotations(&inner, &found[like].1[0])?;
            } else if !found[at].1.is_empty() || self.tree.list(&inner)?.images > 0 {
                others.push(found[at].0);
            }
        }
        if splits.is_empty() && !others.is_empty() {
            // With a stated format, the caller reads class folders as one set.
            let has_folders =
                !self.tree.list(&format!("{folder}{}/", found[like].0))?.folders.is_empty();
            if self.options.format.is_some() && !has_folders {
                return Ok(Vec::new());
            }
            let (name, format) = (found[like].0, found[like].1[0].format());
            return Err(Error::in_source(
                &self.tree.path(folder),
                format!(
                    "its folder {name:?} has annotations of the format {format}, and lies beside {}; give \
                 each folder that is wanted as a source, or pass `format=\"folder\"` to pack images \
                 without annotations",
                    some_of(others)
                ),
            ));
        }
        found.retain(|(_, readers)| !readers.is_empty());
        let unused: Vec<_> =
            names.iter().filter(|name| found.iter().all(|(used, _)| used != *name)).collect();
        let each = found
            .into_iter()
            .flat_map(|(name, readers)| in_split(readers, splits.first().and(Some(name))));
        Ok(ignoring(each.collect(), folder, &unused))
    }
}

/// The folder above one in a tree, or the top.
fn above(folder: &str) -> &str {
    folder.trim_end_matches('/').rfind('/').map_or("", |at| &folder[..=at])
}

/// A split's folder decides, whatever the files in it are called.
fn in_split(mut readers: Vec<Reader>, split: Option<impl AsRef<str>>) -> Vec<Reader> {
    let are_several = readers.len() > 1;
    for (reader, split) in readers.iter_mut().zip(split.iter().cycle()) {
        let own = reader.split.take().filter(|_| are_several);
        reader.split =
            Some(own.map_or(split.as_ref().into(), |own| format!("{}_{own}", split.as_ref())));
    }
    readers
}
