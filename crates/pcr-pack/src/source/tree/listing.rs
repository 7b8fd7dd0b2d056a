//! The names in a tree's folders. A folder is known by its path in the tree, with a final slash.

use std::collections::{BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::error::{Context, Result};
use crate::layout::is_dataset_folder;
use crate::source::names::{
    escape, has_image_extension, is_clutter, is_document, is_metadata_table, split_key,
};
use crate::source::roles::is_mask_name;
use crate::storage::{self, Kind};

/// Enough of a folder's documents to tell what they are for.
const MAX_DOCUMENTS: usize = 256;

#[derive(Clone, Default)]
pub(in crate::source) struct Listing {
    pub folders: BTreeSet<String>,
    /// In an archive, the folders that have no image below them. They are not among `folders`.
    pub imageless: BTreeSet<String>,
    /// How many files may be images.
    pub images: usize,
    /// How many of those are named as masks.
    pub masks: usize,
    pub documents: Vec<String>,
}

impl Listing {
    pub fn metadata_table(&self) -> Option<&str> {
        self.documents.iter().map(String::as_str).find(|name| is_metadata_table(name))
    }

    fn add_file(&mut self, name: &str, is_image: bool) {
        self.images += usize::from(is_image);
        self.masks += usize::from(is_mask_name(name));
        let is_special = is_metadata_table(name) || name.ends_with(".coco.json");
        if is_document(name) && self.documents.len() < MAX_DOCUMENTS * (1 + usize::from(is_special))
        {
            self.documents.push(name.into());
        }
    }
}

pub(in crate::source) struct Tree {
    /// The top folder, or the archive.
    pub root: PathBuf,
    pub is_archive: bool,
    listings: HashMap<String, Rc<Listing>>,
    /// Where each folder is on the disk, since its name here may be escaped.
    paths: HashMap<String, PathBuf>,
}

impl Tree {
    /// Its folders are listed when they are first asked for.
    pub fn on_disk(root: &Path) -> Self {
        let paths = [(String::new(), root.into())].into();
        Self { root: root.into(), is_archive: false, listings: HashMap::new(), paths }
    }

    /// An empty tree, to [`add`](Self::add) an archive's files to.
    pub fn of_archive(path: &Path) -> Self {
        Self { is_archive: true, paths: HashMap::new(), ..Self::on_disk(path) }
    }

    pub fn add(&mut self, file: &str) {
        let (folder, name) = split_key(file);
        let is_image = has_image_extension(name);
        let is_known = self.listings.get(folder).is_some_and(|known| known.images > 0 || !is_image);
        self.edit(folder).add_file(name, is_image);
        let mut parent = 0;
        for step in folder.split_terminator('/').filter(|_| !is_known) {
            let listing = self.edit(&folder[..parent]);
            if is_image {
                listing.imageless.remove(step);
                listing.folders.insert(step.into());
            } else if !listing.folders.contains(step) {
                listing.imageless.insert(step.into());
            }
            parent += step.len() + 1;
        }
    }

    /// Whether any file that was added is named as an image.
    pub fn has_images(&self) -> bool {
        self.listings.get("").is_some_and(|top| top.images > 0 || !top.folders.is_empty())
    }

    /// For an archive whose images have no extensions.
    pub fn count_all_folders(&mut self) {
        for listing in self.listings.values_mut().map(Rc::make_mut) {
            listing.folders.append(&mut listing.imageless);
        }
    }

    fn edit(&mut self, folder: &str) -> &mut Listing {
        Rc::make_mut(self.listings.entry(folder.into()).or_default())
    }

    pub fn list(&mut self, folder: &str) -> Result<Rc<Listing>> {
        if !self.is_archive && !self.listings.contains_key(folder) {
            let found = Folder::read(self.path(folder), String::new())?;
            let mut listing = Listing::default();
            for name in &found.folders {
                self.paths.insert(format!("{folder}{}/", found.key(name)), found.path.join(name));
                listing.folders.insert(found.key(name));
            }
            for name in found.files.iter().map(|(name, _)| found.key(name)) {
                listing.add_file(&name, !is_document(&name));
            }
            self.listings.insert(folder.into(), listing.into());
        }
        Ok(self.listings.get(folder).cloned().unwrap_or_default())
    }

    /// A folder's path on the disk. That of an archive's folder only serves for messages.
    pub fn path(&self, folder: &str) -> PathBuf {
        let steps = folder.split_terminator('/');
        let joined = || {
            steps.fold(self.root.components().as_path().to_owned(), |path, step| path.join(step))
        };
        self.paths.get(folder).cloned().unwrap_or_else(joined)
    }
}

/// One folder's sorted contents on the disk, without clutter.
pub(in crate::source) struct Folder {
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
        for entry in storage::list(&path).cannot("list", &path)? {
            let (name, mut kind) = entry.cannot("list", &path)?;
            let path = path.join(&name);
            if is_clutter(&name.to_string_lossy()) {
                continue;
            }
            if kind == Kind::Link {
                kind = storage::kind(&path).cannot("follow the link", &path)?;
            }
            if kind != Kind::Folder {
                files.push((name, kind == Kind::File));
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

    pub fn child(&self, name: &OsStr) -> Result<Self> {
        Self::read(self.path.join(name), self.key(name) + "/")
    }
}
