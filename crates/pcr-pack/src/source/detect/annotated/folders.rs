//! Finds the folders of images and of their annotations, below any wrapping folders and splits.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::sample::item::Item;
use crate::source::annotations::class_list::ClassList;
use crate::source::annotations::paired::Paired;
use crate::source::annotations::pairing::holds_boxes;
use crate::source::annotations::text;
use crate::source::detect::annotated::{coco, lists};
use crate::source::names::{is_among, some_of, strip_ending};
use crate::source::options::{Format, Options};
use crate::source::reader::{Kind, Reader};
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

struct Finder<'a> {
    tree: &'a mut Tree,
    options: &'a Options,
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
        let mut readers = Vec::new();
        if matches!(format, None | Some(Format::Coco)) {
            readers = coco::in_folder(self.tree, folder, self.options)?;
        }
        if readers.is_empty() && format != Some(Format::Coco) {
            readers = self.side_by_side(folder, &listing)?;
            if readers.is_empty() && self.has_annotations_among_images(folder, &listing)? {
                readers = self.mirrored(folder, &[self.tree.path(folder)], above(folder))?;
            }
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

    /// Images whose annotations are in `targets`, which has the same splits if they have any. Lists of
    /// splits are looked for in `home`.
    fn mirrored(&mut self, images: &str, targets: &[PathBuf], home: &str) -> Result<Vec<Reader>> {
        if targets.is_empty() {
            return Ok(Vec::new());
        }
        let listing = self.tree.list(images)?;
        let mut splits = split_folders(&Vec::from_iter(listing.folders.iter().map(String::as_str)));
        if let [only] = Vec::from_iter(&listing.folders)[..]
            && is_split_name(only)
            && listing.images == 0
        {
            splits = vec![only];
        }
        let within = |split: &str| -> Vec<_> {
            targets
                .iter()
                .map(|target| target.join(split))
                .filter(|path| storage::is_dir(path))
                .collect()
        };
        if splits.is_empty() {
            let all = self.open(images, targets)?;
            let home = self.tree.path(home);
            return if all.has_annotations() {
                lists::readers(all, &home, self.options)
            } else {
                Ok(Vec::new())
            };
        }
        let is_mirrored = splits.iter().any(|split| !within(split).is_empty());
        let mut parts = Vec::new();
        for split in &splits {
            let targets = if is_mirrored { within(split) } else { targets.into() };
            parts.push((split, self.open(&format!("{images}{split}/"), &targets)?));
        }
        let Some(format) =
            parts.iter().find(|part| part.1.has_annotations()).map(|part| part.1.format())
        else {
            return Ok(Vec::new());
        };
        let has_splits = parts.len() > 1 || self.options.split.is_some();
        let reader = |(split, mut paired): (&&str, Paired)| {
            if !is_mirrored {
                paired.forget_orphans();
            }
            as_format(lists::reader(paired, has_splits.then(|| split.to_string())), format)
        };
        let unused: Vec<_> =
            listing.folders.iter().filter(|name| !splits.contains(&&name[..])).collect();
        Ok(ignoring(parts.into_iter().map(reader).collect(), images, &unused))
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

    /// The images of a split that has no annotations, as a test set often is.
    fn without_annotations(&mut self, folder: &str, like: &Reader) -> Result<Vec<Reader>> {
        let listing = self.tree.list(folder)?;
        let holds_images =
            |name: &&String| roles::of_images(name).is_some_and(|(rest, _)| rest.is_empty());
        let inner =
            listing.folders.iter().find(holds_images).map(|name| format!("{folder}{name}/"));
        let paired = self.open(inner.as_deref().unwrap_or(folder), &[])?;
        let note = Item::Note(format!("{} has no annotations", paired.path().display()));
        let reader = |paired| Reader {
            remarks: vec![note],
            ..as_format(lists::reader(paired, None), like.format())
        };
        Ok(Vec::from_iter(Some(paired).filter(|paired| !paired.chosen.is_empty()).map(reader)))
    }

    fn open(&self, images: &str, targets: &[PathBuf]) -> Result<Paired> {
        let (images, root) = (self.tree.path(images), &self.tree.root);
        let places = targets.iter().chain([&images]).flat_map(|path| {
            path.ancestors()
                .enumerate()
                .take_while(|(up, above)| *up == 0 || above.starts_with(root))
        });
        let mut places: Vec<_> = places.map(|(_, path)| PathBuf::from(path)).collect();
        // One split of an export may be given by itself.
        if is_split_name(&text::name(root)) || self.options.masks.is_some() {
            places.extend(
                root.parent()
                    .map(|above| if above == Path::new("") { ".".into() } else { above.into() }),
            );
        }
        let classes = |format| ClassList::find(&places, format, self.options);
        Paired::open(&images, targets, &classes, self.options)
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

fn as_format(mut reader: Reader, format: Format) -> Reader {
    if let Kind::Annotated(annotated) = &mut reader.kind {
        annotated.format = format;
    }
    reader
}

fn ignoring(mut readers: Vec<Reader>, folder: &str, names: &[impl AsRef<str>]) -> Vec<Reader> {
    if let Some(first) = readers.first_mut() {
        first
            .remarks
            .extend(names.iter().map(|name| Item::Ignored(format!("{folder}{}/", name.as_ref()))));
    }
    readers
}
