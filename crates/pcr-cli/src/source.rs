//! The options that say how to read a source, for `pcr pack` and `pcr verify --against`.

use std::path::{Path, PathBuf};

use pcr_pack::source::{Format, Options, Source};

#[derive(clap::Args)]
#[command(next_help_heading = "Reading the source")]
pub struct SourceArgs {
    /// The kind of source: folder (on the disk or in an archive), class-folders (every top folder is a
    /// class), table, webdataset, tfrecord, parquet, extracted, coco, voc, yolo, masks or dataset [default: found]
    #[arg(long, value_name = "KIND")]
    format: Option<Format>,
    /// Read only this split: a folder's name, or a value in a table's `split` column
    #[arg(long, value_name = "NAME")]
    split: Option<String>,
    /// Make each source a split, with these names in the same order
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    split_names: Vec<String>,
    /// Make a split of each value in this column of a table
    #[arg(long, value_name = "NAME")]
    split_column: Option<String>,
    /// A file that gives each row of a table its split. --split-names then names the splits 0, 1, ...
    #[arg(long, value_name = "FILE")]
    split_list: Option<PathBuf>,
    /// Merge all splits into one dataset
    #[arg(long)]
    no_splits: bool,
    /// The column, feature or WebDataset extension that holds the images [default: found]
    #[arg(long, value_name = "NAME")]
    image_column: Option<String>,
    /// The same, for the labels. Other columns become fields [default: found]
    #[arg(long, value_name = "NAME")]
    label_column: Option<String>,
    /// Give the samples no labels, and keep every column as a field
    #[arg(long, conflicts_with = "label_column")]
    no_labels: bool,
    /// Take each image's class from the folder in its path
    #[arg(long)]
    labels_from_folders: bool,
    /// Make one label of the columns of 0 and 1, or of those that --label-column lists with commas
    #[arg(long)]
    one_hot: bool,
    /// Give each sample a list of class numbers, in the field "labels", for multi-hot targets
    #[arg(long)]
    multi_label: bool,
    /// What stands between the classes in a multi-label cell [default: | ; , or a space]
    #[arg(long, value_name = "TEXT")]
    label_separator: Option<String>,
    /// The source's integer labels start at 1: count them from 0
    #[arg(long)]
    one_based: bool,
    /// Take only the first word of each label
    #[arg(long)]
    first_word: bool,
    /// Take integer labels for class names, and number those from 0
    #[arg(long)]
    labels_as_names: bool,
    /// Take a table's labels that differ only in letter case or the like for different classes
    #[arg(long)]
    exact_labels: bool,
    /// Pack the files that this column names, such as masks, as bytes (repeat for several)
    #[arg(long, value_name = "NAME[=FOLDER]")]
    file_column: Vec<String>,
    /// Where the paths in a table or COCO file start (repeat for several) [default: its folder]
    #[arg(long = "root", value_name = "FOLDER")]
    roots: Vec<PathBuf>,
    /// What to add to a table's bare ids, such as jpg [default: found]
    #[arg(long, value_name = "EXTENSION")]
    extension: Option<String>,
    /// The encoding of a table that is neither UTF-8 nor UTF-16, such as windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// Put this before every key (repeat it to give each source its own)
    #[arg(long, value_name = "TEXT")]
    key_prefix: Vec<String>,
    /// Put the name of its shard or source before each key, for keys that collide
    #[arg(long)]
    prefix_keys: bool,
    /// The folder of masks for a folder of images [default: found]
    #[arg(long, value_name = "FOLDER")]
    masks: Option<PathBuf>,
    /// Clip a box that lies outside its image, rather than reject the image
    #[arg(long)]
    clip_boxes: bool,
    /// The annotations are of the images as stored, before their EXIF orientation
    #[arg(long)]
    stored_frame: bool,
}

impl SourceArgs {
    pub fn open(self, paths: &[PathBuf], storage: pcr_store::Options) -> pcr_pack::Result<Source> {
        let mut options = Options::default();
        options.format = self.format;
        options.split = self.split;
        options.split_names = self.split_names;
        options.split_column = self.split_column;
        options.split_list = self.split_list;
        options.no_splits = self.no_splits;
        options.image_column = self.image_column;
        options.label_column = self.label_column;
        options.no_labels = self.no_labels;
        options.labels_from_folders = self.labels_from_folders;
        options.one_hot = self.one_hot;
        options.multi_label = self.multi_label;
        options.label_separator = self.label_separator;
        options.one_based = self.one_based;
        options.first_word = self.first_word;
        options.labels_as_names = self.labels_as_names;
        options.exact_labels = self.exact_labels;
        options.file_column = self.file_column;
        options.roots = self.roots;
        options.extension = self.extension;
        options.encoding = self.encoding;
        options.key_prefix = self.key_prefix;
        options.prefix_keys = self.prefix_keys;
        options.masks = self.masks;
        options.clip_boxes = self.clip_boxes;
        options.stored_frame = self.stored_frame;
        options.storage_options = storage;
        options.open(paths)
    }

    /// As [`open`](Self::open). Of several splits it takes the one that `dataset` is named after.
    pub fn open_for(
        self,
        paths: &[PathBuf],
        storage: pcr_store::Options,
        dataset: impl AsRef<Path>,
    ) -> pcr_pack::Result<Source> {
        let source = self.open(paths, storage)?;
        let names = [dataset.as_ref().file_name(), dataset.as_ref().file_stem()];
        let split =
            names.into_iter().flatten().find_map(|name| source.split(&name.to_string_lossy()).ok());
        Ok(split.unwrap_or(source))
    }
}
