//! Tells from its names alone whether an archive holds a detection or segmentation dataset.

use crate::error::Result;
use crate::source::names::strip_ending;
use crate::source::roles;
use crate::source::tree::listing::Tree;

const MAX_DEPTH: usize = 3;
/// More folders than this are classes.
const MAX_FOLDERS: usize = 8;

pub(in crate::source) fn is_likely(tree: &mut Tree) -> Result<bool> {
    Ok(tree.has_images() && search(tree, "", 0)?)
}

fn search(tree: &mut Tree, folder: &str, depth: usize) -> Result<bool> {
    let listing = tree.list(folder)?;
    let images: Vec<_> = listing.folders.iter().filter_map(|name| roles::of_images(name)).collect();
    let mut targets =
        listing.folders.iter().chain(&listing.imageless).filter_map(|name| roles::of_targets(name));
    let count = |endings: &[&str]| {
        listing.documents.iter().filter(|name| strip_ending(name, endings).is_some()).count()
    };
    let is_beside_images = count(&["coco.json", "names"]) > 0
        || (count(&["json"]) > 0 && images.iter().any(|(rest, _)| rest.is_empty()))
        || (listing.images > 0 && count(&["xml", "txt"]) * 2 > listing.images.clamp(2, 256))
        || (listing.masks * 3 >= listing.images.max(1) && listing.masks < listing.images);
    let is_annotations = |shared: String| {
        images.iter().any(|(rest, _)| *rest == shared) || (shared.is_empty() && !images.is_empty())
    };
    if is_beside_images || targets.any(is_annotations) {
        return Ok(true);
    }
    for name in listing.folders.iter().filter(|_| listing.folders.len() <= MAX_FOLDERS) {
        if depth < MAX_DEPTH && search(tree, &format!("{folder}{name}/"), depth + 1)? {
            return Ok(true);
        }
    }
    Ok(false)
}
