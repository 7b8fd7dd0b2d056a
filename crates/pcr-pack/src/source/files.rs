//! Finds the files that a table's cells name.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::source::names::{IMAGE_EXTENSIONS, fold, has_image_extension};
use crate::source::options::Options;
use crate::storage;

/// How many folders near a table are searched for its images, to name the right one in a message.
const MAX_SEARCHED_FOLDERS: usize = 300;

#[derive(Clone)]
pub(super) struct Files {
    pub roots: Vec<PathBuf>,
    /// What may follow a bare id, each with its dot.
    endings: Vec<String>,
    /// The names in each folder where a file was missed, by their folded form. `None` stands for several.
    listings: HashMap<PathBuf, HashMap<String, Option<String>>>,
}

impl Files {
    pub fn new(table: &Path, options: &Options) -> Self {
        let beside = table.parent().filter(|parent| !parent.as_os_str().is_empty());
        let roots = match options.roots.is_empty() {
            true => vec![beside.unwrap_or(Path::new(".")).into()],
            false => options.roots.clone(),
        };
        let extensions =
            options.extension.as_deref().map_or(IMAGE_EXTENSIONS[..10].into(), |one| vec![one]);
        let endings = extensions.iter().map(|name| format!(".{}", name.trim_start_matches('.')));
        Self { roots, endings: endings.collect(), listings: HashMap::new() }
    }

    /// The file's key, spelled as the disk spells it, and its path.
    pub fn find(&mut self, cell: &str) -> Option<(String, PathBuf)> {
        // Flickr numbers an image's captions as `a.jpg#0`.
        let is_numbered = |(name, number): &(&str, &str)| {
            has_image_extension(name) && number.parse::<u8>().is_ok()
        };
        let name = tidy(cell.rsplit_once('#').filter(is_numbered).map_or(cell, |(name, _)| name));
        if name.is_empty() || name.len() > pcr_format::MAX_KEY_BYTES {
            return None;
        }
        let endings = if has_image_extension(&name) { &[] } else { &self.endings[..] };
        let with_endings = endings.iter().map(|ending| format!("{name}{ending}"));
        let names: Vec<_> = [name.clone()].into_iter().chain(with_endings).collect();
        let places =
            || self.roots.iter().flat_map(|root| names.iter().map(move |name| (root, name)));
        if let Some((root, name)) = places().find(|(root, name)| storage::is_file(&root.join(name)))
        {
            let path = root.join(name);
            return Some((
                self.relative(&path)
                    .filter(|_| Path::new(name).is_absolute())
                    .unwrap_or(name.clone()),
                path,
            ));
        }
        // A backslash is a legal part of a name outside Windows.
        let literal = self
            .roots
            .iter()
            .map(|root| root.join(cell))
            .find(|path| cell.contains('\\') && storage::is_file(path));
        let listings = &mut self.listings;
        (literal.map(|path| (cell.into(), path)))
            .or_else(|| places().find_map(|(root, name)| find_in_any_case(listings, root, name)))
    }

    /// Drops the other roots if they repeat the first one's names, as the folders of two splits may. A
    /// missing file would otherwise be replaced by another image.
    pub fn keep_to_first_root<'a>(&mut self, cells: impl IntoIterator<Item = &'a String>) {
        let keys: Vec<_> = cells.into_iter().filter_map(|cell| Some(self.find(cell)?.0)).collect();
        let is_repeated = |key: &String| {
            let has = |root: &PathBuf| storage::is_file(&root.join(key));
            has(&self.roots[0]) && self.roots[1..].iter().any(has)
        };
        if keys.iter().any(is_repeated) {
            self.roots.truncate(1);
        }
    }

    /// Folders near the roots in which some of these cells do name images.
    pub fn likely_roots(&self, cells: &[&str]) -> Vec<PathBuf> {
        let above = |root: &PathBuf| {
            if root.file_name().is_some() { root.with_file_name("") } else { root.join("..") }
        };
        let mut folders: Vec<_> =
            self.roots.iter().cloned().chain(self.roots.iter().map(above)).collect();
        let mut next = 0;
        while next < folders.len() && folders.len() < MAX_SEARCHED_FOLDERS {
            let parent = folders[next].clone();
            let listed = if parent.as_os_str().is_empty() { Path::new(".") } else { &parent };
            let entries = storage::list(listed).into_iter().flatten().flatten();
            let inner = entries.take(MAX_SEARCHED_FOLDERS).map(|(name, _)| parent.join(name));
            let mut inner: Vec<_> = inner.filter(|path| storage::is_dir(path)).collect();
            inner.sort();
            inner.retain(|folder| !folders.contains(folder));
            folders.append(&mut inner);
            next += 1;
        }
        let mut found = Vec::<PathBuf>::new();
        for name in cells.iter().map(|cell| tidy(cell.trim_start_matches('/'))) {
            let endings =
                if has_image_extension(&name) { &[String::new()] } else { &self.endings[..] };
            let holds = |folder: &&PathBuf| {
                endings.iter().any(|end| storage::is_file(&folder.join(format!("{name}{end}"))))
            };
            found.extend(
                folders.iter().find(holds).filter(|folder| !found.contains(*folder)).cloned(),
            );
        }
        found
            .iter()
            .map(|folder| if folder.as_os_str().is_empty() { ".".into() } else { folder.clone() })
            .collect()
    }

    fn relative(&self, path: &Path) -> Option<String> {
        let below =
            |root| Some(tidy(path.strip_prefix(std::path::absolute(root).ok()?).ok()?.to_str()?));
        self.roots.iter().find_map(below)
    }
}

/// With forward slashes, and without empty or `.` steps.
pub(super) fn tidy(cell: &str) -> String {
    let steps: Vec<_> = cell.split(['/', '\\']).filter(|step| !matches!(*step, "" | ".")).collect();
    format!("{}{}", if cell.starts_with('/') { "/" } else { "" }, steps.join("/"))
}

fn find_in_any_case(
    listings: &mut HashMap<PathBuf, HashMap<String, Option<String>>>,
    root: &Path,
    name: &str,
) -> Option<(String, PathBuf)> {
    let (mut path, mut steps) = (root.to_owned(), Vec::new());
    for step in name.split('/').filter(|step| !step.is_empty()) {
        let step = match storage::exists(&path.join(step)) {
            true => step.to_owned(),
            false => listings
                .entry(path.clone())
                .or_insert_with(|| list(&path))
                .get(&fold(step))?
                .clone()?,
        };
        path.push(&step);
        steps.push(step);
    }
    storage::is_file(&path).then(|| (steps.join("/"), path))
}

fn list(folder: &Path) -> HashMap<String, Option<String>> {
    let mut names = HashMap::new();
    for (name, _) in storage::list(folder).into_iter().flatten().flatten() {
        if let Ok(name) = name.into_string() {
            names.entry(fold(&name)).and_modify(|known| *known = None).or_insert(Some(name));
        }
    }
    names
}
