//! A table's columns and what each is for, and its rows by those names.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;

use pcr_format::Value;

use crate::error::{Error, Result};
use crate::source::cells::spell;
use crate::source::columns;
use crate::source::file_columns::FileColumns;
use crate::source::files::Files;
use crate::source::labels::choice::{Basis, Choice, Origin};
use crate::source::labels::typed::flag;
use crate::source::names::has_image_extension;
use crate::source::options::Options;
use crate::source::splits::is_split_value;
use crate::source::table::header::{Cells, Start};
use crate::source::table::records::{Record, Records};
use crate::source::table::split_list;
use crate::source::table::syntax::Sample;
use crate::source::table::text::Syntax;

pub(super) struct Layout {
    pub records: Records,
    /// The lines before this one are titles and the header.
    first_line: u64,
    header: Option<Cells>,
    /// A name for each column.
    pub names: Vec<String>,
    /// A first column without a name only numbers the rows, as pandas and R write them.
    has_row_numbers: bool,
    image: usize,
    pub labels: Choice,
    pub file_columns: FileColumns,
    /// Another column that names files, and is kept as text.
    pub paths: Option<String>,
    /// The column that tells each row's split, by its name or its values.
    pub split_column: Option<String>,
    /// The split of each first cell or path, from another file.
    pub split_list: Option<HashMap<String, String>>,
}

#[derive(Default)]
pub(super) struct Row {
    pub line: u64,
    pub image: String,
    /// The other columns. All are text, unless the records have types.
    pub fields: Vec<(String, Value)>,
    pub fault: Option<String>,
}

impl Layout {
    /// `has_class_folders` tells that the folders have the labels, unless a column is named for them.
    pub fn new(sample: Sample, has_class_folders: bool, options: &Options) -> Result<Self, String> {
        let Sample { records, lines, rows, images, first_hit, .. } = &sample;
        let (above, data) = rows.split_at(*first_hit);
        let cells = |at: usize| {
            data.iter().filter_map(move |row| row.get(at)).filter(|cell| !cell.is_empty())
        };
        let mut with_images =
            Vec::from_iter((0..images.len()).filter(|&at| images[at] * 2 > sample.most_images()));
        // Small integers name files by chance, when those are called 0.jpg and 1.jpg.
        let is_spelled = |&at: &usize| cells(at).any(|cell| has_image_extension(cell));
        if with_images.iter().any(is_spelled) {
            with_images.retain(is_spelled);
        }

        let start = Start { above, data, image: with_images[0] };
        let asked = [&options.image_column, &options.label_column]
            .map(|name| name.as_deref().map(columns::plain));
        let is_asked = |cell: &str| {
            cell.parse::<u64>().is_err() && asked.contains(&Some(columns::plain(cell)))
        };
        let header_row = start.header(|cell| columns::is_known(cell) || is_asked(cell));
        let (header, mut names, first_line) = match (&sample.names, header_row) {
            (Some(names), _) => (None, names.clone(), 0),
            (None, Some(at)) => (Some(rows[at].clone()), start.names(&rows[at]), lines[at + 1]),
            (None, None) => (None, vec![String::new(); start.width()], lines[start.titles()]),
        };
        let is_unnamed: Vec<_> =
            names.iter().map(|name| header.is_some() && name.is_empty()).collect();
        for (at, name) in names.iter_mut().enumerate().filter(|(_, name)| name.is_empty()) {
            *name = format!("column_{}", at + 1);
        }
        let mut seen = HashSet::new();
        if let Some(name) = names.iter().find(|name| !seen.insert(name.to_lowercase())) {
            return Err(format!("two columns are called {name:?}; rename one"));
        }
        with_images.retain(|&at| at < names.len());
        let image = columns::choose_image(&names, options.image_column.as_deref(), &with_images)?;
        let file_columns = FileColumns::new(records.path(), &names, options)?;

        let split =
            options.split_column.as_ref().map(|name| columns::find(&names, name)).transpose()?;
        let is_other = |&at: &usize| {
            at != image
                && Some(at) != split
                && !is_unnamed[at]
                && !file_columns.contains(&names[at])
                && cells(at).next().is_some()
        };
        let others = Vec::from_iter((0..names.len()).filter(is_other));
        let among = |test: &dyn Fn(&str) -> bool, share: usize| -> Vec<_> {
            let fits = |&at: &usize| {
                cells(at).filter(|cell| test(cell)).count() * 100 >= cells(at).count() * share
            };
            others.iter().copied().filter(fits).collect()
        };
        let (flags, paths) = (among(&|cell| flag(cell).is_some(), 100), among(&is_path, 90));
        let mut labels = Choice::by_name(&names, &flags, options)?;
        if labels.is_open() && has_class_folders {
            labels = Choice::new(Origin::Folders, Basis::Declared);
        } else if labels.is_open() {
            let unlikely =
                among(&|cell| is_path(cell) || is_sentence(cell) || cell.starts_with('{'), 60);
            labels = Choice::by_elimination(&names, &others, &unlikely, &flags)?;
        }
        let paths = paths.first().map(|&at| names[at].clone());
        let named_split = names.iter().find(|name| name.eq_ignore_ascii_case("split"));
        let of_splits = among(&is_split_value, 100).into_iter().map(|at| &names[at]);
        let split_column = (named_split.into_iter())
            .chain(of_splits.filter(|name| labels.column() != Some(name)))
            .next()
            .cloned();
        let has_row_numbers = is_unnamed[0] && labels.column() != Some(&names[0]);
        Ok(Self {
            records: sample.records,
            first_line,
            header,
            names,
            has_row_numbers,
            image,
            labels,
            file_columns,
            paths,
            split_column,
            split_list: None,
        })
    }

    pub fn image_column(&self) -> &str {
        &self.names[self.image]
    }

    /// Gives `visit` up to `limit` rows, and tells whether those were all.
    pub fn each_row(
        &self,
        limit: u64,
        files: &mut Files,
        mut visit: impl FnMut(Row, &mut Files) -> Result<()>,
    ) -> Result<bool> {
        let mut is_complete = true;
        self.records.each(|line, record| {
            is_complete = line <= limit;
            let row = match record {
                _ if !is_complete => return Ok(ControlFlow::Break(())),
                // Joined tables repeat their header.
                Record::Cells(cells)
                    if line < self.first_line || self.header.as_ref() == Some(&cells) =>
                {
                    None
                }
                Record::Cells(cells) => self.text_row(line, cells, files)?,
                Record::Values(Err(fault)) => {
                    Some(Row { line, fault: Some(fault), ..Row::default() })
                }
                Record::Values(Ok(mut fields)) => {
                    let image = fields.iter().position(|(name, _)| name == self.image_column());
                    let image = image.map(|at| spell(&fields.remove(at).1)).unwrap_or_default();
                    Some(Row { line, image, fields, fault: None })
                }
            };
            row.map_or(Ok(()), |row| visit(self.with_split(row), files)).map(ControlFlow::Continue)
        })?;
        Ok(is_complete)
    }

    fn with_split(&self, mut row: Row) -> Row {
        if let Some(splits) = &self.split_list {
            let first =
                row.fields.iter().find(|(name, _)| *name == self.names[0]).map(|(_, id)| spell(id));
            let split = splits.get(&row.image).or_else(|| splits.get(&first?)).cloned();
            row.fields.retain(|(name, _)| !name.eq_ignore_ascii_case(split_list::COLUMN));
            row.fields.extend(split.map(|split| (split_list::COLUMN.into(), Value::Text(split))));
        }
        row
    }

    /// `None` for a comment.
    fn text_row(&self, line: u64, mut cells: Cells, files: &mut Files) -> Result<Option<Row>> {
        let mut names_file = |cell: &str| files.find(cell.trim().trim_matches('"')).is_some();
        if cells[0].starts_with('#')
            && !cells[0].starts_with("#N/A")
            && !cells.get(self.image).is_some_and(|cell| names_file(cell))
        {
            return Ok(None);
        }
        if let Some(Syntax::Delimited(delimiter)) = self.records.syntax() {
            let mut swallowed = cells.iter().flat_map(|cell| cell.lines().skip(1));
            if swallowed.any(|row| {
                row.split(char::from(delimiter)).nth(self.image).is_some_and(&mut names_file)
            }) {
                let cause = format!(
                    "row {line}: a quote is not closed, and swallows the next rows; close it"
                );
                return Err(Error::in_source(self.records.path(), cause));
            }
        }
        let (found, expected) = (cells.len(), self.names.len());
        let fault = (found > expected).then(|| {
            format!("it has {found} cells, and the table {expected} columns; quote cells that hold the delimiter")
        });
        let image = cells.get_mut(self.image).map(std::mem::take).unwrap_or_default();
        let named = self.names.iter().zip(cells).skip(self.has_row_numbers.into());
        let filled = named.filter(|(_, cell)| !cell.is_empty());
        let fields = filled.map(|(name, cell)| (name.clone(), Value::Text(cell))).collect();
        Ok(Some(Row { line, image, fields, fault }))
    }
}

fn is_path(cell: &str) -> bool {
    let ends_as_file = [".npy", ".npz", ".xml", ".json", ".txt", ".mat", ".pt"]
        .iter()
        .any(|end| cell.ends_with(end));
    has_image_extension(cell) || ends_as_file
}

fn is_sentence(cell: &str) -> bool {
    let words =
        cell.split_whitespace().filter(|word| word.chars().all(char::is_alphabetic)).count();
    words >= 7 || (words >= 3 && cell.ends_with('.'))
}
