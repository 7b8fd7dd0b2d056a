//! CSV, TSV, JSON Lines and `path label` lists, as programs, spreadsheets and people write them.
//!
//! One pass settles the type of each column, and a second gives the samples.

mod cells;
mod files;
mod layout;
mod text;

use std::collections::{BTreeMap, HashMap};
use std::mem;
use std::ops::ControlFlow;
use std::path::Path;

use cells::{FieldColumn, LabelColumn};
use files::Files;
use layout::Layout;
use pcr_format::Value;
use text::{Syntax, Text};

use crate::error::{Error, Result};
use crate::sample::item::{Data, Input, Item, Label};
use crate::sample::key::key_hash;
use crate::sample::values;
use crate::source::columns;
use crate::source::names::has_image_extension;
use crate::source::options::Options;
use crate::source::sink::Sink;

const SPLIT_COLUMN: &str = "split";

pub(super) struct Table {
    text: Text,
    layout: Layout,
}

#[derive(Default)]
struct Row {
    line: u64,
    image: String,
    label: String,
    /// All text, unless the table is JSON Lines.
    fields: Vec<(String, Value)>,
    fault: Option<String>,
}

impl Table {
    pub fn open(path: &Path, options: &Options) -> Result<Self> {
        let text = Text::open(path, options.encoding.as_deref())?;
        Ok(Self { layout: Layout::find(&text, options)?, text })
    }

    pub fn has_split_column(&self) -> bool {
        self.layout.names.iter().any(|name| name.eq_ignore_ascii_case(SPLIT_COLUMN))
    }

    pub fn read(&self, options: &Options, sink: &mut Sink) -> Result<()> {
        let Layout { names, image, label, syntax, .. } = &self.layout;
        let (mut labels, mut types) = (LabelColumn::default(), BTreeMap::<_, FieldColumn>::new());
        let mut files = Files::new(&self.text.path, options);
        self.each_row(&mut files, |row, files| {
            // A footer or a comment must not change a column's type.
            if row.fault.is_none()
                && (has_image_extension(&row.image) || files.find(&row.image).is_some())
            {
                labels.add(row.line, &row.label);
                for (name, value) in row.fields {
                    if let (Value::Text(cell), false) = (value, *syntax == Syntax::Line) {
                        types.entry(name).or_default().add(row.line, &cell);
                    }
                }
            }
            Ok(())
        })?;
        if let Some(cause) = labels.objection(options.exact_labels) {
            return Err(Error::in_source(&self.text.path, cause));
        }
        sink.put(Item::Note(columns::describe(&names[*image], label.map(|at| &names[at][..]))))?;

        let remarks = types.iter().filter_map(|(name, column)| column.remark(name));
        remarks
            .chain(label.and_then(|_| labels.remark()))
            .try_for_each(|remark| sink.put(Item::Note(remark)))?;

        let table = self.text.path.file_name().unwrap_or_default().display();
        let mut first_lines = HashMap::new();
        self.each_row(&mut files, |Row { line, image, label, fields, fault }, files| {
            let split = fields.iter().find(|(name, _)| name.eq_ignore_ascii_case(SPLIT_COLUMN));
            sink.enter(Some(if let Some((_, Value::Text(split))) = split { split } else { "" }));
            let rejected = |key: &str, reason: &str| {
                let key = if key.is_empty() { format!("{table}:{line}") } else { files::tidy(key) };
                Item::rejected(key, format!("row {line} of {table}: {reason}"))
            };
            let label = labels.label(label);
            let (key, path) = match (fault, files.find(&image)) {
                (Some(fault), _) => return sink.put(rejected(&image, &fault)),
                (None, Some(found)) => found,
                (None, None) if image.is_empty() => {
                    return sink.put(rejected("", "it names no image; fix or remove the row"));
                }
                (None, None) => {
                    // The class keeps its number, even if all its files are gone.
                    if let (Some(Label::Class(name)), true) = (label, has_image_extension(&image)) {
                        sink.put(Item::Class(name))?;
                    }
                    return sink.put(rejected(
                        &image,
                        "there is no such file; fix the row, or pass `root`",
                    ));
                }
            };
            let Some(label) = label else {
                return sink.put(rejected(&key, "it has no label; give it one, or remove the row"));
            };
            let first = *first_lines.entry(key_hash(sink.is_wanted().into(), &key)).or_insert(line);
            if first != line && sink.is_wanted() {
                return sink
                    .put(rejected(&key, &format!("row {first} has the same key; remove one")));
            }
            let typed = |(name, value)| match (types.get(&name), value) {
                (Some(column), Value::Text(cell)) => Some((name, column.value(cell)?)),
                (_, value) => Some((name, value)),
            };
            let fields = fields.into_iter().filter_map(typed).collect();
            sink.put(Input { key, label, data: Data::File(path), fields })
        })
    }

    fn each_row(
        &self,
        files: &mut Files,
        mut visit: impl FnMut(Row, &mut Files) -> Result<()>,
    ) -> Result<()> {
        let Layout { syntax, first_line, header, .. } = &self.layout;
        self.text.each_row(*syntax, |line, cells| {
            let is_comment = cells[0].starts_with('#') && !cells[0].starts_with("#N/A") && {
                cells.get(self.layout.image).is_none_or(|cell| files.find(cell).is_none())
            };
            // Joined tables repeat their header.
            if line >= *first_line && !is_comment && header.as_ref() != Some(&cells) {
                let row = match syntax {
                    Syntax::Line => self.json_row(line, &cells[0]),
                    _ => self.text_row(line, cells, files)?,
                };
                visit(row, files)?;
            }
            Ok(ControlFlow::Continue(()))
        })
    }

    fn text_row(&self, line: u64, mut cells: Vec<String>, files: &mut Files) -> Result<Row> {
        let Layout { names, image, label, syntax, header, .. } = &self.layout;
        if let &Syntax::Delimited(delimiter) = syntax {
            let mut swallowed = cells.iter().flat_map(|cell| cell.lines().skip(1));
            let mut names_file = |cell: &str| files.find(cell.trim().trim_matches('"')).is_some();
            if swallowed.any(|row| {
                row.split(char::from(delimiter)).nth(*image).is_some_and(&mut names_file)
            }) {
                let cause = format!(
                    "row {line}: a quote is not closed, and swallows the next rows; close it"
                );
                return Err(Error::in_source(&self.text.path, cause));
            }
        }
        let (found, expected) = (cells.len(), names.len());
        let fault = (found > expected).then(|| {
            format!("it has {found} cells, and the table {expected} columns; quote cells that hold the delimiter")
        });
        let mut take = |at: usize| cells.get_mut(at).map(mem::take).unwrap_or_default();
        let mut row = Row { line, image: take(*image), fault, ..Row::default() };
        row.label = label.map(take).unwrap_or_default();
        // A first column without a name only numbers the rows.
        let skipped = usize::from(header.as_ref().is_some_and(|header| header[0].is_empty()));
        let filled = names.iter().zip(cells).skip(skipped).filter(|(_, cell)| !cell.is_empty());
        row.fields = filled.map(|(name, cell)| (name.to_lowercase(), Value::Text(cell))).collect();
        Ok(row)
    }

    fn json_row(&self, line: u64, text: &str) -> Row {
        let Layout { names, image, label, .. } = &self.layout;
        let mut row = Row { line, ..Row::default() };
        let object = layout::object(text).unwrap_or_else(|error| {
            row.fault = Some(format!("it is no JSON object ({error}); fix it"));
            Default::default()
        });
        for (name, json) in object {
            if name == names[*image] {
                row.image = layout::spell(&json);
            } else if label.is_some_and(|at| name == names[at])
                && !json.is_array()
                && !json.is_object()
            {
                row.label = layout::spell(&json);
            } else {
                row.fields.extend(values::from_json(json).map(|value| (name, value)));
            }
        }
        row
    }
}
