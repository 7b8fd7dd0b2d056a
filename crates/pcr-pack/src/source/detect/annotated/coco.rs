//! Picks the COCO files of a folder: one for each split.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::sample::item::Item;
use crate::source::annotations::coco::{Coco, is_coco, split_in_name};
use crate::source::annotations::{Annotated, text};
use crate::source::detect::annotated::lists::ignoring;
use crate::source::names::{some_of, strip_ending};
use crate::source::options::Options;
use crate::source::reader::{Kind, Reader};
use crate::source::roles;
use crate::source::splits::is_split_name;
use crate::source::tree::listing::Tree;

/// More JSON files than this are those of single images.
const MAX_FILES: usize = 24;

pub(super) fn of_file(path: &Path, options: &Options) -> Result<Reader> {
    open(path, options)?.map_err(|cause| Error::in_source(path, cause))
}

/// The inner error tells that its images were not found.
fn open(path: &Path, options: &Options) -> Result<Result<Reader, String>> {
    let reader = |coco| Reader::new(path, Kind::Annotated(Annotated::of_coco(coco).into()));
    Ok(Coco::open(path, options)?.map(reader))
}

/// The readers of the COCO files in a folder or in its `annotations`.
pub(super) fn in_folder(tree: &mut Tree, folder: &str, options: &Options) -> Result<Vec<Reader>> {
    let mut by_split = BTreeMap::<_, Vec<_>>::new();
    for path in files(tree, folder, options)? {
        by_split.entry(split_in_name(&path)).or_default().push(path);
    }
    // A file for the whole set often lies beside those of its splits.
    let mut passed =
        if by_split.len() > 1 { by_split.remove(&None).unwrap_or_default() } else { Vec::new() };
    if by_split.len() > 1 && options.split.is_some() {
        let splits: Vec<_> = by_split.keys().flatten().cloned().collect();
        by_split.retain(|split, _| options.wants(split.as_deref()));
        if let Some(split) = options.split.as_ref().filter(|_| by_split.is_empty()) {
            return Err(Error::Misuse(format!("there is no split {split:?}, only {splits:?}")));
        }
    }
    let (mut readers, mut missing) = (Vec::new(), Vec::new());
    for (split, mut paths) in by_split {
        let is_instances = |path: &PathBuf| text::name(path).starts_with("instances");
        if paths.iter().any(is_instances) {
            passed.extend(paths.extract_if(.., |path| !is_instances(path)));
        }
        let [path] = &paths[..] else {
            let names = some_of(paths.iter().map(|path| path.display().to_string()));
            let cause = format!("it has the COCO files {names}; give one of them as the source");
            return Err(Error::in_source(&tree.path(folder), cause));
        };
        match open(path, options)? {
            Ok(reader) => readers.push(Reader { split, ..reader }),
            Err(cause) => missing.push(Error::in_source(path, cause)),
        }
    }
    let has_file = |name: &str| {
        readers.iter().any(|r| r.split.as_ref().is_none_or(|split| name.contains(split)))
    };
    let listing = tree.list(folder)?;
    let unused = listing.folders.iter().filter(|name| is_split_name(name) && !has_file(name));
    let unused: Vec<_> = unused.filter(|_| options.split.is_none()).collect();
    let mut readers = ignoring(readers, folder, &unused);
    if readers.len() == 1 && options.split.is_none() {
        readers[0].split = None;
    }
    let Some(first) = readers.first_mut() else {
        return missing.into_iter().next().map_or(Ok(readers), Err);
    };
    let warn = |error| Item::Warning(format!("this file is left out: {error}"));
    first.remarks.extend(missing.into_iter().map(warn));
    if !passed.is_empty() {
        let names = some_of(passed.iter().map(|path| text::name(path)));
        first
            .remarks
            .push(Item::Note(format!("{names} are not read; each can be given as the source")));
    }
    Ok(readers)
}

fn files(tree: &mut Tree, folder: &str, options: &Options) -> Result<Vec<PathBuf>> {
    let listing = tree.list(folder)?;
    let holds_annotations =
        |name: &&String| roles::of_targets(name).is_some_and(|rest| rest.is_empty());
    let inner =
        listing.folders.iter().filter(holds_annotations).map(|name| format!("{folder}{name}/"));
    // Class folders have their labels without a file that lies beside them.
    let is_class =
        |name: &&String| roles::of_images(name).is_none() && roles::of_targets(name).is_none();
    let has_classes =
        listing.folders.iter().filter(is_class).count() > 1 && options.format.is_none();
    let mut paths = Vec::new();
    for place in [folder.to_owned()].into_iter().chain(inner) {
        let documents = &tree.list(&place)?.documents;
        let names: Vec<_> =
            documents.iter().filter(|name| strip_ending(name, &["json"]).is_some()).collect();
        let may_be_coco = names.len() <= MAX_FILES && !(has_classes && place == folder);
        for name in names.iter().filter(|name| may_be_coco || name.ends_with(".coco.json")) {
            let path = tree.path(&place).join(name);
            if is_coco(&path)? {
                paths.push(path);
            }
        }
    }
    Ok(paths)
}
