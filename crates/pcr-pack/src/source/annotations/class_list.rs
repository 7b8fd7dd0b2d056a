//! The file that names the classes of a YOLO, VOC or mask folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::error::{Context, Error, Result};
use crate::image::mask::Colour;
use crate::source::annotations::text;
use crate::source::annotations::yaml::{Yaml, is_yaml};
use crate::source::names::{is_among, is_clutter, some_of, strip_ending};
use crate::source::options::{Format, Options};
use crate::storage;

const MAX_KEYPOINTS: usize = 4096;
const YAML_NAMES: [&str; 3] = ["data.yaml", "dataset.yaml", "data.yml"];
/// As CVAT, labelme, Kaggle, Roboflow, labelImg and Paddle call it, with the surest first.
const LIST_NAMES: [&str; 8] = [
    "labelmap.txt",
    "class_names.txt",
    "class_dict.csv",
    "_classes.csv",
    "_darknet.labels",
    "classes.txt",
    "label_list.txt",
    "labels.txt",
];

#[derive(Clone, Default)]
pub(in crate::source) struct ClassList {
    pub path: PathBuf,
    pub names: BTreeMap<i64, String>,
    /// By number, if every class has one.
    pub colours: Vec<Colour>,
    /// How many keypoints an object has, and how many numbers each takes.
    pub keypoints: Option<(usize, usize)>,
}

pub(super) fn is_class_list(name: &str) -> bool {
    is_among(name, &LIST_NAMES) || strip_ending(name, &["names"]).is_some()
}

impl ClassList {
    /// The list in the first of `folders` that has one, or an empty list. YOLO's YAML comes before any other.
    pub fn find(folders: &[PathBuf], format: Format, options: &Options) -> Result<Self> {
        let mut list = None;
        for folder in folders {
            let names = storage::names(folder).cannot("list", folder)?.into_iter();
            let names = names.filter_map(|name| name.into_string().ok());
            let mut names: Vec<_> = names.filter(|name| !is_clutter(name)).collect();
            names.retain(|name| is_class_list(name) || (is_yaml(name) && format == Format::Yolo));
            let rank = |name: &str| LIST_NAMES.iter().position(|n| n.eq_ignore_ascii_case(name));
            names.sort_by_key(|name| (!is_among(name, &YAML_NAMES), rank(name), name.clone()));
            let mut found = Vec::<Self>::new();
            for name in names.iter().filter(|name| is_yaml(name)) {
                let path = folder.join(name);
                let text = text::peek(&path, text::MAX_TEXT_BYTES)?;
                if text.contains("names") || text.contains("kpt_shape") {
                    let classes = Self::of_yaml(&path, &Yaml::read(&path, options)?, options)?;
                    if is_among(name, &YAML_NAMES) {
                        return Ok(classes);
                    }
                    found.extend(Some(classes).filter(|classes| !classes.names.is_empty()));
                }
            }
            if found.iter().any(|other| other.names != found[0].names) {
                let names = some_of(found.iter().map(|classes| text::name(&classes.path)));
                let cause =
                    format!("{names} name different classes; give one of them as the source");
                return Err(Error::in_source(folder, cause));
            } else if let Some(classes) = found.pop() {
                return Ok(classes);
            }
            list = list.or(names.iter().find(|name| !is_yaml(name)).map(|name| folder.join(name)));
        }
        list.map_or(Ok(Self::default()), |path| Self::of_lines(&path, format, options))
    }

    pub fn of_yaml(path: &Path, yaml: &Yaml, options: &Options) -> Result<Self> {
        let refuse = |cause: &str| Error::in_source(path, cause);
        let mut classes = Self { path: path.into(), ..Self::default() };
        match yaml.entries("names") {
            [(None, file)] if is_class_list(&text::name(file.as_ref())) => {
                let list = path.with_file_name(text::name(file.as_ref()));
                classes = Self::of_lines(&list, Format::Yolo, options)?;
            }
            entries => {
                for (at, (key, name)) in (0..).zip(entries) {
                    let number = key.as_ref().map_or(Ok(at), |key| key.parse());
                    let number = number
                        .map_err(|_| refuse("its names must be a list, or be keyed by numbers"))?;
                    classes.names.insert(number, name.clone());
                }
            }
        }
        let shape: Vec<_> = yaml.values("kpt_shape").map(str::parse).collect();
        classes.keypoints = match shape[..] {
            [] => None,
            [Ok(points @ 1..=MAX_KEYPOINTS), Ok(each @ (2 | 3))] => Some((points, each)),
            _ => {
                return Err(refuse(
                    "its kpt_shape must be a count of up to 4,096 points, and then 2 or 3",
                ));
            }
        };
        Ok(classes)
    }

    /// A line is `name`, CVAT's `name:r,g,b::`, or in a CSV file `name,r,g,b` or `number,name`.
    fn of_lines(path: &Path, format: Format, options: &Options) -> Result<Self> {
        let (text, file) = (text::require(path, options)?, text::name(path));
        let is_csv = strip_ending(&file, &["csv"]).is_some();
        let has_cells = is_csv || is_among(&file, &["labelmap.txt"]);
        let mut rows = Vec::<(Option<i64>, &str, Option<Colour>)>::new();
        for (_, line) in text::lines(&text).filter(|(_, line)| *line != "__ignore__") {
            let cells = line.split(|c| has_cells && matches!(c, ',' | ';' | ':'));
            let cells: Vec<_> = cells.map(|cell| cell.trim().trim_matches('"')).collect();
            let channels: Vec<_> = cells[1..].iter().map_while(|cell| cell.parse().ok()).collect();
            rows.extend(match (&cells[..], Colour::try_from(channels)) {
                (_, Ok(colour)) => Some((None, cells[0], Some(colour))),
                ([number, name], _) if is_csv => {
                    number.parse().ok().map(|n| (Some(n), *name, None))
                }
                // A header.
                _ if is_csv => None,
                _ => Some((None, line.trim_end_matches(':'), None)),
            });
        }
        let colours: Option<Vec<_>> = rows.iter().map(|row| row.2).collect();
        let is_background = |name: &str| is_among(name.trim_matches('_'), &["background"]);
        // A list of VOC's objects leaves out the background, which is 0.
        let lacks_zero = format == Format::Voc
            && colours.is_none()
            && !rows.iter().any(|row| is_background(row.1));
        let numbered = (i64::from(lacks_zero)..).zip(&rows);
        let names = numbered.map(|(at, &(number, name, _))| (number.unwrap_or(at), name.into()));
        let colours = colours.unwrap_or_default();
        Ok(Self { path: path.into(), names: names.collect(), colours, keypoints: None })
    }
}
