//! The splits that a YOLO export's YAML file names.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::sample::item::Item;
use crate::source::annotations::class_list::ClassList;
use crate::source::annotations::paired::Paired;
use crate::source::annotations::yaml::Yaml;
use crate::source::detect::annotated::lists;
use crate::source::files::tidy;
use crate::source::options::{Format, Options};
use crate::source::reader::Reader;
use crate::storage;

const SPLITS: [&str; 5] = ["train", "val", "valid", "validation", "test"];

pub(super) fn readers(path: &Path, options: &Options) -> Result<Vec<Reader>> {
    let yaml = Yaml::read(path, options)?;
    let classes = ClassList::of_yaml(path, &yaml, options)?;
    let open = |images: &Path| {
        Paired::open(images, &[labels_of(images)], &|_| Ok(classes.clone()), options)
    };
    let beside =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let stated = yaml.values("path").flat_map(tails).map(|tail| beside.join(tail));
    let bases: Vec<_> =
        options.roots.iter().cloned().chain(stated).chain([beside.into()]).collect();
    let (mut readers, mut seen, mut missing) = (Vec::new(), Vec::new(), Vec::new());
    for split in SPLITS {
        for entry in yaml.values(split) {
            let Some(found) = locate(entry, &bases) else {
                missing.push(format!(
                    "its {split} is {entry:?}, which is not in {}",
                    bases[0].display()
                ));
                continue;
            };
            // Small examples give one folder as both `train` and `val`.
            if seen.contains(&found) && options.split.is_none() {
                continue;
            }
            let inside =
                |folder: &Path| Some(folder.join("images")).filter(|path| storage::is_dir(path));
            let paired = if storage::is_dir(&found) {
                open(&inside(&found).unwrap_or(found.clone()))?
            } else {
                let above = found.parent().unwrap_or(beside);
                let images = inside(above).or_else(|| bases.iter().find_map(|base| inside(base)));
                open(images.as_deref().unwrap_or(above))?.select(&found, options)?.0
            };
            let mut reader =
                lists::as_format(lists::reader(paired, Some(split.into())), Format::Yolo);
            if yaml.entries(split).len() > 1 && storage::is_dir(&found) {
                reader.prefix = format!("{}/", tidy(entry).trim_start_matches(['.', '/']));
            }
            readers.push(reader);
            seen.push(found);
        }
    }
    if readers.is_empty() {
        let cause = missing.into_iter().next().unwrap_or("it has no train, val or test".into());
        return Err(Error::in_source(
            path,
            format!("{cause}; give the dataset's folder as `root`, or as the source"),
        ));
    }
    if options.split.is_none() && readers.iter().all(|reader| reader.split == readers[0].split) {
        readers.iter_mut().for_each(|reader| reader.split = None);
    }
    let warn = |cause| Item::Warning(format!("{}: {cause}, and is left out", path.display()));
    readers[0].remarks.extend(missing.into_iter().map(warn));
    Ok(readers)
}

/// A path, and then what is left without each of its first folders, which may be another machine's.
fn tails(path: &str) -> Vec<String> {
    let path = tidy(path);
    let rests = path.match_indices('/').map(|(at, _)| path[at + 1..].to_owned());
    [path.clone()].into_iter().chain(rests).filter(|tail| !tail.is_empty()).collect()
}

fn locate(entry: &str, bases: &[PathBuf]) -> Option<PathBuf> {
    let mut tails = tails(entry);
    // A bare `images` would stand for any split's.
    if tails.len() > 1 && !tidy(entry).starts_with("../images") {
        tails.pop_if(|last| last == "images");
    }
    // Roboflow writes `../train/images` for a folder that lies beside the file.
    tails.sort_by_key(|tail| tail.starts_with(".."));
    let mut places = tails.iter().flat_map(|tail| bases.iter().map(move |base| base.join(tail)));
    places.find(|place| storage::is_dir(place) || storage::is_file(place))
}

/// The folder with `labels` in place of the last `images` in its path, or else the images' own.
fn labels_of(images: &Path) -> PathBuf {
    let twin = |folder: &Path| {
        let within = images.strip_prefix(folder).ok()?.iter();
        Some(within.fold(folder.with_file_name("labels"), |path, step| path.join(step)))
    };
    let folder =
        images.ancestors().find(|folder| folder.file_name().is_some_and(|name| name == "images"));
    let found = folder.and_then(twin).filter(|labels| storage::is_dir(labels));
    found.unwrap_or(images.into())
}
