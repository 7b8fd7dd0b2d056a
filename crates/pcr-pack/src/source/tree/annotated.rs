//! Recognises the layouts of detection and segmentation datasets, for which there is no reader.
//!
//! Read as class folders or tables they would give wrong labels, so they stop under their own names.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::{Context, Error, Result};
use crate::source::names::{is_among, strip_ending};
use crate::source::tree::listing::Tree;

/// The first keys of a COCO file come within this many bytes.
const PEEKED_BYTES: u64 = 1 << 20;
const IMAGES_ALONE: &str = "pass `format=\"folder\"` to pack the images without them";

#[derive(Clone, Copy)]
enum Annotations {
    Coco,
    Yolo,
    Voc,
}

impl Annotations {
    fn refuse(self, path: &Path, evidence: &str, remedy: &str) -> Error {
        let name = match self {
            Self::Coco => "COCO JSON",
            Self::Yolo => "a YOLO export",
            Self::Voc => "a Pascal VOC dataset",
        };
        let cause = format!(
            "this is {name}, since {evidence}, and such annotations cannot be read; list the images \
             in a table, or {remedy}"
        );
        Error::in_source(path, cause)
    }
}

/// Fails if the file is COCO's JSON or the YAML file of a YOLO export.
pub(in crate::source) fn refuse_file(path: &Path) -> Result<()> {
    let start = peek(path)?;
    let has = |key: &str| start.contains(key);
    let is_json_lines = || start.lines().skip(1).any(|line| line.starts_with("{\""));
    let remedy = "give their folder as the source to pack them alone";
    let is_coco = start.trim_start_matches(['\u{FEFF}', ' ', '\r', '\n']).starts_with('{')
        && (has("\"images\"") || has("\"annotations\"") || has("\"categories\""))
        && (has("\"file_name\"") || has("\"image_id\"") || has("\"supercategory\""))
        && !is_json_lines();
    if is_coco {
        return Err(Annotations::Coco.refuse(path, "it lists images and annotations", remedy));
    }
    if strip_ending(&path.to_string_lossy(), &["yaml", "yml"]).is_some() && has("names:") {
        return Err(Annotations::Yolo.refuse(path, "it names splits and classes", remedy));
    }
    Ok(())
}

/// Fails if the folder holds images together with annotations of one of these kinds.
pub(super) fn refuse_folder(tree: &mut Tree, folder: &str) -> Result<()> {
    let (listing, path) = (tree.list(folder)?, tree.path(folder));
    let child = |names: &[&str]| {
        listing.folders.iter().chain(&listing.imageless).find(|name| is_among(name, names))
    };
    let refuse =
        |kind: Annotations, evidence: &str| Err(kind.refuse(&path, evidence, IMAGES_ALONE));
    if child(&["images", "JPEGImages"]).is_some() {
        for (name, extension, kind) in
            [("labels", "txt", Annotations::Yolo), ("annotations", "xml", Annotations::Voc)]
        {
            if let Some(name) = child(&[name])
                && holds(tree, &format!("{folder}{name}/"), extension)?
            {
                return refuse(kind, &format!("{name}/ has .{extension} files beside the images"));
            }
        }
    }
    if let Some(name) = listing.documents.iter().find(|name| name.ends_with(".coco.json")) {
        return refuse(Annotations::Coco, &format!("it has {name}"));
    }
    // Darknet and labelImg put each image's annotations next to it.
    let are_paired = !tree.is_archive && listing.images > 0 && listing.documents.len() > 1;
    let is_small = |name: &&String| strip_ending(name, &["txt", "xml"]).is_some();
    for name in listing.documents.iter().filter(is_small).take(4).filter(|_| are_paired) {
        let text = peek(&path.join(name)).unwrap_or_default();
        if text.contains("<bndbox>") {
            return refuse(Annotations::Voc, &format!("{name} has boxes"));
        } else if text.lines().next().is_some_and(is_yolo_line) {
            return refuse(Annotations::Yolo, &format!("{name} has boxes"));
        }
    }
    Ok(())
}

/// Whether the folder, or the first one in it, has a file with this extension.
fn holds(tree: &mut Tree, folder: &str, extension: &str) -> Result<bool> {
    let listing = tree.list(folder)?;
    let below = listing.folders.iter().chain(&listing.imageless).next();
    let below = below.map(|name| tree.list(&format!("{folder}{name}/"))).transpose()?;
    let mut names = listing.documents.iter().chain(below.iter().flat_map(|below| &below.documents));
    Ok(names.any(|name| strip_ending(name, &[extension]).is_some()))
}

/// A class's number, and at least four fractions of the image's size.
fn is_yolo_line(line: &str) -> bool {
    let mut words = line.split_whitespace();
    let is_fraction = |word: &str| word.parse().is_ok_and(|x: f64| (0.0..=1.0).contains(&x));
    words.next().is_some_and(|class| class.parse::<u32>().is_ok())
        && words.take(4).filter(|word| is_fraction(word)).count() == 4
}

fn peek(path: &Path) -> Result<String> {
    let mut start = Vec::new();
    // Opening a pipe could wait for ever.
    if path.is_file() {
        let read =
            File::open(path).and_then(|file| file.take(PEEKED_BYTES).read_to_end(&mut start));
        read.cannot("read", path)?;
    }
    Ok(String::from_utf8_lossy(&start).into())
}
