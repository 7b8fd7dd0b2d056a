//! Tells what kind of source each path is, and gives the readers for it.
//!
//! A new kind of file is recognised in `file`, and a new layout of folders in `folder`. Each gives a
//! [`Reader`] its evidence. Nothing here reads more than it needs to decide.

mod annotated;
mod file;
mod folder;
mod packed;
mod shards;
mod unpack;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::error::{Context, Error, Result};
use crate::sample::item::Item;
use crate::source::detect::file::Container;
use crate::source::detect::shards::Shard;
use crate::source::names::{escape, some_of};
use crate::source::options::{Format, Options};
use crate::source::pattern;
use crate::source::reader::Reader;
use crate::source::splits::split_word;
use crate::storage::{self, Kind};

pub(super) fn readers(sources: &[&Path], options: &Options) -> Result<Vec<Reader>> {
    let expanded: Vec<_> =
        sources.iter().map(|path| pattern::expand(path)).collect::<Result<_>>()?;
    let paths: Vec<_> = expanded
        .iter()
        .enumerate()
        .flat_map(|(at, paths)| paths.iter().map(move |path| (at, path)))
        .collect();
    let names = distinct_names(&Vec::from_iter(paths.iter().map(|(_, path)| path.as_path())));
    // Each reader, with the number of its source.
    let (mut found, mut shards, mut previous) = (Vec::new(), Vec::new(), None);
    for (&(source, path), name) in paths.iter().zip(&names) {
        // The folders of two splits often have files of the same names.
        let mut options = options.clone();
        if options.roots.len() == sources.len() {
            options.roots.rotate_left(source);
        }
        let options = &options;
        if let Some(mut readers) = packed::readers(path, options)? {
            for reader in readers.iter_mut().filter(|_| options.prefix_keys) {
                reader.prefix = format!("{}/", shards::stem(name));
            }
            found.extend(readers.into_iter().map(|reader| (source, reader)));
            continue;
        }
        let kind = storage::kind(path).cannot("open", path)?;
        let mut readers = if kind == Kind::Folder {
            folder::readers(path, options)?
        } else if kind != Kind::File {
            let cause = "a pipe or device cannot be read twice; save it as a file first";
            return Err(Error::in_source(path, cause));
        } else if let Some(container) = file::container(path, options)? {
            let shard = Shard { name: name.clone(), path: path.clone(), container };
            let last = previous.replace(shard.clone());
            let like = last.as_ref().zip(found.last().map(|(_, reader)| reader));
            let reader = shard.open(like, paths.len() > 1, options)?;
            match container {
                Container::Archive(packaging) if reader.needs_unpacking() => {
                    unpack::readers(path, packaging, options)?
                }
                _ => {
                    shards.push(&name[..]);
                    vec![reader]
                }
            }
        } else if let Some(readers) = annotated::of_file(path, options)? {
            readers
        } else {
            vec![file::table(path, false, options)?]
        };
        for reader in readers.iter_mut().filter(|_| options.prefix_keys) {
            let is_inside = kind == Kind::Folder && paths.len() == 1 && !reader.prefix.is_empty();
            reader.prefix = if is_inside {
                reader.prefix.clone()
            } else {
                format!("{}/{}", shards::stem(name), reader.prefix)
            };
        }
        found.extend(readers.into_iter().map(|reader| (source, reader)));
    }
    // Numbered shards that a shell or a pattern lists have the splits that they would have in their folder.
    let are_numbered = shards.iter().any(|name| name.contains(|c: char| c.is_ascii_digit()));
    if are_numbered && shards.len() == found.len() && options.split_names.is_empty() {
        let splits = shards::splits(sources[0], &shards, options)?;
        found.iter_mut().zip(splits).for_each(|((_, reader), split)| reader.split = split);
    }
    for (source, reader) in &mut found {
        let prefix = options.key_prefix.get(*source).or(options.key_prefix.first());
        reader.prefix.insert_str(0, prefix.map_or("", String::as_str));
        if let Some(name) = options.names_of_sources().get(*source) {
            if !reader.splits(options)?.is_empty() {
                let cause = "it has splits of its own; leave out `split_names`, or give one of them as the source";
                return Err(Error::in_source(sources[*source], cause));
            }
            reader.split = Some(name.clone());
        }
    }
    let mut readers: Vec<_> = found.into_iter().map(|(_, reader)| reader).collect();
    warn_of_merging(&names, &mut readers, options)?;
    require_columns(&readers, options)?;
    require_annotations(&readers, options)?;
    Ok(readers)
}

/// Each path without the folders that all share.
fn distinct_names(paths: &[&Path]) -> Vec<String> {
    let whole = |path: &Path| std::path::absolute(path).unwrap_or(path.into());
    let paths: Vec<PathBuf> = paths.iter().map(|path| whole(path)).collect();
    let holds_all =
        |folder: &&Path| paths.iter().all(|path| path.starts_with(folder) && path != folder);
    let shared =
        paths.first().and_then(|first| first.ancestors().find(holds_all)).unwrap_or(Path::new(""));
    let name = |path: &PathBuf| {
        let steps = path.strip_prefix(shared).unwrap_or(path).iter();
        steps.map(|step| escape(step.as_encoded_bytes())).collect::<Vec<_>>().join("/")
    };
    paths.iter().map(name).collect()
}

/// Several sources make one dataset, which may be meant even if they are named like splits.
fn warn_of_merging(names: &[String], readers: &mut [Reader], options: &Options) -> Result<()> {
    let words: BTreeSet<_> = names.iter().filter_map(|name| split_word(name)).collect();
    if let [first, ..] = readers
        && words.len() > 1
        && !options.no_splits
        && first.splits(options)?.is_empty()
    {
        first.remarks.push(Item::Warning(format!(
            "{} go into one dataset; `split_names` makes a split of each, and `no_splits` says that \
             they belong together",
            some_of(names)
        )));
    }
    Ok(())
}

fn require_columns(readers: &[Reader], options: &Options) -> Result<()> {
    let lacks_columns = |reader: &Reader| {
        matches!(reader.format(), Format::Folder | Format::Extracted | Format::Dataset)
    };
    match (readers.first(), options.needs_columns()) {
        (Some(first), Some(option)) if readers.iter().all(|r| r.format() == Format::Dataset) => {
            let cause = format!("a dataset has its labels already; leave out `{option}`");
            Err(Error::in_source(&first.path, cause))
        }
        (Some(first), Some(option)) if readers.iter().all(lacks_columns) => {
            let cause = format!(
                "a folder of images has no columns for `{option}`; give its table as the source, and \
                 it as `root`"
            );
            Err(Error::in_source(&first.path, cause))
        }
        (Some(first), _)
            if options.splits_by_row() && readers.iter().any(|r| r.table().is_none()) =>
        {
            Err(Error::in_source(
                &first.path,
                "only a table of paths can have a `split_column` or a `split_list`; leave it out",
            ))
        }
        _ => Ok(()),
    }
}

/// Refuses the options that would have no effect: those for annotations, or those for columns.
fn require_annotations(readers: &[Reader], options: &Options) -> Result<()> {
    let Some(first) = readers.first() else { return Ok(()) };
    let is_annotated = |reader: &Reader| reader.format().is_annotated();
    let classifies =
        |reader: &Reader| reader.categories().is_some_and(|c| c.of_images && !c.of_boxes);
    let given = [("clip_boxes", options.clip_boxes), ("stored_frame", options.stored_frame)];
    let unused =
        if options.masks.is_some() && !matches!(first.format(), Format::Masks | Format::Voc) {
            Some("masks")
        } else if readers.iter().all(is_annotated) {
            let is_used = |name: &str| name == "multi_label" && readers.iter().any(classifies);
            options.needs_columns().filter(|name| !is_used(name))
        } else {
            let unused = given.into_iter().find_map(|(name, is_set)| is_set.then_some(name));
            unused.filter(|_| !readers.iter().any(is_annotated))
        };
    unused.map_or(Ok(()), |name| {
        let cause = format!(
            "its format is {}, which has no use for `{name}`; leave that out",
            first.format()
        );
        Err(Error::in_source(&first.path, cause))
    })
}
