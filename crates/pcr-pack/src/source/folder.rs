//! A folder of class folders, walked in the order of torchvision's `ImageFolder`; or a flat folder
//! of images without labels.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{Context, Error, Rejection, Result};
use crate::image::load::looks_like_image;
use crate::layout::is_dataset_folder;
use crate::sample::item::{Data, Input, Item, Label};
use crate::source::names::{escape, is_clutter};
use crate::source::sink::Sink;

pub(super) const NO_CLASS: &str = "it is in no class folder; move it into one";

pub(super) fn read(root: &Path, sink: &mut Sink) -> Result<()> {
    let top = Folder::read(root.into(), String::new())?;
    let classes: Vec<_> = top.folders.iter().map(|name| (top.key(name), root.join(name))).collect();
    if !sink.is_wanted() {
        return classes.into_iter().try_for_each(|(class, _)| sink.put(Item::Class(class)));
    }
    if classes.is_empty() {
        let root = root.display();
        sink.put(Item::Note(format!("{root} has no class folders, so its images get no labels")))?;
    }
    for item in top.into_items(Label::None) {
        sink.put(sort_loose(item, !classes.is_empty())?)?;
    }
    for (class, path) in classes {
        sink.put(Item::Class(class.clone()))?;
        for folder in walk(path, format!("{class}/"))? {
            folder.into_items(Label::Class(class.clone())).try_for_each(|item| sink.put(item))?;
        }
    }
    Ok(())
}

/// The key of every file under `root`.
pub(super) fn files(root: &Path) -> Result<impl Iterator<Item = String>> {
    let keys =
        |folder: Folder| folder.files.iter().map(|(name, _)| folder.key(name)).collect::<Vec<_>>();
    Ok(walk(root.into(), String::new())?.into_iter().flat_map(keys))
}

/// Beside class folders, a licence or a table is no loss, but an image has no class.
fn sort_loose(item: Item, has_classes: bool) -> Result<Item> {
    match item {
        Item::Sample(Input { key, data: Data::File(path), .. }) if has_classes => {
            Ok(if looks_like_image(&path)? {
                Item::Rejected(Rejection::new(key, NO_CLASS))
            } else {
                Item::Ignored(key)
            })
        }
        other => Ok(other),
    }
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
    let real = fs::canonicalize(&path).cannot("open", &path)?;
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

/// One folder's sorted contents, without clutter.
pub(super) struct Folder {
    pub path: PathBuf,
    /// What the keys of its files start with.
    prefix: String,
    pub folders: Vec<OsString>,
    /// Each with whether it is a regular file.
    pub files: Vec<(OsString, bool)>,
}

impl Folder {
    pub fn read(path: PathBuf, prefix: String) -> Result<Self> {
        let (mut folders, mut files) = (Vec::new(), Vec::new());
        for entry in fs::read_dir(&path).cannot("list", &path)? {
            let entry = entry.cannot("list", &path)?;
            let (name, path) = (entry.file_name(), entry.path());
            if is_clutter(&name.to_string_lossy()) {
                continue;
            }
            let mut kind = entry.file_type().cannot("open", &path)?;
            if kind.is_symlink() {
                kind = fs::metadata(&path).cannot("follow the link", &path)?.file_type();
            }
            if !kind.is_dir() {
                files.push((name, kind.is_file()));
            } else if !is_dataset_folder(&path) {
                folders.push(name);
            }
        }
        folders.sort_unstable();
        files.sort_unstable();
        Ok(Self { path, prefix, folders, files })
    }

    pub fn key(&self, name: &OsStr) -> String {
        format!("{}{}", self.prefix, escape(name.as_encoded_bytes()))
    }

    fn into_items(mut self, label: Label) -> impl Iterator<Item = Item> {
        std::mem::take(&mut self.files).into_iter().map(move |(name, is_regular)| {
            let key = self.key(&name);
            if is_regular {
                Item::Sample(Input::new(key, label.clone(), Data::File(self.path.join(name))))
            } else {
                // Reading a pipe or a device could wait for ever.
                Item::Rejected(Rejection::new(key, "it is not a regular file; remove it"))
            }
        })
    }
}
