//! Which column holds the images and which the labels, by their names.

use crate::error::Result;
use crate::source::options::Options;

/// Each list has the likeliest names first.
pub(super) const IMAGE_NAMES: [&str; 17] = [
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
const NEVER_LABELS: [&str; 7] =
    ["caption", "text", "prompt", "description", "split", "mask", "index"];

/// A name without its letter case, spaces and punctuation.
pub(super) fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub(super) fn is_known(name: &str) -> bool {
    let known = [&IMAGE_NAMES[..], &LABEL_NAMES, &OTHER_LABEL_NAMES, &NEVER_LABELS];
    known.iter().any(|names| names.contains(&&plain(name)[..]))
}

/// The column that the user named, or numbered from 1.
pub(super) fn find(names: &[String], wanted: &str) -> Result<usize, String> {
    (names.iter().position(|name| name == wanted))
        .or_else(|| names.iter().position(|name| plain(name) == plain(wanted)))
        .or_else(|| wanted.parse::<usize>().ok()?.checked_sub(1).filter(|&at| at < names.len()))
        .ok_or_else(|| format!("it has no column {wanted:?}; choose among {names:?}"))
}

/// The column of images, among `candidates` that all hold some.
pub(super) fn choose_image(names: &[String], candidates: &[usize]) -> Result<usize, String> {
    let named = |known| candidates.iter().copied().find(|&at| plain(&names[at]) == known);
    match (candidates, IMAGE_NAMES.into_iter().find_map(named)) {
        (&[only], _) | (_, Some(only)) => Ok(only),
        ([], _) => Err(format!("none of its columns {names:?} holds encoded images")),
        _ => {
            let names: Vec<_> = candidates.iter().map(|&at| &names[at]).collect();
            Err(format!("columns {names:?} all hold images; choose one with `image_column`"))
        }
    }
}

/// The column that the user chose, or that is named as labels are.
pub(super) fn choose_label(names: &[String], options: &Options) -> Result<Option<usize>, String> {
    if options.no_labels || options.label_column.is_some() {
        return options.label_column.as_ref().map(|wanted| find(names, wanted)).transpose();
    }
    let among = |known: &[&str]| -> Vec<_> {
        (0..names.len()).filter(|&at| known.contains(&&plain(&names[at])[..])).collect()
    };
    let best = LABEL_NAMES.iter().map(|name| among(&[name])).find(|found| !found.is_empty());
    one_of(names, &best.unwrap_or_else(|| among(&OTHER_LABEL_NAMES)))
}

/// People name a table's columns freely, so there any column beside the images may be the labels.
pub(super) fn guess_label(names: &[String], others: &[usize]) -> Result<Option<usize>, String> {
    let may_be = |&at: &usize| {
        let name = plain(&names[at]);
        !NEVER_LABELS.contains(&&name[..]) && !IMAGE_NAMES.contains(&&name[..])
    };
    one_of(names, &others.iter().copied().filter(may_be).collect::<Vec<_>>())
}

fn one_of(names: &[String], candidates: &[usize]) -> Result<Option<usize>, String> {
    if candidates.len() < 2 {
        return Ok(candidates.first().copied());
    }
    let names: Vec<_> = candidates.iter().map(|&at| &names[at]).collect();
    Err(format!("any of {names:?} could be the labels; pass `label_column`, or `no_labels`"))
}

/// The line that tells the user what was chosen.
pub(super) fn describe(image: &str, label: Option<&str>) -> String {
    match label {
        Some(label) => format!("images are from {image:?}, and labels from {label:?}"),
        None => {
            format!("images are from {image:?}, without labels; `label_column` would name them")
        }
    }
}
