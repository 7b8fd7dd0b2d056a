//! Signs that the folders which were taken for classes are something else.

use std::collections::BTreeSet;

use crate::error::{Error, Result};
use crate::source::names::{
    are_numbered_parts, are_numbered_pieces, is_generic_folder, is_images_folder, is_target_folder,
    may_hold_labels, some_of,
};
use crate::source::options::{Format, Options};
use crate::source::splits::{is_plain_split, is_split_name, split_folders};
use crate::source::tree::layout::Part;
use crate::source::tree::listing::Tree;

/// With more classes than this, a sample of them tells how they are arranged inside.
const MAX_INSPECTED: usize = 16;
const AS_THEY_ARE: &str = "if these folders are the classes, pass `format=\"class-folders\"`";

/// Fails if the part's labels would probably be wrong.
pub(in crate::source) fn check(tree: &mut Tree, part: &Part, options: &Options) -> Result<()> {
    if options.format == Some(Format::ClassFolders) || options.no_labels {
        return Ok(());
    }
    let mut cause = match about_names(tree, part) {
        None => about_contents(tree, part)?,
        cause => cause,
    };
    // An archive's table cannot be given as a source, and a warning tells of it.
    if part.classes.is_empty() && part.folder != part.start && !tree.is_archive {
        let table = tables_near(tree, part, &part.start)?.into_iter().next();
        cause = table.filter(|_| options.format.is_none()).map(|table| {
            format!(
                "it has no class folders, and its labels may be in {table}; give that table as the \
                 source and this folder as `root`, or pass `no_labels`"
            )
        });
    }
    if let Some(only) = part.classes.first().filter(|_| part.classes.len() == 1)
        && cause.is_none()
        && options.format.is_none()
        && let Some(table) = tables_near(tree, part, &part.start)?.first()
    {
        cause = Some(format!(
            "{only:?} would be the only class, and the labels may be in {table}; {}give that table as \
             the source and that folder as `root`, or pass `no_labels`; {AS_THEY_ARE}",
            unpack_first(tree)
        ));
    }
    if are_numbered_parts(&part.classes)
        && cause.is_none()
        && options.format.is_none()
        && let Some(table) = tables_near(tree, part, &part.start)?.first()
    {
        cause = Some(format!(
            "its folders {} would be the classes, but they are numbered like parts of one collection, \
             and the labels may be in {table}; {}give that table as the source and each folder as a \
             `root`, or pass `no_labels`; {AS_THEY_ARE}",
            some_of(&part.classes),
            unpack_first(tree)
        ));
    }
    cause.map_or(Ok(()), |cause| Err(Error::in_source(&tree.path(&part.folder), cause)))
}

fn unpack_first(tree: &Tree) -> &'static str {
    if tree.is_archive { "unpack the archive and " } else { "" }
}

fn about_names(tree: &Tree, part: &Part) -> Option<String> {
    let classes = some_of(&part.classes);
    if are_numbered_pieces(&part.classes) {
        return Some(format!(
            "its folders {classes} would be the classes, but they are numbered like pieces of one \
             collection; {}give each as a source, or as a `root` of the table that has the labels, or \
             pass `no_labels`; {AS_THEY_ARE}",
            unpack_first(tree)
        ));
    }
    let has_targets = part.classes.iter().any(|name| is_target_folder(name));
    let holds_images =
        |name: &&String| is_images_folder(name) || (has_targets && is_generic_folder(name));
    if let Some(images) = part.classes.iter().find(holds_images) {
        let inner = tree.path(&format!("{}{images}/", part.folder));
        let unpack = unpack_first(tree);
        return Some(format!(
            "its folders {classes} would be the classes, but {images:?} is named for holding images; \
             {unpack}give {} as the source, or a table with that folder as `root`; {AS_THEY_ARE}",
            inner.display()
        ));
    }
    let splits: Vec<_> = part.classes.iter().filter(|name| is_plain_split(name)).collect();
    (splits.len() > 1).then(|| {
        format!(
            "its folders would be the classes, but {} are named like splits; give each as a source, \
             with `split_names`; {AS_THEY_ARE}",
            some_of(splits)
        )
    })
}

fn about_contents(tree: &mut Tree, part: &Part) -> Result<Option<String>> {
    let named_like_splits = part.classes.iter().filter(|name| is_plain_split(name));
    let inspected: BTreeSet<_> =
        part.classes.iter().take(MAX_INSPECTED).chain(named_like_splits).collect();
    let documents = tree.list(&part.folder)?.documents.clone();
    for class in inspected {
        let inner = tree.list(&format!("{}{class}/", part.folder))?;
        let folders = Vec::from_iter(inner.folders.iter().map(String::as_str));
        let splits = split_folders(&folders);
        let repeated = inner.folders.intersection(&part.classes).count();
        let (found, remedy) = if !splits.is_empty() {
            let remedy = "give one such folder as the source, or list the images in a table";
            (format!("holds the splits {}, which would be merged", some_of(splits)), remedy)
        } else if (is_plain_split(class) || (is_split_name(class) && inner.images == 0))
            && folders.len() > 1
            && part.classes.len() <= 4
        {
            let remedy = "give each split as a source, with `split_names`";
            (format!("is named like a split, and holds the folders {}", some_of(folders)), remedy)
        } else if repeated > 1
            && repeated + 1 >= part.classes.len()
            && !inner.folders.contains(class)
        {
            ("holds the other classes again".into(), "give it as the source")
        } else if documents.contains(&format!("{class}.parquet")) && class.parse::<u64>().is_ok() {
            let remedy = "pass `format=\"folder\"` and `no_labels` for the images alone";
            ("is a shard of img2dataset's \"files\" output".into(), remedy)
        } else {
            continue;
        };
        return Ok(Some(format!(
            "{class:?} would be a class, but {found}; {remedy}; {AS_THEY_ARE}"
        )));
    }
    Ok(None)
}

/// What may be wrong with the labels, but is too often right to stop the run.
pub(in crate::source) fn warning(
    tree: &mut Tree,
    parts: &[Part],
    options: &Options,
) -> Result<Option<String>> {
    if let Some(part) = parts.first().filter(|_| options.format.is_none() && !options.no_labels)
        && let Some(shared) = shared_folders(tree, part)?
    {
        return Ok(Some(format!(
            "{} are the classes, but each holds the folders {shared}; if those are the classes, {}give \
             each outer folder as a source, with `split_names` to keep them apart",
            some_of(&part.classes),
            unpack_first(tree)
        )));
    }
    unread_table(tree, parts, options)
}

/// The folders that every class has, as domains and splits have the same classes.
fn shared_folders(tree: &mut Tree, part: &Part) -> Result<Option<String>> {
    let mut shared = None::<BTreeSet<String>>;
    for class in part.classes.iter().take(MAX_INSPECTED).filter(|_| part.classes.len() > 1) {
        let own = &tree.list(&format!("{}{class}/", part.folder))?.folders;
        shared = Some(shared.map_or_else(|| own.clone(), |shared| &shared & own));
    }
    Ok(shared.filter(|shared| shared.len() > 1).map(some_of))
}

/// Warns of a table that may hold labels, when the folders give none.
fn unread_table(tree: &mut Tree, parts: &[Part], options: &Options) -> Result<Option<String>> {
    let mut tables = Vec::new();
    if !options.no_labels && parts.iter().all(|part| part.classes.is_empty()) {
        for part in parts {
            tables.extend(tables_near(tree, part, "")?);
        }
    }
    let unpack = unpack_first(tree);
    Ok(tables.first().map(|table| {
        format!(
            "the samples have no labels, and {table} was not read; if it holds them, {unpack}give it \
             as the source, with the images' folder as `root`"
        )
    }))
}

/// The tables in the part's folder, and in those above it up to `top`.
fn tables_near(tree: &mut Tree, part: &Part, top: &str) -> Result<Vec<String>> {
    let mut tables = Vec::new();
    for folder in ancestors(&part.folder).filter(|folder| folder.len() >= top.len()) {
        let listing = tree.list(folder)?;
        // As many documents as images are their captions or annotations, and no table.
        let are_few = listing.documents.len() <= 8 || listing.images == 0;
        let found = listing.documents.iter().filter(|name| are_few && may_hold_labels(name));
        tables.extend(found.map(|name| tree.path(folder).join(name).display().to_string()));
    }
    Ok(tables)
}

/// The folder itself, and each above it up to the top of the tree.
pub(in crate::source) fn ancestors(folder: &str) -> impl Iterator<Item = &str> {
    folder.rmatch_indices('/').map(|(at, _)| &folder[..=at]).chain([""])
}
