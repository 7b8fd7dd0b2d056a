//! What the caller says about a source.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use crate::error::{Error, Result};

/// How to read sources. Start from `Options::default()`, which finds out what it can, and set fields.
///
/// What is set here is obeyed. What is left out is guessed, and a guess that looks wrong is an error.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The kind of source.
    pub format: Option<Format>,
    /// The column, feature or WebDataset extension that holds the images. A table's columns also have
    /// numbers, from 1.
    pub image_column: Option<String>,
    /// The same, for the labels. With [`one_hot`](Self::one_hot), several with commas between.
    pub label_column: Option<String>,
    /// Whether to give the samples no labels, and keep all columns as fields.
    pub no_labels: bool,
    /// Whether each image's class is the name of the folder in its path.
    pub labels_from_folders: bool,
    /// Whether the label is the one of several 0/1 columns that is 1, or the place of the 1 in a list.
    pub one_hot: bool,
    /// Whether a sample has any number of classes. Their numbers become the field `labels`.
    pub multi_label: bool,
    /// What stands between the classes in a multi-label cell. The default is `|`, `;`, `,` or a space.
    pub label_separator: Option<String>,
    /// Whether the source counts its integer labels from 1. They are then stored counting from 0.
    pub one_based: bool,
    /// Whether only the first word of a cell is the label.
    pub first_word: bool,
    /// Whether integer labels are class names, to be numbered in sorted order as other names are.
    pub labels_as_names: bool,
    /// Whether a table's labels that differ only in letter case or the like are different classes, and no mistake.
    pub exact_labels: bool,
    /// Columns of paths whose files are packed as bytes. `NAME=FOLDER` says where the paths start.
    pub file_column: Vec<String>,
    /// The folders that a table's paths start from, tried in turn. The default is the table's own. With
    /// as many as there are sources, each source tries the one in its place first.
    pub roots: Vec<PathBuf>,
    /// What to add to a table's bare ids, such as `jpg`.
    pub extension: Option<String>,
    /// The encoding of a table that is neither UTF-8 nor UTF-16, such as `windows-1252`.
    pub encoding: Option<String>,
    /// The one split to read: a folder's name, or a value in a table's `split` column.
    pub split: Option<String>,
    /// The split that each source is, in the order of the sources.
    pub split_names: Vec<String>,
    /// A table's column, each of whose values is a split.
    pub split_column: Option<String>,
    /// A file that gives each row of a table its split: lines of the row's first cell or path, and a
    /// split. A split that is a number stands for that one of [`split_names`](Self::split_names).
    pub split_list: Option<PathBuf>,
    /// Whether to read all splits as one dataset.
    pub no_splits: bool,
    /// Text to put before the keys: one for each source, or one for all.
    pub key_prefix: Vec<String>,
    /// Whether to put the name of its shard, table or folder before each key.
    pub prefix_keys: bool,
    /// The folder of masks for a source that is a folder of images, whatever the two are called.
    pub masks: Option<PathBuf>,
    /// Whether to clip a box that lies outside its image by more than rounding, and not reject the image.
    pub clip_boxes: bool,
    /// Whether annotations are of the image as stored, before its EXIF orientation. The sizes that a
    /// source states decide where they can.
    pub stored_frame: bool,
    /// How to reach sources and roots that are URLs, such as with an `endpoint` or a `profile`.
    pub storage_options: pcr_store::Options,
    /// Setting this ends any wait for a server.
    #[doc(hidden)]
    pub cancel: Arc<pcr_store::Cancel>,
}

impl Options {
    /// Refuses options that contradict each other, or do not fit this number of sources.
    pub(super) fn check(&self, sources: usize) -> Result<()> {
        let exclusive = [
            [("no_labels", self.no_labels), ("label_column", self.label_column.is_some())],
            [("no_labels", self.no_labels), ("labels_from_folders", self.labels_from_folders)],
            [("no_labels", self.no_labels), ("one_hot", self.one_hot)],
            [("no_labels", self.no_labels), ("multi_label", self.multi_label)],
            [("labels_from_folders", self.labels_from_folders), ("one_hot", self.one_hot)],
            [
                ("labels_from_folders", self.labels_from_folders),
                ("label_column", self.label_column.is_some()),
            ],
            [("one_based", self.one_based), ("labels_as_names", self.labels_as_names)],
            [("no_splits", self.no_splits), ("split", self.split.is_some())],
            [("no_splits", self.no_splits), ("split_names", !self.split_names.is_empty())],
            [("no_splits", self.no_splits), ("split_column", self.split_column.is_some())],
            [("no_splits", self.no_splits), ("split_list", self.split_list.is_some())],
            [
                ("split_column", self.split_column.is_some()),
                ("split_list", self.split_list.is_some()),
            ],
        ];
        let cause = if let Some([(a, _), (b, _)]) = exclusive.iter().find(|[a, b]| a.1 && b.1) {
            format!("give `{a}` or `{b}`, and not both")
        } else if ![0, sources].contains(&self.names_of_sources().len()) {
            format!("`split_names` needs one name for each of the {sources} sources")
        } else if ![0, 1, sources].contains(&self.key_prefix.len()) {
            format!("give one `key_prefix`, or one for each of the {sources} sources")
        } else if self.label_separator.as_ref().is_some_and(|s| s.is_empty() || !self.multi_label) {
            "`label_separator` needs `multi_label`, and at least one character".into()
        } else {
            return Ok(());
        };
        Err(Error::Misuse(cause))
    }

    /// The files and folders that the options name.
    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        let columns = self.file_column.iter().filter_map(|column| column.split_once('='));
        let others = self.roots.iter().chain(&self.split_list).chain(&self.masks);
        others.map(PathBuf::as_path).chain(columns.map(|(_, folder)| folder.as_ref()))
    }

    /// The split that each source is, if the user has said so.
    pub(super) fn names_of_sources(&self) -> &[String] {
        if self.split_list.is_some() { &[] } else { &self.split_names }
    }

    /// Whether each row of a table says which split it is of, and all splits are packed.
    pub(super) fn splits_by_row(&self) -> bool {
        self.split_column.is_some() || self.split_list.is_some()
    }

    /// Whether samples of this split are to be packed.
    pub(super) fn wants(&self, split: Option<&str>) -> bool {
        self.split
            .as_ref()
            .zip(split)
            .is_none_or(|(wanted, split)| wanted.eq_ignore_ascii_case(split))
    }

    /// The first option that is set and has no meaning without columns.
    pub(super) fn needs_columns(&self) -> Option<&'static str> {
        let options = [
            ("image_column", self.image_column.is_some()),
            ("label_column", self.label_column.is_some()),
            ("one_hot", self.one_hot),
            ("multi_label", self.multi_label),
            ("one_based", self.one_based),
            ("first_word", self.first_word),
            ("file_column", !self.file_column.is_empty()),
        ];
        options.into_iter().find_map(|(name, is_set)| is_set.then_some(name))
    }
}

/// A kind of source. It parses from, and prints as, its name in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Images in folders, on the disk or in an archive. Splits and wrapping folders are found.
    Folder,
    /// `class-folders`: every top folder is a class whatever its name, as for torchvision's `ImageFolder`.
    ClassFolders,
    /// Rows that name image files: CSV, TSV, JSON Lines, Parquet or a plain list.
    Table,
    /// Archives in which files that share a name are one sample.
    WebDataset,
    /// TFRecord files.
    TfRecord,
    /// Parquet files that hold their images.
    Parquet,
    /// A folder that [`extract`](crate::extract) wrote.
    Extracted,
    /// Rows that a program hands over, such as those of a Hugging Face dataset.
    Rows,
    /// COCO's JSON: instances, keypoints, captions, or a category for each image.
    Coco,
    /// Pascal VOC: an XML file for each image, and perhaps masks.
    Voc,
    /// A YOLO export: a text file of boxes, polygons or poses for each image.
    Yolo,
    /// Images, and a mask for each.
    Masks,
    /// A packed dataset, or a folder with one for each split.
    Dataset,
}

impl Format {
    pub(super) fn is_annotated(self) -> bool {
        matches!(self, Self::Coco | Self::Voc | Self::Yolo | Self::Masks)
    }
}

/// A format's first name is the one that it prints as.
const FORMAT_NAMES: [(&str, Format); 19] = [
    ("folder", Format::Folder),
    ("class-folders", Format::ClassFolders),
    ("table", Format::Table),
    ("webdataset", Format::WebDataset),
    ("tfrecord", Format::TfRecord),
    ("parquet", Format::Parquet),
    ("extracted", Format::Extracted),
    ("rows", Format::Rows),
    ("coco", Format::Coco),
    ("voc", Format::Voc),
    ("yolo", Format::Yolo),
    ("masks", Format::Masks),
    ("dataset", Format::Dataset),
    ("archive", Format::Folder),
    ("tar", Format::Folder),
    ("zip", Format::Folder),
    ("csv", Format::Table),
    ("jsonl", Format::Table),
    ("wds", Format::WebDataset),
];

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(FORMAT_NAMES.iter().find(|(_, format)| format == self).map_or("", |(name, _)| name))
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let found = FORMAT_NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        found.map(|&(_, format)| format).filter(|&format| format != Self::Rows).ok_or_else(|| {
            let names = "folder, class-folders, table, webdataset, tfrecord, parquet, extracted, coco, \
                         voc, yolo, masks or dataset";
            Error::Misuse(format!("{text:?} is no format; give {names}"))
        })
    }
}
