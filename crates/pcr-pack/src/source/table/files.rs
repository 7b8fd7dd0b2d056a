//! Finds the files that a table's cells name.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::source::names::{IMAGE_EXTENSIONS, fold, has_image_extension};
use crate::source::options::Options;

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
            options.extension.as_deref().map_or(IMAGE_EXTENSIONS.into(), |one| vec![one]);
        let endings = extensions.iter().map(|name| format!(".{}", name.trim_start_matches('.')));
        Self { roots, endings: endings.collect(), listings: HashMap::new() }
    }

    /// The file's key, spelled as the disk spells it, and its path.
    pub fn find(&mut self, cell: &str) -> Option<(String, PathBuf)> {
        let name = tidy(cell);
        if name.is_empty() || name.len() > pcr_format::MAX_KEY_BYTES {
            return None;
        }
        let endings = if has_image_extension(&name) { &[] } else { &self.endings[..] };
        let with_endings = endings.iter().map(|ending| format!("{name}{ending}"));
        let names: Vec<_> = [name.clone()].into_iter().chain(with_endings).collect();
        let places =
            || self.roots.iter().flat_map(|root| names.iter().map(move |name| (root, name)));
        if let Some((root, name)) = places().find(|(root, name)| root.join(name).is_file()) {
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
            .find(|path| cell.contains('\\') && path.is_file());
        let listings = &mut self.listings;
        (literal.map(|path| (cell.into(), path)))
            .or_else(|| places().find_map(|(root, name)| find_in_any_case(listings, root, name)))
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
        let step = match path.join(step).exists() {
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
    path.is_file().then(|| (steps.join("/"), path))
}

fn list(folder: &Path) -> HashMap<String, Option<String>> {
    let mut names = HashMap::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if let Ok(name) = entry.file_name().into_string() {
            names.entry(fold(&name)).and_modify(|known| *known = None).or_insert(Some(name));
        }
    }
    names
}
