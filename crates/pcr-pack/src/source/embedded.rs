//! Rows that hold their images, as those of TFRecords and Parquet files do.

use std::path::{Path, PathBuf};

use pcr_format::Value;

use crate::error::{Error, Result};
use crate::sample::classes::Classes;
use crate::sample::item::{Data, Input, Item, Label};
use crate::source::columns;
use crate::source::file_columns::FileColumns;
use crate::source::labels::choice::{Basis, Choice, Origin};
use crate::source::labels::typed::{self, Reading};
use crate::source::options::Options;
use crate::source::sink::Sink;

/// One row of a source that holds its images.
#[doc(hidden)]
#[derive(Default)]
pub struct Row {
    /// The file name that the image once had.
    pub name: Option<String>,
    pub data: Option<Data>,
    /// The other columns, the label's among them.
    pub fields: Vec<(String, Value)>,
}

/// What a column holds in the first row.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Content {
    Image,
    /// 0 or 1.
    Flag,
    Other,
}

/// Gives the names of the classes that a column's integers stand for, where the source has them.
pub(super) type ClassNames<'a> = dyn Fn(&str) -> Result<Option<Vec<String>>> + 'a;

/// The columns that were chosen for one file, which turn its rows into samples.
pub(super) struct Columns {
    path: PathBuf,
    pub image: String,
    choice: Choice,
    classes: Vec<String>,
    are_classes_declared: bool,
    files: FileColumns,
    rows: u64,
    /// The first two values of a `split` column.
    splits: Vec<String>,
}

impl Columns {
    pub fn choose(
        path: &Path,
        first_row: &[(String, Content)],
        class_names: &ClassNames<'_>,
        options: &Options,
        sink: &mut Sink,
    ) -> Result<Self> {
        let refuse = |cause| Error::in_source(path, cause);
        let names: Vec<_> = first_row.iter().map(|(name, _)| name.clone()).collect();
        let holding =
            |content| Vec::from_iter((0..names.len()).filter(|&at| first_row[at].1 == content));
        let wanted = options.image_column.as_deref();
        let image =
            columns::choose_image(&names, wanted, &holding(Content::Image)).map_err(refuse)?;
        let mut choice =
            Choice::by_name(&names, &holding(Content::Flag), options).map_err(refuse)?;
        let classes = match &choice.origin {
            Origin::OneHot(columns) => Some(columns.clone()),
            Origin::Column(name) => class_names(name)?,
            _ => None,
        };
        // The name that TensorFlow's own scripts give their labels is no guess either.
        if choice.basis == Basis::Name
            && (classes.is_some() || choice.column() == Some("image/class/label"))
        {
            choice.basis = Basis::Declared;
        }
        sink.use_columns(&names[image], &choice, false)?;
        Ok(Self {
            path: path.into(),
            image: names[image].clone(),
            choice,
            // Where a name repeats, only the integers tell classes apart.
            classes: classes.filter(|names| Classes::new(names).is_ok()).unwrap_or_default(),
            are_classes_declared: false,
            files: FileColumns::new(path, &names, options).map_err(refuse)?,
            rows: 0,
            splits: Vec::new(),
        })
    }

    pub fn put(&mut self, mut row: Row, options: &Options, sink: &mut Sink) -> Result<()> {
        self.rows += 1;
        let number = self.rows;
        let label = self.take_label(&mut row, options, sink)?;
        if !options.no_splits {
            self.warn_of_merging(&row, sink)?;
        }
        let place = format!("{}/{number}", self.path.file_name().unwrap_or_default().display());
        // Stored names are often bare, and so repeat from class to class.
        let key = match row.name.take().filter(|name| !name.is_empty()) {
            Some(name) if sink.claim(&name) => name,
            Some(name) => format!("{place}/{name}"),
            None => format!("{place}.jpg"),
        };
        let fault = self.files.load(&mut row.fields, None, sink.is_wanted())?;
        let item = match (fault.map_or(label, Err), row.data) {
            (Ok(label), Some(data)) => Item::Sample(Input { key, label, data, fields: row.fields }),
            (Err(reason), _) => Item::rejected(key, format!("row {number}: {reason}")),
            (_, None) => Item::rejected(key, format!("row {number} has no image; remove it")),
        };
        sink.put(item)
    }

    /// Rows that hold their images cannot be divided by a column, so the user must know of one.
    fn warn_of_merging(&mut self, row: &Row, sink: &mut Sink) -> Result<()> {
        let column = row.fields.iter().find(|(name, _)| name.eq_ignore_ascii_case("split"));
        let Some((name, Value::Text(split))) = column else { return Ok(()) };
        if self.splits.len() < 2 && !self.splits.contains(split) {
            self.splits.push(split.clone());
            if let [first, second] = &self.splits[..] {
                return sink.put(Item::Warning(format!(
                    "the rows of {first:?} and {second:?} go into one dataset, where the field {name:?} \
                     tells them apart; write a file for each to make them splits"
                )));
            }
        }
        Ok(())
    }

    /// The row's label, or the reason to reject the row.
    fn take_label(
        &mut self,
        row: &mut Row,
        options: &Options,
        sink: &mut Sink,
    ) -> Result<Result<Label, String>> {
        let stop = |cause| Error::in_source(&self.path, format!("row {}: {cause}", self.rows));
        let label = match &self.choice.origin {
            Origin::None => Label::None,
            Origin::Folders => row.name.as_deref().and_then(typed::of_folder).ok_or_else(|| {
                stop("its image has no folder in its name; leave out `labels_from_folders`".into())
            })?,
            Origin::OneHot(columns) => {
                typed::of_columns(columns, &mut row.fields, options).map_err(stop)?
            }
            Origin::Column(name) => {
                match typed::take(name, &mut row.fields, options).map_err(stop)? {
                    Reading::Label(label) => label,
                    Reading::List => {
                        sink.saw_list();
                        return Ok(Ok(Label::None));
                    }
                }
            }
        };
        if !self.are_classes_declared && !self.classes.is_empty() {
            self.are_classes_declared = true;
            sink.put(Item::Classes(self.classes.clone()))?;
        }
        if matches!(label, Label::Integer(..0)) && !self.classes.is_empty() {
            // Hugging Face and TensorFlow Datasets mark the samples of a hidden test set with -1.
            sink.saw_hidden_label();
            return Ok(Ok(Label::None));
        }
        Ok(self.name(label, options))
    }

    fn name(&self, label: Label, options: &Options) -> Result<Label, String> {
        Ok(match label {
            Label::Integer(value) if !self.classes.is_empty() => {
                let number = usize::try_from(value)
                    .ok()
                    .and_then(|n| n.checked_sub(options.one_based.into()));
                let name = number.and_then(|number| self.classes.get(number));
                Label::Class(
                    name.ok_or_else(|| {
                        format!("its label {value} is none of the file's classes; fix it")
                    })?
                    .clone(),
                )
            }
            Label::Several(labels) => Label::Several(
                labels
                    .into_iter()
                    .map(|label| self.name(label, options))
                    .collect::<Result<_, _>>()?,
            ),
            label => label,
        })
    }
}
