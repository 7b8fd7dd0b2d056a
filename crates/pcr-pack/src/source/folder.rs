//! A folder of class folders, walked in the order of torchvision's `ImageFolder`; or a flat folder
//! of images without labels.

use std::ffi::{OsStr, OsString};
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Data, Input, Item, Label};
use crate::error::Context;
use crate::{Error, Rejection, Result, convert, output};

const SPLIT_NAMES: [&str; 7] =
    ["train", "training", "val", "valid", "validation", "test", "testing"];

pub(super) fn open(root: &Path) -> Result<impl Iterator<Item = Result<Item>> + use<>> {
    let refuse = |cause: String| Err(Error::Source { path: root.into(), cause });
    if !fs::metadata(root).cannot("open", root)?.is_dir() {
        return refuse("not a folder; give a folder that holds one folder for each class".into());
    }
    if output::is_dataset_folder(root) {
        return refuse("this is a packed dataset; give the folder of images".into());
    }
    let top = Folder::read(root.into(), String::new())?;
    let classes: Vec<_> = top.folders.iter().map(|name| (escape(name), root.join(name))).collect();
    let is_split = |name: &str| SPLIT_NAMES.iter().any(|split| split.eq_ignore_ascii_case(name));
    if classes.len() > 1 && classes.iter().all(|(name, _)| is_split(name)) {
        let first = classes[0].1.display();
        return refuse(format!(
            "its folders are splits, not classes; pack each one, such as {first}"
        ));
    }

    let has_classes = !classes.is_empty();
    let loose = top.into_items(Label::None).map(move |item| sort_loose(item, has_classes));
    let classed = classes.into_iter().flat_map(|(class, path)| {
        let (folders, first) = match walk(path, &class) {
            Ok(folders) => (folders, Ok(Item::Class(class.clone()))),
            Err(error) => (Vec::new(), Err(error)),
        };
        let items =
            folders.into_iter().flat_map(move |f| f.into_items(Label::Class(class.clone())));
        std::iter::once(first).chain(items.map(Ok))
    });
    Ok(loose.chain(classed))
}

/// Beside class folders, a licence or a table is no loss, but an image has no class.
fn sort_loose(item: Item, has_classes: bool) -> Result<Item> {
    match item {
        Item::Sample(Input { key, data: Data::File(path), .. }) if has_classes => {
            Ok(if convert::looks_like_image(&path)? {
                Item::Rejected(Rejection::new(key, "it is in no class folder; move it into one"))
            } else {
                Item::Ignored(key)
            })
        }
        other => Ok(other),
    }
}

/// A class folder and all under it, sorted by path as Python's `sorted(os.walk(..))` does.
fn walk(path: PathBuf, class: &str) -> Result<Vec<Folder>> {
    let mut found = Vec::new();
    descend(path, format!("{class}/"), &mut Vec::new(), &mut found)?;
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
        let prefix = format!("{}{}/", folder.prefix, escape(name));
        descend(folder.path.join(name), prefix, ancestors, found)?;
    }
    ancestors.pop();
    found.push(folder);
    Ok(())
}

/// One folder's sorted contents, without clutter.
struct Folder {
    path: PathBuf,
    /// What the keys of its files start with.
    prefix: String,
    folders: Vec<OsString>,
    /// Each with whether it is a regular file.
    files: Vec<(OsString, bool)>,
}

impl Folder {
    fn read(path: PathBuf, prefix: String) -> Result<Self> {
        let (mut folders, mut files) = (Vec::new(), Vec::new());
        for entry in fs::read_dir(&path).cannot("list", &path)? {
            let entry = entry.cannot("list", &path)?;
            let (name, path) = (entry.file_name(), entry.path());
            if is_clutter(&name) {
                continue;
            }
            let mut kind = entry.file_type().cannot("open", &path)?;
            if kind.is_symlink() {
                kind = fs::metadata(&path).cannot("follow the link", &path)?.file_type();
            }
            if !kind.is_dir() {
                files.push((name, kind.is_file()));
            } else if !output::is_dataset_folder(&path) {
                folders.push(name);
            }
        }
        folders.sort_unstable();
        files.sort_unstable();
        Ok(Self { path, prefix, folders, files })
    }

    fn into_items(self, label: Label) -> impl Iterator<Item = Item> {
        self.files.into_iter().map(move |(name, is_regular)| {
            let key = format!("{}{}", self.prefix, escape(&name));
            if is_regular {
                Item::Sample(Input::new(key, label.clone(), Data::File(self.path.join(name))))
            } else {
                // Reading a pipe or a device could wait for ever.
                Item::Rejected(Rejection::new(key, "it is not a regular file; remove it"))
            }
        })
    }
}

fn is_clutter(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
        || ["__MACOSX", "Thumbs.db", "desktop.ini"].iter().any(|n| name.eq_ignore_ascii_case(n))
}

/// Keys are UTF-8, so any other byte of a name becomes `%XX`.
fn escape(name: &OsStr) -> String {
    let mut text = String::new();
    for chunk in name.as_encoded_bytes().utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            let _ = write!(text, "%{byte:02X}");
        }
    }
    text
}
