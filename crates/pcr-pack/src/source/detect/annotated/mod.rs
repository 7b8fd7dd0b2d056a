//! Recognises COCO files, YOLO exports, Pascal VOC and folders of masks.

mod lists;

mod coco;
mod finder;

mod folders;
mod yaml;

use std::path::Path;

use crate::error::{Error, Result};
use crate::source::annotations::coco::is_coco;
use crate::source::annotations::text;
use crate::source::annotations::yaml::is_yaml;
use crate::source::options::{Format, Options};
use crate::source::reader::Reader;
use crate::source::tree::listing::Tree;

/// The readers of a COCO file or of YOLO's YAML file. Any other file has none.
pub(super) fn of_file(path: &Path, options: &Options) -> Result<Option<Vec<Reader>>> {
    let has_names = || Ok::<_, Error>(text::peek(path, text::MAX_TEXT_BYTES)?.contains("names"));
    Ok(Some(match options.format {
        Some(Format::Coco) => vec![coco::of_file(path, options)?],
        None if is_coco(path)? => vec![coco::of_file(path, options)?],
        Some(Format::Yolo) => yaml::readers(path, options)?,
        None if is_yaml(&text::name(path)) && has_names()? => yaml::readers(path, options)?,
        Some(Format::Voc | Format::Masks) => {
            return Err(Error::in_source(
                path,
                "give the folder that holds the images and their annotations",
            ));
        }
        _ => return Ok(None),
    }))
}

/// The readers of a folder that has annotations.
pub(super) fn of_folder(tree: &mut Tree, options: &Options) -> Result<Option<Vec<Reader>>> {
    if options.format.is_some_and(|format| !format.is_annotated()) {
        return Ok(None);
    }
    let readers = folders::readers(tree, options)?;
    match options.format {
        Some(format) if readers.is_empty() => Err(Error::in_source(
            &tree.root,
            format!(
                "none of its images has annotations of the format {format}; leave out `format`"
            ),
        )),
        _ => Ok(Some(readers).filter(|readers| !readers.is_empty())),
    }
}
