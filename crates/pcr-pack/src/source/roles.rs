//! The words that mark a folder or a file as holding images, or what is known about them.

use crate::source::names::{fold, has_image_extension};
use crate::source::splits::is_split_name;

/// Of two folders, the one with the earlier word holds the images.
const IMAGE_WORDS: [&str; 14] = [
    "jpegimage",
    "pngimage",
    "image",
    "img",
    "jpg",
    "jpeg",
    "photo",
    "picture",
    "frame",
    "original",
    "input",
    "rgb",
    "sat",
    "data",
];
/// A word comes before any other that it starts with.
const TARGET_WORDS: [&str; 15] = [
    "mask",
    "segmentation",
    "label",
    "annotation",
    "annot",
    "anno",
    "ann",
    "ground_truth",
    "groundtruth",
    "gt",
    "seg",
    "xml",
    "trimap",
    "target",
    "_l",
];
/// Among images, only these mark a mask.
const MASK_WORDS: [&str; 5] = ["mask", "masks", "seg", "segmentation", "gt"];

/// Without letter case, and with one kind of separator.
fn plain(name: &str) -> String {
    fold(name).replace(['-', '.', ' '], "_")
}

/// The name without any of the words, or their plurals, at either end, and the place in `words` of
/// the first that it had.
fn strip<'a>(name: &'a str, words: &[&str]) -> Option<(&'a str, usize)> {
    words.iter().enumerate().find_map(|(at, word)| {
        let forms = [format!("{word}s"), word.to_string()];
        let rest =
            forms.iter().find_map(|form| name.strip_suffix(form).or(name.strip_prefix(form)))?;
        let rest = rest.trim_matches('_');
        Some((strip(rest, words).map_or(rest, |(rest, _)| rest), at))
    })
}

/// What a folder of images shares with those of its annotations, such as `train` for `train_images`,
/// and its rank among folders that share the same.
pub(super) fn of_images(folder: &str) -> Option<(String, usize)> {
    let name = plain(folder);
    let found = strip(&name, &IMAGE_WORDS).or(is_split_name(folder).then_some((&name, usize::MAX)));
    found.map(|(rest, rank)| (rest.into(), rank)).filter(|_| of_targets(folder).is_none())
}

/// The same, for a folder of annotations or masks.
pub(super) fn of_targets(folder: &str) -> Option<String> {
    let name = plain(folder);
    let is_voc =
        ["segmentationclass", "segmentationobject"].contains(&name.trim_end_matches("png"));
    if is_voc {
        Some(String::new())
    } else {
        strip(&name, &TARGET_WORDS).map(|(rest, _)| rest.into())
    }
}

/// What the stems `img_7` and `7_mask` have in common.
pub(super) fn bare_stem(stem: &str) -> String {
    let name = plain(stem);
    let name = strip(&name, &TARGET_WORDS).map_or(&name[..], |(rest, _)| rest);
    strip(name, &IMAGE_WORDS).map_or(name, |(rest, _)| rest).into()
}

/// Whether a file among images is named as `a_mask.png`, `a_mask_1.png` or `mask_a.png` is.
pub(super) fn is_mask_name(file: &str) -> bool {
    let is_word = |word: Option<&str>| {
        word.is_some_and(|word| MASK_WORDS.iter().any(|w| w.eq_ignore_ascii_case(word)))
    };
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    let words = || stem.split(['_', '-', '.', ' ']);
    let last = words().rfind(|word| !word.bytes().all(|byte| byte.is_ascii_digit()));
    (is_word(last) || is_word(words().next())) && has_image_extension(file)
}
