//! A folder of class folders, walked in the order of torchvision's `ImageFolder`; or a flat folder
//! of images without labels.

use std::fs;
use std::path::{Path, PathBuf};

use pcr_store::is_url;

use crate::error::{Context, Error, Result};
use crate::image::load::looks_like_image;
use crate::sample::item::{Data, Input, Item, Label};
use crate::source::names::{is_document, is_images_folder, may_hold_labels};
use crate::source::options::Options;
use crate::source::sink::Sink;
use crate::source::tree::listing::Folder;

pub(super) const NO_CLASS: &str = "it is in no class folder; move it into one";

pub(super) fn read(root: &Path, options: &Options, sink: &mut Sink) -> Result<()> {
    let top = Folder::read(root.into(), String::new())?;
    let classes: Vec<_> = top.folders.iter().map(|name| (top.key(name), root.join(name))).collect();
    classes.iter().try_for_each(|(class, _)| sink.put(Item::Class(class.clone())))?;
    if !sink.is_wanted() {
        return Ok(());
    }
    if classes.is_empty() {
        let root = root.display();
        sink.put(Item::Note(format!("{root} has no class folders, so its images get no labels")))?;
    }
    let is_stated = options.format.is_some();
    let tables = top.files.iter().filter(|(name, _)| may_hold_labels(&top.key(name))).count();
    let is_ignored =
        |key: &str| (is_stated && is_document(key)) || (tables <= 8 && may_hold_labels(key));
    for item in items(&top, &Label::None, &is_ignored) {
        sink.put(sort_loose(item, !classes.is_empty())?)?;
    }
    for (class, path) in classes {
        let (folders, label) = (walk(path, format!("{class}/"))?, Label::Class(class));
        for folder in folders {
            // Tiny-ImageNet has a list of boxes beside each class's `images`.
            let is_outer =
                folder.folders.iter().any(|name| is_images_folder(&name.to_string_lossy()));
            let is_ignored = |key: &str| (is_stated || is_outer) && is_document(key);
            items(&folder, &label, &is_ignored).try_for_each(|item| sink.put(item))?;
        }
    }
    Ok(())
}

/// The key and path of every file under `root`.
pub(super) fn files_and_paths(root: &Path) -> Result<impl Iterator<Item = (String, PathBuf)>> {
    let files = |folder: Folder| -> Vec<_> {
        folder.files.iter().map(|(name, _)| (folder.key(name), folder.path.join(name))).collect()
    };
    Ok(walk(root.into(), String::new())?.into_iter().flat_map(files))
}

/// The key of every file under `root`.
pub(super) fn files(root: &Path) -> Result<impl Iterator<Item = String>> {
    Ok(files_and_paths(root)?.map(|(key, _)| key))
}

fn items(
    folder: &Folder,
    label: &Label,
    is_ignored: &dyn Fn(&str) -> bool,
) -> impl Iterator<Item = Item> {
    folder.files.iter().map(move |(name, is_regular)| match folder.key(name) {
        key if is_ignored(&key) => Item::Ignored(key),
        key if *is_regular => {
            Input::new(key, label.clone(), Data::File(folder.path.join(name))).into()
        }
        // Reading a pipe or a device could wait for ever.
        key => Item::rejected(key, "it is not a regular file; remove it"),
    })
}

/// Beside class folders, a licence or a table is no loss, but an image has no class.
fn sort_loose(item: Item, has_classes: bool) -> Result<Item> {
    Ok(match item {
        Item::Sample(Input { key, data: Data::File(path), .. }) if has_classes => {
            if looks_like_image(&path)? {
                Item::rejected(key, NO_CLASS)
            } else {
                Item::Ignored(key)
            }
        }
        other => other,
    })
}

/// A class folder and all under it, sorted by path as Python's `sorted(os.walk(..))` does.
fn walk(path: PathBuf, prefix: String) -> Result<Vec<Folder>> {
    let mut found = Vec::new();
    descend(path, prefix, &mut Vec::new(), &mut found)?;
    found.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
    Ok(found)
}

fn descend(
    path: PathBuf,
    prefix: String,
    ancestors: &mut Vec<PathBuf>,
    found: &mut Vec<Folder>,
) -> Result<()> {
    // A bucket has no links.
    let real =
        if is_url(&path) { path.clone() } else { fs::canonicalize(&path).cannot("open", &path)? };
    if ancestors.iter().any(|ancestor| ancestor.starts_with(&real)) {
        let cause = "this link leads back to a folder above it; remove the link".into();
        return Err(Error::Source { path, cause });
    }
    let folder = Folder::read(path, prefix)?;
    ancestors.push(real);
    for name in &folder.folders {
        let prefix = folder.key(name) + "/";
        descend(folder.path.join(name), prefix, ancestors, found)?;
    }
    ancestors.pop();
    found.push(folder);
    Ok(())
}
