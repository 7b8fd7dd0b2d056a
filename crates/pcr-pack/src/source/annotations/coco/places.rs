//! Finds the folder in which a COCO file's images are.

use std::path::{Path, PathBuf};

use crate::error::Verdict;
use crate::source::annotations::coco::index::Index;
use crate::source::files::{Files, tidy};
use crate::source::names::{some_of, split_key};
use crate::source::options::Options;
use crate::source::splits::is_split_name;
use crate::storage;

/// The folder is the one that has the most of this many images.
const TRIED_IMAGES: usize = 32;
const IMAGES_FOLDERS: [&str; 3] = ["images", "data", "JPEGImages"];

#[derive(Clone)]
pub(super) struct Places {
    files: Files,
    /// Whether the file names start with folders that were on another machine.
    drops_folders: bool,
}

impl Places {
    pub fn find(path: &Path, index: &Index, options: &Options) -> Verdict<Self> {
        let spread = (0..index.len()).step_by(index.len().div_ceil(TRIED_IMAGES).max(1));
        let names: Vec<_> = spread.map(|at| index.file_name(at)).collect();
        let mut given = Files::new(path, options);
        given.keep_to_first_root(&names);
        let (mut best, mut most) = (Self { files: given.clone(), drops_folders: false }, 0);
        for drops_folders in [false, true] {
            for roots in candidates(path, &given.roots, options) {
                let mut places = Self { files: given.clone(), drops_folders };
                places.files.roots = roots;
                let found = names.iter().filter(|name| places.find_file(name).is_some()).count();
                if found > most {
                    (best, most) = (places, found);
                }
                if found == names.len() {
                    break;
                }
            }
            if most > 0 || names.is_empty() {
                return Ok(best);
            }
        }
        let likely = given.likely_roots(&[&names[0]]);
        let example = likely.first().map(|root| format!(", as in `root=\"{}\"`", root.display()));
        Err(format!(
            "its images, such as {}, are not in {}; give their folder as `root`{}",
            some_of(names.iter().take(2)),
            given.roots[0].display(),
            example.unwrap_or_default()
        ))
    }

    pub fn root(&self) -> &Path {
        &self.files.roots[0]
    }

    /// The image's key and path.
    pub fn find_file(&mut self, name: &str) -> Option<(String, PathBuf)> {
        match self.drops_folders {
            true => self.files.find(split_key(&tidy(name)).1),
            false => self.files.find(name),
        }
    }
}

/// The split in a name such as `instances_val2017.json`.
pub(in crate::source) fn split_in_name(path: &Path) -> Option<String> {
    let stem = path.file_stem()?.to_string_lossy();
    stem.rsplit(['_', '.', ' ']).find(|word| is_split_name(word)).map(String::from)
}

/// The lists of roots to try. The split's own folder comes first, since splits may repeat names.
fn candidates(path: &Path, given: &[PathBuf], options: &Options) -> Vec<Vec<PathBuf>> {
    let mut bases = vec![given[0].clone()];
    let mut candidates = Vec::new();
    if options.roots.is_empty() {
        let has_name = given[0].file_name().is_some();
        let above = given[0].parent().filter(|_| has_name);
        bases.push(above.map_or(given[0].join(".."), |above| match above.as_os_str().is_empty() {
            true => ".".into(),
            false => above.into(),
        }));
    } else {
        candidates.push(given.into());
    }
    let split = split_in_name(path);
    for base in bases {
        let folders = [base.clone()].into_iter().chain(IMAGES_FOLDERS.map(|name| base.join(name)));
        let folders: Vec<_> = folders.collect();
        let of_split = split.iter().flat_map(|split| {
            // COCO's `test-dev2017` is a part of `test2017`.
            let names = [split.clone(), split.replace("-dev", ""), format!("{split}_images")];
            folders.iter().flat_map(move |folder| names.clone().map(|name| folder.join(name)))
        });
        let all = of_split.chain(folders.iter().cloned());
        candidates.extend(all.filter(|folder| storage::is_dir(folder)).map(|folder| vec![folder]));
    }
    candidates
}
