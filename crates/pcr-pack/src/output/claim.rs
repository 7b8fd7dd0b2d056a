//! Whether a run may write in a folder, given what is already there.

use std::path::{Path, PathBuf};

use pcr_format::MANIFEST_NAME;

use crate::error::{Error, Result};
use crate::layout::{GROUP_NAME, REJECTIONS_SUFFIX, is_hidden, is_part_name, is_record_name};
use crate::source::splits::is_split_name;

const HAS_DATASET: &str = "a dataset is already there; choose another folder, or pass `overwrite`";
const HAS_DATASET_TO_APPEND_TO: &str =
    "a dataset is already there; choose another folder, or pass `overwrite` or `append`";
const HAS_OTHER_FILES: &str = "this folder holds other files; choose a new or empty one";
/// `Path("s3://bucket")` in Python drops one slash, so these count as URLs with a single one too.
const SCHEMES: [&str; 10] =
    ["s3", "s3a", "gs", "gcs", "az", "abfs", "abfss", "hf", "http", "https"];

/// What a folder may already hold.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Replace {
    Nothing,
    Parts,
    /// A dataset, or parts.
    Dataset,
}

/// Where a run wants to write, and what it may replace there.
pub(crate) struct Claim<'a> {
    /// The output that the caller named.
    pub root: &'a Path,
    /// The folders from there down to the dataset's own: its split, and then its part.
    pub subfolders: &'a [String],
    pub replace: Replace,
    /// Whether a part may lie inside a dataset, which the merge will then replace.
    pub overwrite: bool,
}

impl Claim<'_> {
    /// The folders around the dataset's own, from the outermost; and its own.
    pub fn folders(&self) -> (Vec<PathBuf>, PathBuf) {
        let (mut groups, mut folder) = (Vec::new(), self.root.to_owned());
        for name in self.subfolders {
            groups.push(folder.clone());
            folder.push(name);
        }
        (groups, folder)
    }
}

/// Keeps a URL from being taken for a local folder with a name such as `s3:`.
pub(crate) fn refuse_url(folder: &Path) -> Result<()> {
    let text = folder.to_string_lossy();
    // The rest of the URL is left out of the messages, since it may hold a password or a token.
    let Some((scheme, _)) = text.split_once(":/") else { return Ok(()) };
    let cause = if pcr_store::is_url(folder) {
        format!("{scheme}:// starts a URL, and only a local folder will do here")
    } else if SCHEMES.iter().any(|known| known.eq_ignore_ascii_case(scheme)) {
        format!(
            "{scheme}:/ looks like a URL that has lost a slash, as it does in Python's Path; \
             give it as text that starts with {scheme}://"
        )
    } else {
        return Ok(());
    };
    Err(Error::Misuse(cause))
}

/// A folder is free if it holds only what an interrupted run leaves, or what may be replaced.
pub(super) fn check_free(folder: &Path, names: &[String], replace: Replace) -> Result<()> {
    let is_free = |name: &String| {
        is_hidden(name)
            || is_record_name(name)
            || (replace != Replace::Nothing && is_part_name(name))
    };
    let cause = match names.iter().any(|name| name == MANIFEST_NAME) {
        true if replace == Replace::Dataset => return Ok(()),
        true if replace == Replace::Nothing => HAS_DATASET_TO_APPEND_TO,
        true => HAS_DATASET,
        false if names.iter().all(is_free) => return Ok(()),
        false => HAS_OTHER_FILES,
    };
    Err(Error::Occupied { path: folder.into(), cause })
}

/// A group holds parts or splits. Parts may also lie in a dataset that their merge will replace.
///
/// `member` is the name in it that the run wants, and `is_dataset` tells about the others.
pub(super) fn check_group(
    group: &Path,
    names: &[String],
    member: &str,
    overwrite: bool,
    is_dataset: impl Fn(&str) -> bool,
) -> Result<()> {
    let is_member = |name: &String| {
        let is_split = is_split_name(name) && is_dataset(name);
        is_hidden(name) || is_part_name(name) || is_split || name.ends_with(REJECTIONS_SUFFIX)
    };
    let holds_parts = is_part_name(member);
    let has = |wanted: &str| names.iter().any(|name| name == wanted);
    let cause = match has(MANIFEST_NAME) {
        true if holds_parts && overwrite => return Ok(()),
        true if holds_parts => HAS_DATASET,
        true => "a dataset without splits is there; choose another folder, or pass `split`",
        false if has(GROUP_NAME) || names.iter().all(is_member) => return Ok(()),
        false => HAS_OTHER_FILES,
    };
    Err(Error::Occupied { path: group.into(), cause })
}
