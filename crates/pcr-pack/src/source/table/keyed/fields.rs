//! What a cell means as the value of a field, which the dataset may already have.

use std::collections::BTreeMap;

use pcr_format::{FieldType, Value};

use crate::error::{Result, Verdict};
use crate::source::cells::{FieldColumn, is_missing};
use crate::source::file_columns::FileColumns;
use crate::source::table::keyed::Target;
use crate::source::table::keyed::sheet::Sheet;

/// Each field's name and value, or `None` for an empty cell.
type Values = Vec<(String, Option<Value>)>;

pub(super) struct FieldCells<'a> {
    columns: Vec<Column>,
    files: &'a FileColumns,
    has_decimal_commas: bool,
}

struct Column {
    at: usize,
    heading: String,
    field: String,
    /// The field's type, if the dataset has it.
    kind: Option<FieldType>,
    /// How the cells are written, unless they have types of their own.
    notation: Option<FieldColumn>,
}

impl<'a> FieldCells<'a> {
    /// `label` is the one column that is no field.
    pub fn new(
        sheet: &Sheet,
        label: Option<usize>,
        files: &'a FileColumns,
        target: &Target<'_>,
    ) -> Verdict<Self> {
        let mut columns = Vec::new();
        let headings = sheet.names.iter().enumerate();
        for (at, heading) in headings.filter(|(at, name)| Some(*at) != label && !name.is_empty()) {
            let old = (target.fields.iter().find(|(name, _)| name == heading)).or(target
                .fields
                .iter()
                .find(|(name, _)| name.to_lowercase() == heading.to_lowercase()));
            let (field, kind) = match old {
                Some((name, kind)) => (name.clone(), Some(*kind)),
                // The packer names a text table's fields in this way too.
                None if sheet.is_text => (heading.to_lowercase(), None),
                None => (heading.clone(), None),
            };
            let is_file = files.contains(heading);
            let has_text = sheet.column(at).any(|cell| cell.kind() == FieldType::Text);
            if kind == Some(FieldType::Bytes) && has_text && !is_file {
                return Err(format!(
                    "the field {field:?} holds bytes; give paths of files, and pass `file_column=\"{heading}\"`"
                ));
            }
            let notation = (sheet.is_text && !is_file).then(|| {
                let mut notation = FieldColumn::default();
                for row in &sheet.rows {
                    if let Some(Value::Text(cell)) = row.cells.get(&at) {
                        notation.add(row.line, cell);
                    }
                }
                notation
            });
            columns.push(Column { at, heading: heading.clone(), field, kind, notation });
        }
        let has_commas = columns.iter().flat_map(|c| &c.notation).any(|n| n.has_decimal_comma);
        Ok(Self { columns, files, has_decimal_commas: has_commas && sheet.may_have_decimal_commas })
    }

    /// What may surprise the user about the types of new fields.
    pub fn remarks(&self, has_semicolons: bool) -> impl Iterator<Item = String> {
        self.columns.iter().filter(|column| column.kind.is_none()).filter_map(move |column| {
            column.notation.as_ref()?.remark(&column.field, self.has_decimal_commas, has_semicolons)
        })
    }

    /// The values in one row.
    pub fn read(&self, mut cells: BTreeMap<usize, Value>) -> Result<Verdict<Values>> {
        let mut values = Vec::new();
        for column in &self.columns {
            let value = match (cells.remove(&column.at), &column.notation) {
                (Some(Value::Text(cell)), Some(notation)) => {
                    self.typed(cell, notation, column.kind)
                }
                (Some(path), _) if self.files.contains(&column.heading) => {
                    let mut named = vec![(column.heading.clone(), path)];
                    if let Some(reason) = self.files.load(&mut named, None, true)? {
                        return Ok(Err(reason));
                    }
                    named.pop().map(|(_, bytes)| bytes)
                }
                (value, _) => value,
            };
            values.push((column.field.clone(), value));
        }
        Ok(Ok(values))
    }

    fn typed(
        &self,
        cell: String,
        notation: &FieldColumn,
        kind: Option<FieldType>,
    ) -> Option<Value> {
        let is_json = |cell: &str| serde_json::from_str::<serde::de::IgnoredAny>(cell).is_ok();
        match kind {
            Some(FieldType::Json) if cell == "null" => None,
            Some(FieldType::Json) if is_json(&cell) => Some(Value::Json(cell)),
            Some(FieldType::Text | FieldType::Json) => Some(Value::Text(cell)),
            Some(_) if is_missing(&cell) => None,
            Some(_) => match notation.value(cell, self.has_decimal_commas)? {
                // One bad cell makes the column text. Each is read alone, so that the error names that one.
                Value::Text(cell) => {
                    let mut alone = FieldColumn::default();
                    alone.add(0, &cell);
                    alone.value(cell, self.has_decimal_commas)
                }
                value => Some(value),
            },
            None => notation.value(cell, self.has_decimal_commas),
        }
    }
}
