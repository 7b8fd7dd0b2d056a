//! The options that say how to read a source, for `pcr pack` and `pcr verify --against`.

use std::path::{Path, PathBuf};

use pcr_pack::source::{Options, Source};

#[derive(clap::Args)]
#[command(next_help_heading = "Reading the source")]
pub struct SourceArgs {
    /// Read only this split: a folder's name, or a value in a table's `split` column
    #[arg(long, value_name = "NAME")]
    split: Option<String>,
    /// The column, feature or WebDataset extension that holds the images [default: found]
    #[arg(long, value_name = "NAME")]
    image_column: Option<String>,
    /// The same, for the labels. Other columns become fields [default: found]
    #[arg(long, value_name = "NAME")]
    label_column: Option<String>,
    /// Take no column for labels
    #[arg(long, conflicts_with = "label_column")]
    no_labels: bool,
    /// Where a table's paths start (repeat for several) [default: the table's folder]
    #[arg(long = "root", value_name = "FOLDER")]
    roots: Vec<PathBuf>,
    /// What to add to a table's bare ids, such as jpg [default: found]
    #[arg(long, value_name = "EXTENSION")]
    extension: Option<String>,
    /// The encoding of a table that is neither UTF-8 nor UTF-16, such as windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// Take a table's labels that differ only in letter case or the like for different classes
    #[arg(long)]
    exact_labels: bool,
}

impl SourceArgs {
    pub fn open(self, paths: &[PathBuf]) -> pcr_pack::Result<Source> {
        let mut options = Options::default();
        options.split = self.split;
        options.image_column = self.image_column;
        options.label_column = self.label_column;
        options.no_labels = self.no_labels;
        options.roots = self.roots;
        options.extension = self.extension;
        options.encoding = self.encoding;
        options.exact_labels = self.exact_labels;
        options.open(paths)
    }

    /// As [`open`](Self::open). Of several splits it takes the one that `dataset` is named after.
    pub fn open_for(
        self,
        paths: &[PathBuf],
        dataset: impl AsRef<Path>,
    ) -> pcr_pack::Result<Source> {
        let source = self.open(paths)?;
        let name = dataset.as_ref().file_stem().unwrap_or_default().to_string_lossy();
        Ok(source.split(&name).unwrap_or(source))
    }
}
