//! What one pass over a table settles: the type of each column, and each image's number of rows.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use pcr_format::Value;

use crate::error::Result;
use crate::sample::key::key_hash;
use crate::source::cells::{FieldColumn, spell};
use crate::source::files::Files;
use crate::source::gather::RowCounts;
use crate::source::labels::choice::Basis;
use crate::source::labels::text::{Cells, TextLabels};
use crate::source::labels::typed::first_word;
use crate::source::names::has_image_extension;
use crate::source::options::Options;
use crate::source::table::layout::{Layout, Row};
use crate::source::table::text::Syntax;

/// More values than this in a column are no splits.
pub(super) const MAX_SPLITS: usize = 64;

#[derive(Default)]
pub(super) struct Profile {
    pub labels: TextLabels,
    /// Whether the label column holds lists that were not asked for, and so stays a field.
    pub keeps_label_column: bool,
    fields: BTreeMap<String, FieldColumn>,
    has_decimal_commas: bool,
    pub rows: RowCounts,
    /// The values of the split column.
    pub splits: BTreeSet<String>,
    pub is_complete: bool,
}

impl Row {
    pub fn cell(&self, column: Option<&str>) -> String {
        let found = self.fields.iter().find(|(name, _)| Some(&name[..]) == column);
        found.map(|(_, value)| spell(value)).unwrap_or_default()
    }
}

/// Stands for one image in one split.
pub(super) fn image_hash(split: &str, key: &str) -> u128 {
    key_hash(0, &format!("{}\0{key}", split.to_lowercase()))
}

impl Profile {
    /// `split_column` keeps the rows of one image apart if `is_split` is set.
    pub fn take(
        layout: &Layout,
        limit: u64,
        mut files: Files,
        (split_column, is_split): (Option<&str>, bool),
        options: &Options,
    ) -> Result<Self> {
        let (mut profile, mut labels, label_column) =
            (Self::default(), Cells::default(), layout.labels.column());
        profile.is_complete = layout.each_row(limit, &mut files, |row, files| {
            let found = files.find(&row.image);
            // A footer or a comment must not change a column's type.
            if row.fault.is_some() || !(found.is_some() || has_image_extension(&row.image)) {
                return Ok(());
            }
            labels.add(row.line, first_word(&row.cell(label_column), options));
            let split = row.cell(split_column);
            if let Some((key, _)) = found {
                let mut cells = DefaultHasher::new();
                row.fields
                    .iter()
                    .for_each(|(name, value)| (name, value.to_piece()).hash(&mut cells));
                let image = image_hash(if is_split { &split } else { "" }, &key);
                profile.rows.add(image, cells.finish() as u32, row.line, &key);
            }
            if profile.splits.len() <= MAX_SPLITS && !split.is_empty() {
                profile.splits.insert(split);
            }
            for (name, value) in
                row.fields.into_iter().filter(|_| layout.records.syntax().is_some())
            {
                if let Value::Text(cell) = value {
                    profile.fields.entry(name).or_default().add(row.line, &cell);
                }
            }
            Ok(())
        })?;
        profile.labels =
            labels.judge(label_column.unwrap_or_default(), options, profile.rows.has_lists);
        // Text that the user named as the labels is taken as it stands.
        profile.keeps_label_column = profile.labels.combinations.as_ref().is_some_and(|found| {
            found.example.starts_with('[') || layout.labels.basis < Basis::Stated
        });
        let is_field =
            |name: &String| Some(&name[..]) != label_column || profile.keeps_label_column;
        profile.fields.retain(|name, _| is_field(name) && !layout.file_columns.contains(name));
        profile.has_decimal_commas = profile.fields.values().any(|column| column.has_decimal_comma)
            && layout.records.syntax() != Some(Syntax::Delimited(b','));
        Ok(profile)
    }

    pub fn typed(&self, (name, value): (String, Value)) -> Option<(String, Value)> {
        match (self.fields.get(&name), value) {
            (Some(column), Value::Text(cell)) => {
                Some((name, column.value(cell, self.has_decimal_commas)?))
            }
            (_, value) => Some((name, value)),
        }
    }

    /// What may surprise the user about the columns' types.
    pub fn remarks(&self, layout: &Layout) -> impl Iterator<Item = String> {
        let has_semicolons = layout.records.syntax() == Some(Syntax::Delimited(b';'));
        let remark = move |(name, column): (&String, &FieldColumn)| {
            column.remark(&name.to_lowercase(), self.has_decimal_commas, has_semicolons)
        };
        self.fields
            .iter()
            .filter_map(remark)
            .chain(self.labels.remark().filter(|_| !self.keeps_label_column))
    }
}
