//! Opens a folder of images with the folders that annotate it.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::sample::item::Item;
use crate::source::annotations::class_list::ClassList;
use crate::source::annotations::paired::Paired;
use crate::source::annotations::text;
use crate::source::detect::annotated::lists::{self, as_format, ignoring};
use crate::source::options::Options;
use crate::source::reader::Reader;
use crate::source::roles;
use crate::source::splits::{is_split_name, split_folders};
use crate::source::tree::listing::Tree;
use crate::storage;

pub(super) struct Finder<'a> {
    pub tree: &'a mut Tree,
    pub options: &'a Options,
}

impl Finder<'_> {
    /// Images whose annotations are in `targets`, which has the same splits if they have any. Lists of
    /// splits are looked for in `home`.
    pub fn mirrored(
        &mut self,
        images: &str,
        targets: &[PathBuf],
        home: &str,
    ) -> Result<Vec<Reader>> {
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

    /// The images of a split that has no annotations, as a test set often is.
    pub fn without_annotations(&mut self, folder: &str, like: &Reader) -> Result<Vec<Reader>> {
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
