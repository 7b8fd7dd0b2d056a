//! Recognises a packed dataset, or a folder that has one for each split.

use std::path::Path;

use pcr_format::MANIFEST_NAME;
use pcr_store::is_url;

use crate::error::{Error, Result};
use crate::layout::{REJECTIONS_SUFFIX, is_dataset_folder, is_hidden, is_part_name};
use crate::source::dataset::Packed;
use crate::source::options::{Format, Options};
use crate::source::reader::{Kind, Reader};
use crate::storage;

/// `None` if `path` is some other kind of source.
pub(super) fn readers(path: &Path, options: &Options) -> Result<Option<Vec<Reader>>> {
    let is_stated = options.format == Some(Format::Dataset);
    let found = if !is_stated && storage::is_file(path) {
        return Ok(None);
    } else if let Some(splits) = splits(path) {
        let of_split = |split: String| {
            Ok(Reader { split: Some(split.clone()), ..open(&path.join(split), options)? })
        };
        splits.into_iter().map(of_split).collect::<Result<_>>()?
    } else if is_stated || is_dataset_folder(path) {
        vec![open(path, options)?]
    } else {
        return Ok(None);
    };
    if options.format.is_some() && !is_stated {
        return Err(Error::in_source(
            &found[0].path,
            "this is a packed dataset; leave out `format`",
        ));
    }
    Ok(Some(found))
}

fn open(path: &Path, options: &Options) -> Result<Reader> {
    let store = match is_url(path) {
        true => pcr_store::open_cancellable(path, &options.storage_options, &options.cancel)?,
        false => pcr_store::open(path)?,
    };
    Ok(Reader::new(path, Kind::Dataset(Packed::new(store, options.cancel.clone()).into())))
}

/// The names in a folder that holds nothing but datasets.
fn splits(folder: &Path) -> Option<Vec<String>> {
    let mut splits = Vec::new();
    for entry in storage::list(folder).ok()? {
        let name = entry.ok()?.0.into_string().ok()?;
        if is_hidden(&name) || name.ends_with(REJECTIONS_SUFFIX) {
            continue;
        }
        if is_part_name(&name) || !storage::exists(&folder.join(&name).join(MANIFEST_NAME)) {
            return None;
        }
        splits.push(name);
    }
    splits.sort();
    Some(splits).filter(|splits| !splits.is_empty())
}
