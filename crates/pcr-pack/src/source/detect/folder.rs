//! Tells what kind of source a folder is.

use std::path::Path;

use crate::error::{Context, Error, Result};
use crate::sample::item::Item;
use crate::source::detect::{annotated, shards};
use crate::source::extracted;
use crate::source::metadata::Metadata;
use crate::source::names::{are_numbered_pieces, is_generic_folder};
use crate::source::options::{Format, Options};
use crate::source::reader::{Kind, Reader};
use crate::source::table::{Scope, Table};
use crate::source::tree::layout::{self, Part, names_no_class};
use crate::source::tree::listing::{Folder, Tree};
use crate::source::tree::objections::{self, ancestors};
use crate::storage;

pub(super) fn readers(root: &Path, options: &Options) -> Result<Vec<Reader>> {
    storage::will_walk(root).cannot("list", root)?;
    let mut tree = Tree::on_disk(root);
    if let Some(readers) = annotated::of_folder(&mut tree, options)? {
        return Ok(readers);
    }
    if let Some(readers) = self_described(root, true, options)? {
        return Ok(readers);
    }
    if let Some(
        format @ (Format::WebDataset | Format::TfRecord | Format::Parquet | Format::Extracted),
    ) = options.format
    {
        return Err(Error::in_source(
            root,
            format!("it holds no files of the format {format}; leave out `format`"),
        ));
    }
    let own_name = std::path::absolute(root)
        .ok()
        .and_then(|root| Some(root.file_name()?.to_string_lossy().into_owned()));
    let parts = layout::find(&mut tree, options, &|name| {
        names_no_class(name) || own_name.as_deref() == Some(name)
    })?;
    let (mut readers, mut remarks) = (Vec::new(), beside(&tree, &parts)?);
    for part in &parts {
        match of_part(&mut tree, part, options) {
            Ok(found) => readers.extend(
                found.into_iter().map(|reader| Reader { split: part.split.clone(), ..reader }),
            ),
            // A split that is not asked for only lends its classes.
            Err(Error::Source { .. }) if !options.wants(part.split.as_deref()) => {}
            Err(error) => return Err(error),
        }
    }
    if readers.iter().all(|reader| matches!(reader.kind, Kind::Folder)) {
        remarks.extend(objections::warning(&mut tree, &parts, options)?.map(Item::Warning));
    }
    remarks.retain(|remark| !matches!(remark, Item::Ignored(name) if readers.iter().any(|reader| reader.path == root.join(name))));
    let Some(first) = readers.first_mut() else {
        let splits: Vec<_> = parts.iter().filter_map(|part| part.split.as_ref()).collect();
        return Err(Error::Misuse(format!(
            "there is no split {:?}, only {splits:?}",
            options.split.as_deref().unwrap_or_default()
        )));
    };
    first.remarks.append(&mut remarks);
    Ok(readers)
}

/// A folder whose own files say how to read it: an extracted dataset, or shards.
fn self_described(
    folder: &Path,
    may_have_splits: bool,
    options: &Options,
) -> Result<Option<Vec<Reader>>> {
    if storage::is_file(&folder.join(extracted::NAME))
        && options.format.is_none_or(|format| format == Format::Extracted)
    {
        return Ok(Some(vec![Reader::new(folder, Kind::Extracted)]));
    }
    shards::readers(folder, may_have_splits, options)
}

fn of_part(tree: &mut Tree, part: &Part, options: &Options) -> Result<Vec<Reader>> {
    for folder in ancestors(&part.folder)
        .filter(|folder| !folder.is_empty() && folder.len() >= part.start.len())
    {
        if let Some(readers) = self_described(&tree.path(folder), false, options)? {
            return Ok(readers);
        }
    }
    let mut unread = None;
    if matches!(options.format, None | Some(Format::Table)) {
        match with_metadata(tree, part, options) {
            Ok(readers) if readers.is_empty() && options.format.is_none() => {}
            Ok(readers) if readers.is_empty() => {
                let cause = "it has no metadata.csv, .jsonl or .parquet; give the table itself as the source";
                return Err(Error::in_source(&tree.path(&part.folder), cause));
            }
            // Class folders have their labels without it.
            Err(error @ Error::Source { .. })
                if has_class_folders(part)
                    && options.format.is_none()
                    && options.needs_columns().is_none() =>
            {
                unread = Some(Item::Warning(format!(
                    "the labels are from the folders, and this table was not read: {error}"
                )));
            }
            found => return found,
        }
    }
    objections::check(tree, part, options)?;
    let mut reader = Reader::new(&tree.path(&part.folder), Kind::Folder);
    reader.evidence.push(part.evidence(tree));
    reader.remarks.extend(part.note().map(Item::Note).into_iter().chain(unread));
    Ok(vec![reader])
}

fn has_class_folders(part: &Part) -> bool {
    part.classes.len() > 1
        && !are_numbered_pieces(&part.classes)
        && !part.classes.iter().any(|name| is_generic_folder(name))
}

/// The reader of the nearest metadata table at or above the part, or one for the table in each of its folders.
fn with_metadata(tree: &mut Tree, part: &Part, options: &Options) -> Result<Vec<Reader>> {
    let open = |tree: &mut Tree, folder: &str, images: &str, own_class: Option<String>| {
        let Some(name) = tree.list(folder)?.metadata_table().map(String::from) else {
            return Ok(None);
        };
        let path = tree.path(folder).join(&name);
        let table = Table::open(&path, false, has_class_folders(part), options)?;
        let classes_in = part.folder.get(folder.len()..).unwrap_or_default().into();
        let scope = Scope { within: images[folder.len()..].into(), classes_in, own_class };
        let metadata = Metadata { table, table_name: name, folder: tree.path(images), scope };
        Ok::<_, Error>(Some(Reader::new(&path, Kind::Metadata(metadata.into()))))
    };
    for folder in ancestors(&part.folder) {
        let images = if folder.len() < part.start.len() { &part.start } else { folder };
        if let Some(reader) = open(tree, folder, images, None)? {
            return Ok(vec![reader]);
        }
    }
    let mut readers = Vec::new();
    for class in &part.classes {
        let folder = format!("{}{class}/", part.folder);
        match open(tree, &folder, &folder, Some(class.clone()))? {
            Some(reader) => readers.push(Reader { prefix: format!("{class}/"), ..reader }),
            None if readers.is_empty() => break,
            None => {
                let cause = "it has no metadata table, though a folder beside it has; add one, or pass `format=\"folder\"`";
                return Err(Error::in_source(&tree.path(&folder), cause));
            }
        }
    }
    Ok(readers)
}

/// What lies beside the folders that lead to the parts.
fn beside(tree: &Tree, parts: &[Part]) -> Result<Vec<Item>> {
    let mut folders: Vec<_> =
        parts.iter().flat_map(|part| ancestors(&part.folder).skip(1)).collect();
    folders.sort_unstable();
    folders.dedup();
    let mut ignored = Vec::new();
    for prefix in folders {
        let folder = Folder::read(tree.path(prefix), prefix.into())?;
        let others = folder.folders.iter().map(|name| folder.key(name) + "/");
        ignored.extend(
            others.filter(|other| !parts.iter().any(|part| part.folder.starts_with(other))),
        );
        ignored.extend(folder.files.iter().map(|(name, _)| folder.key(name)));
    }
    Ok(ignored.into_iter().map(Item::Ignored).collect())
}
