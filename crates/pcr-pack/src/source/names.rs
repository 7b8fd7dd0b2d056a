//! What the names of files and folders tell.

use std::collections::BTreeSet;
use std::fmt::Write;

use unicode_normalization::UnicodeNormalization;

/// The first ten are the ones to try after a bare id.
pub(super) const IMAGE_EXTENSIONS: [&str; 20] = [
    "jpg", "jpeg", "png", "webp", "bmp", "gif", "tif", "tiff", "jfif", "ppm", "pgm", "pbm", "pnm",
    "pam", "avif", "heic", "heif", "jp2", "j2k", "jxl",
];
const DOCUMENT_EXTENSIONS: [&str; 20] = [
    "txt", "md", "pdf", "html", "csv", "tsv", "json", "jsonl", "xml", "yaml", "yml", "parquet",
    "mat", "xlsx", "py", "sh", "ipynb", "names", "cache", "log",
];
/// Folders that are named for holding images, whatever those show.
const IMAGES_FOLDERS: [&str; 6] = ["images", "imgs", "img", "jpegimages", "jpg", "jpgs"];
/// These may also be classes, but not when they stand alone.
const GENERIC_FOLDERS: [&str; 7] =
    ["image", "photos", "pictures", "data", "dataset", "archive", "files"];
/// Beside a generic folder, these hold what is known about its images.
const TARGET_FOLDERS: [&str; 7] =
    ["mask", "label", "annotation", "gt", "ground_truth", "segmentation", "depth"];
/// Numbered folders with one of these words are pieces of one collection.
const PIECE_WORDS: [&str; 8] =
    ["images", "imgs", "img", "fold", "shard", "chunk", "split", "batch"];

pub(crate) fn is_clutter(name: &str) -> bool {
    name.starts_with('.') || is_among(name, &["__MACOSX", "Thumbs.db", "desktop.ini"])
}

pub(super) fn is_among(name: &str, names: &[&str]) -> bool {
    names.iter().any(|other| other.eq_ignore_ascii_case(name))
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

pub(crate) fn has_image_extension(name: &str) -> bool {
    strip_ending(name, &IMAGE_EXTENSIONS).is_some()
}

/// A key's folder, with its slash, and its file name.
pub(super) fn split_key(key: &str) -> (&str, &str) {
    key.split_at(key.rfind('/').map_or(0, |at| at + 1))
}

/// Text, a table or a script: a file that nobody means as an image.
pub(super) fn is_document(name: &str) -> bool {
    strip_ending(name, &DOCUMENT_EXTENSIONS).is_some()
        || is_among(split_key(name).1, &["README", "LICENSE", "LICENCE"])
}

/// Whether a file of this name may hold the labels of the images near it.
pub(super) fn may_hold_labels(name: &str) -> bool {
    let name = split_key(name).1.to_ascii_lowercase();
    let words = ["label", "annot", "class", "attr", "caption", "train", "val", "test"];
    strip_ending(&name, &["csv", "tsv", "jsonl", "parquet"]).is_some()
        || (strip_ending(&name, &["txt", "json", "mat"]).is_some()
            && words.iter().any(|word| name.contains(word)))
}

/// Hugging Face's names for the table that describes a folder's images, and Roboflow's.
pub(super) fn is_metadata_table(name: &str) -> bool {
    is_among(
        name,
        &["metadata.csv", "metadata.jsonl", "metadata.parquet", "_classes.csv", "_annotations.csv"],
    )
}

pub(super) fn is_images_folder(name: &str) -> bool {
    is_among(name, &IMAGES_FOLDERS)
}

pub(crate) fn is_generic_folder(name: &str) -> bool {
    is_images_folder(name) || is_among(name, &GENERIC_FOLDERS)
}

pub(super) fn is_target_folder(name: &str) -> bool {
    is_among(name.trim_end_matches(['s', 'S']), &TARGET_FOLDERS)
}

/// Whether the folders are named as `images_001` and `images_002` are.
pub(super) fn are_numbered_pieces(names: &BTreeSet<String>) -> bool {
    are_numbered(names, &PIECE_WORDS)
}

/// The same for `part0` and `part1`, which may also be classes.
pub(super) fn are_numbered_parts(names: &BTreeSet<String>) -> bool {
    are_numbered(
        names,
        &["part", "set", "subset", "folder", "dir", "data", "vol", "volume", "disk"],
    )
}

fn are_numbered(names: &BTreeSet<String>, words: &[&str]) -> bool {
    let stem = |name: &String| name.replace(|c: char| c.is_ascii_digit(), "");
    let Some(first) = names.first().filter(|_| names.len() > 1).map(stem) else { return false };
    first.split(|c: char| !c.is_alphabetic()).any(|word| is_among(word, words))
        && names.iter().all(|name| stem(name) == first)
}

/// The first few names in quotes, for a message.
pub(crate) fn some_of<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 6;
    let mut names = names.into_iter();
    let quote = |name: T| format!("{:?}", name.as_ref().chars().take(80).collect::<String>());
    let shown = names.by_ref().take(SHOWN).map(quote).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
