//! What the names of columns tell.

use crate::source::names::some_of;

/// Each list has the likeliest names first.
const IMAGE_NAMES: [&str; 17] = [
    "image",
    "imageencoded",
    "imageraw",
    "imagepath",
    "imgpath",
    "filepath",
    "filename",
    "path",
    "file",
    "imagefile",
    "imagename",
    "imageid",
    "img",
    "fname",
    "jpg",
    "name",
    "id",
];
const LABEL_NAMES: [&str; 3] = ["label", "imageclasslabel", "labels"];
/// When several of these are present, nothing tells which is meant.
const OTHER_LABEL_NAMES: [&str; 14] = [
    "class",
    "classname",
    "classid",
    "classindex",
    "cls",
    "labelname",
    "labelid",
    "category",
    "categoryid",
    "target",
    "finelabel",
    "coarselabel",
    "dx",
    "diagnosis",
];
const NEVER_LABELS: [&str; 12] = [
    "caption",
    "text",
    "prompt",
    "description",
    "split",
    "mask",
    "index",
    "fold",
    "kfold",
    "istrain",
    "istraining",
    "istest",
];
/// A column whose name has one of these is never the labels merely for lack of another.
const UNLIKELY_WORDS: [&str; 16] = [
    "width",
    "height",
    "xmin",
    "ymin",
    "xmax",
    "ymax",
    "bbox",
    "caption",
    "comment",
    "sentence",
    "url",
    "license",
    "partition",
    "subset",
    "mask",
    "unnamed",
];

/// A name without its letter case, spaces and punctuation.
pub(super) fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub(super) fn is_image_name(name: &str) -> bool {
    IMAGE_NAMES.contains(&&plain(name)[..])
}

pub(super) fn is_known(name: &str) -> bool {
    let known = [&IMAGE_NAMES[..], &LABEL_NAMES, &OTHER_LABEL_NAMES, &NEVER_LABELS];
    known.iter().any(|names| names.contains(&&plain(name)[..]))
}

pub(super) fn may_be_label(name: &str) -> bool {
    !NEVER_LABELS.contains(&&plain(name)[..]) && !is_image_name(name)
}

/// Whether the name says that a cell holds a single class, as `label` does and `labels` does not.
pub(super) fn names_one_class(name: &str) -> bool {
    ["label", "labelname", "class", "classname", "category"].contains(&&plain(name)[..])
}

pub(super) fn is_unlikely_label(name: &str) -> bool {
    let is_word = |word: &str| {
        UNLIKELY_WORDS.iter().any(|known| [word, word.trim_end_matches('s')].contains(known))
    };
    // `mask` may end a class's name, as in `has_mask`.
    let name = name.to_lowercase();
    is_word(&plain(&name))
        || name
            .split(|c: char| !c.is_alphabetic())
            .enumerate()
            .any(|(at, word)| is_word(word) && (at == 0 || word != "mask"))
}

/// The column that the user named, or numbered from 1.
pub(super) fn find(names: &[String], wanted: &str) -> Result<usize, String> {
    (names.iter().position(|name| name == wanted))
        .or_else(|| names.iter().position(|name| plain(name) == plain(wanted)))
        .or_else(|| wanted.parse::<usize>().ok()?.checked_sub(1).filter(|&at| at < names.len()))
        .ok_or_else(|| format!("it has no column {wanted:?}; choose among {names:?}"))
}

/// The column of images: the one that the user named, or the likeliest of those that hold some.
pub(super) fn choose_image(
    names: &[String],
    wanted: Option<&str>,
    candidates: &[usize],
) -> Result<usize, String> {
    if let Some(wanted) = wanted {
        return find(names, wanted);
    }
    let named = |known| candidates.iter().copied().find(|&at| plain(&names[at]) == known);
    match (candidates, IMAGE_NAMES.into_iter().find_map(named)) {
        (&[only], _) | (_, Some(only)) => Ok(only),
        ([], _) => Err(format!("none of its columns {names:?} holds encoded images")),
        _ => {
            let names = some_of(candidates.iter().map(|&at| &names[at]));
            Err(format!("columns {names} all hold images; choose one with `image_column`"))
        }
    }
}

/// The columns whose names say most clearly that they hold the labels.
pub(super) fn named_as_labels(names: &[String]) -> Vec<usize> {
    let among = |known: &[&str]| -> Vec<_> {
        (0..names.len()).filter(|&at| known.contains(&&plain(&names[at])[..])).collect()
    };
    let best = LABEL_NAMES.iter().map(|name| among(&[name])).find(|found| !found.is_empty());
    best.unwrap_or_else(|| among(&OTHER_LABEL_NAMES))
}
