//! Finds a tree's wrapping folders, splits and class folders.

use std::collections::BTreeSet;

use crate::error::Result;
use crate::source::names::{is_generic_folder, is_images_folder, some_of};
use crate::source::options::{Format, Options};
use crate::source::splits::{is_plain_split, is_split_name, split_folders, split_word};
use crate::source::tree::listing::Tree;

/// A README's pictures may lie beside a dataset's folders.
const MAX_STRAY_IMAGES: usize = 2;
/// Among more folders than this, one without images is an empty class.
const MAX_BESIDE_WRAPPER: usize = 4;
const MAX_WRAPPERS: usize = 16;

/// One split of a tree, or all of a tree that has none.
#[derive(Clone)]
pub(in crate::source) struct Part {
    pub split: Option<String>,
    /// The split's own folder, or the top of the tree.
    pub start: String,
    /// The folder that holds the class folders or the bare images: `start`, or one below it.
    pub folder: String,
    pub classes: BTreeSet<String>,
}

impl Part {
    /// How the part was understood.
    pub fn evidence(&self, tree: &Tree) -> String {
        let path = tree.path(&self.folder);
        match self.classes.len() {
            0 => format!("{} has no class folders, so its images get no labels", path.display()),
            count => format!("{} has a folder for each of {count} classes", path.display()),
        }
    }

    /// Tells of a wrapping folder that could also have been a class.
    pub fn note(&self) -> Option<String> {
        let wrappers = self.folder.split_terminator('/');
        (self.split.is_none() && !self.folder.is_empty()).then(|| {
            format!(
                "{} only wraps the images, and is no class; `format=\"class-folders\"` makes it one",
                some_of(wrappers)
            )
        })
    }
}

/// `is_wrapper` tells whether a lone folder of bare images at the top only wraps them.
pub(in crate::source) fn find(
    tree: &mut Tree,
    options: &Options,
    is_wrapper: &dyn Fn(&str) -> bool,
) -> Result<Vec<Part>> {
    let mut finder = Finder { tree, options, classes: BTreeSet::new() };
    if options.format == Some(Format::ClassFolders) {
        return Ok(vec![finder.part(None, String::new(), String::new())?]);
    }
    let top = finder.unwrap(String::new(), is_wrapper)?;
    let splits = finder.splits(&top)?;
    if splits.is_empty() {
        return Ok(vec![finder.part(None, String::new(), top)?]);
    }
    for split in &splits {
        let folders = &finder.tree.list(&format!("{top}{split}/"))?.folders;
        finder.classes.extend(folders.iter().filter(|_| folders.len() > 1).cloned());
    }
    let mut parts = Vec::new();
    for split in splits {
        let start = format!("{top}{split}/");
        let folder = finder.unwrap(start.clone(), &|name| name == split || names_no_class(name))?;
        parts.push(finder.part(Some(split), start, folder)?);
    }
    Ok(parts)
}

pub(in crate::source) fn names_no_class(name: &str) -> bool {
    is_generic_folder(name)
        || is_plain_split(name)
        || (split_word(name).is_some() && name.split(['_', '-', ' ']).any(is_generic_folder))
}

struct Finder<'a> {
    tree: &'a mut Tree,
    options: &'a Options,
    /// The classes of splits that have several. A lone folder of such a name is a class too.
    classes: BTreeSet<String>,
}

impl Finder<'_> {
    fn part(&mut self, split: Option<String>, start: String, folder: String) -> Result<Part> {
        Ok(Part { classes: self.tree.list(&folder)?.folders.clone(), split, start, folder })
    }

    /// Goes down through folders that have nothing beside them.
    fn unwrap(&mut self, mut folder: String, is_wrapper: &dyn Fn(&str) -> bool) -> Result<String> {
        for _ in 0..MAX_WRAPPERS {
            let Some(only) = self.only_folder(&folder)? else { break };
            let (images, inner) = (self.tree.list(&folder)?.images, format!("{folder}{only}/"));
            let has_folders = !self.tree.list(&inner)?.folders.is_empty();
            let wraps = if self.classes.contains(&only) && !is_generic_folder(&only) {
                false
            } else if (self.classes.is_empty()
                && self.tree.list(&inner)?.metadata_table().is_some())
                || self.leads_to_several(inner.clone())?
            {
                images <= MAX_STRAY_IMAGES
            } else {
                let is_top_of_archive = self.tree.is_archive && self.classes.is_empty();
                images == 0 && (is_wrapper(&only) || (has_folders && is_top_of_archive))
            };
            if !wraps {
                break;
            }
            folder = inner;
        }
        Ok(folder)
    }

    /// Once the user has said that these are plain images, folders of annotations do not count.
    fn only_folder(&mut self, folder: &str) -> Result<Option<String>> {
        let mut folders = Vec::from_iter(self.tree.list(folder)?.folders.iter().cloned());
        if self.options.format.is_some() && folders.iter().any(|name| is_images_folder(name)) {
            for name in std::mem::take(&mut folders) {
                if self.holds_images(&format!("{folder}{name}/"), 2)? {
                    folders.push(name);
                }
            }
        }
        if (2..=MAX_BESIDE_WRAPPER).contains(&folders.len()) {
            return self.wrapper_among_documents(folder, folders);
        }
        Ok(folders.pop().filter(|_| folders.is_empty()))
    }

    /// The one folder that holds class folders, if those beside it hold only documents. An `images`
    /// is left to be objected to, since lists of its splits often lie beside it.
    fn wrapper_among_documents(
        &mut self,
        folder: &str,
        names: Vec<String>,
    ) -> Result<Option<String>> {
        let mut others = Vec::new();
        for name in names {
            let inner = format!("{folder}{name}/");
            if self.tree.list(&inner)?.documents.is_empty() || self.holds_images(&inner, 2)? {
                others.push(name);
            }
        }
        let [only] = &others[..] else { return Ok(None) };
        let wraps = !is_images_folder(only) && self.leads_to_several(format!("{folder}{only}/"))?;
        Ok(wraps.then(|| only.clone()))
    }

    fn holds_images(&mut self, folder: &str, depth: usize) -> Result<bool> {
        let listing = self.tree.list(folder)?;
        let mut found = listing.images > 0;
        for name in listing.folders.iter().take(4) {
            found =
                found || depth == 0 || self.holds_images(&format!("{folder}{name}/"), depth - 1)?;
        }
        Ok(found)
    }

    /// Whether this folder, or a lone one below it, holds several folders and next to no images.
    fn leads_to_several(&mut self, mut folder: String) -> Result<bool> {
        for _ in 0..MAX_WRAPPERS {
            let listing = self.tree.list(&folder)?;
            match listing.folders.first().filter(|_| listing.images <= MAX_STRAY_IMAGES) {
                Some(only) if listing.folders.len() == 1 => folder = format!("{folder}{only}/"),
                first => return Ok(first.is_some()),
            }
        }
        Ok(false)
    }

    /// Beside folders that are splits by name, one that has the same classes is a split too.
    fn splits(&mut self, top: &str) -> Result<Vec<String>> {
        let listing = self.tree.list(top)?;
        let folders = Vec::from_iter(listing.folders.iter().map(String::as_str));
        let mut named = split_folders(&folders);
        // The rarer words, such as `dev` and `eval`, are splits by themselves if they share classes.
        if let [first, second, ..] = folders[..]
            && named.is_empty()
            && folders.iter().all(|name| is_split_name(name))
        {
            let classes = self.tree.list(&format!("{top}{first}/"))?;
            if !classes.folders.is_disjoint(&self.tree.list(&format!("{top}{second}/"))?.folders) {
                named.clone_from(&folders);
            }
        }
        let Some(first) =
            named.iter().find(|name| split_word(name) == Some("train")).or(named.first())
        else {
            return Ok(Vec::new());
        };
        let (classes, mut splits) = (self.tree.list(&format!("{top}{first}/"))?, Vec::new());
        for name in folders {
            let own = &self.tree.list(&format!("{top}{name}/"))?.folders;
            let shared = own.intersection(&classes.folders).count();
            if named.contains(&name) || (shared > 1 && shared == own.len()) {
                splits.push(name.into());
            }
        }
        Ok(splits)
    }
}
