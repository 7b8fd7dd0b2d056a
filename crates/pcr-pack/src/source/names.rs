//! What the names of files and folders tell.

use std::collections::BTreeSet;
use std::fmt::Write;

use unicode_normalization::UnicodeNormalization;

pub(super) const IMAGE_EXTENSIONS: [&str; 9] =
    ["jpg", "jpeg", "png", "webp", "bmp", "gif", "tif", "tiff", "jfif"];
const SPLIT_WORDS: [&str; 7] =
    ["train", "training", "val", "valid", "validation", "test", "testing"];

pub(crate) fn is_clutter(name: &str) -> bool {
    name.starts_with('.')
        || ["__MACOSX", "Thumbs.db", "desktop.ini"].iter().any(|n| name.eq_ignore_ascii_case(n))
}

/// Keys are UTF-8, so any other byte of a name becomes `%XX`.
pub(super) fn escape(name: &[u8]) -> String {
    let mut text = String::new();
    for chunk in name.utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            let _ = write!(text, "%{byte:02X}");
        }
    }
    text
}

/// What spellings have in common that differ only in letter case, width, or how accents are encoded.
pub(super) fn fold(name: &str) -> String {
    if name.is_ascii() {
        name.to_ascii_lowercase()
    } else {
        name.nfkc().flat_map(char::to_lowercase).collect()
    }
}

/// The name without the first of `endings` that it has, in any letter case.
pub(super) fn strip_ending<'a>(name: &'a str, endings: &[&str]) -> Option<&'a str> {
    endings.iter().find_map(|ending| {
        let (stem, rest) = name.split_at_checked(name.len().checked_sub(ending.len())?)?;
        stem.strip_suffix('.').filter(|_| rest.eq_ignore_ascii_case(ending))
    })
}

pub(super) fn has_image_extension(name: &str) -> bool {
    strip_ending(name, &IMAGE_EXTENSIONS).is_some()
}

/// The split that a name such as `val2017` or `train-00001-of-00008.parquet` mentions last.
pub(super) fn split_word(name: &str) -> Option<&'static str> {
    let mut words = name.rsplit(|c: char| !c.is_alphabetic());
    words.find_map(|word| SPLIT_WORDS.into_iter().find(|split| split.eq_ignore_ascii_case(word)))
}

pub(crate) fn is_split_name(name: &str) -> bool {
    split_word(name).is_some()
}

/// Those of some sibling folders that are splits. A class may be called `train`, or `bullet_train`, or
/// `test_tube`, so one such name among others is not enough.
pub(crate) fn split_folders<'a>(folders: &[&'a str]) -> Vec<&'a str> {
    let is_plain = |name: &&str| {
        let word = name.trim_end_matches(|c: char| c.is_ascii_digit());
        SPLIT_WORDS.iter().any(|split| split.eq_ignore_ascii_case(word))
    };
    let words: Option<BTreeSet<_>> = folders.iter().map(|name| split_word(name)).collect();
    let plain: Vec<_> = folders.iter().copied().filter(is_plain).collect();
    match (words.is_some_and(|words| words.len() > 1), plain.len() > 1) {
        (true, _) => folders.into(),
        (false, true) => plain,
        (false, false) => Vec::new(),
    }
}
