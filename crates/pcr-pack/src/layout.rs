//! The names of the files in and beside a dataset's folder.

use std::path::Path;

use pcr_format::MANIFEST_NAME;

use crate::storage;

pub(crate) const LOCK_NAME: &str = ".pcr-lock";
/// A file's name starts with this until the file is whole.
pub(crate) const TEMPORARY_NAME: &str = ".pcr-partial";
pub(crate) const JOURNAL_NAME: &str = ".pcr-journal";
/// Marks a folder of parts or splits, so that it is never taken for a class of its own source.
pub(crate) const GROUP_NAME: &str = ".pcr-group";
/// Follows a dataset's name, in the name of its list of rejected files.
pub(crate) const REJECTIONS_SUFFIX: &str = ".rejected.jsonl";

/// Any of these shows that a folder holds a dataset, or one being written.
pub(crate) const DATASET_MARKS: [&str; 4] = [MANIFEST_NAME, LOCK_NAME, JOURNAL_NAME, GROUP_NAME];

/// Whether a folder holds a dataset, or one being written.
pub(crate) fn is_dataset_folder(path: &Path) -> bool {
    DATASET_MARKS.iter().any(|name| storage::exists(&path.join(name)))
}

pub(crate) fn part_name(index: u32, count: u32) -> String {
    format!("part-{index}-of-{count}")
}

/// Whether this is the name of a part's folder, or of its list of rejections.
pub(crate) fn is_part_name(name: &str) -> bool {
    let name = name.strip_suffix(REJECTIONS_SUFFIX).unwrap_or(name);
    let numbers = name.strip_prefix("part-").and_then(|rest| rest.split_once("-of-"));
    numbers.is_some_and(|(index, count)| [index, count].iter().all(|n| n.parse::<u32>().is_ok()))
}

pub(crate) fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || name == "lost+found"
}

pub(crate) fn is_record_name(name: &str) -> bool {
    name.strip_suffix(".rec")
        .is_some_and(|stem| stem.len() == 32 && stem.bytes().all(|byte| byte.is_ascii_hexdigit()))
}
