//! Joins the rows that describe one image, such as its captions or boxes, into one sample.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};

use pcr_format::Value;
use serde_json::Value as Json;

use crate::sample::item::Label;
use crate::sample::values;
use crate::source::cells::spell;
use crate::source::columns::plain;

/// What one row says of its image.
pub(super) struct Statement {
    pub line: u64,
    /// `None` if the row lacks its label.
    pub label: Option<Label>,
    pub fields: Vec<(String, Value)>,
}

/// How many rows each image has, by a hash of its key.
#[derive(Default)]
pub(super) struct RowCounts {
    /// With a hash of the first row's cells.
    counts: HashMap<u128, (u32, u32)>,
    /// Whether some image has rows that differ.
    pub has_lists: bool,
    /// The first row and key that repeat an earlier row in every cell, and how many do.
    pub copies: Option<(u64, String, u64)>,
}

impl RowCounts {
    pub fn add(&mut self, image: u128, cells: u32, line: u64, key: &str) {
        let (count, first_cells) = self.counts.entry(image).or_insert((0, cells));
        *count = count.saturating_add(1);
        if *first_cells != cells {
            self.has_lists = true;
        } else if *count > 1 {
            self.copies.get_or_insert_with(|| (line, key.into(), 0)).2 += 1;
        }
    }
}

/// Holds an image's rows until its last one comes.
pub(super) struct Gatherer<'a> {
    counts: &'a RowCounts,
    waiting: HashMap<u128, Vec<Statement>>,
}

impl<'a> Gatherer<'a> {
    pub fn new(counts: &'a RowCounts) -> Self {
        Self { counts, waiting: HashMap::new() }
    }

    /// All of the image's rows, if this is the last.
    pub fn add(&mut self, image: u128, row: Statement) -> Option<Vec<Statement>> {
        let count = self.counts.counts.get(&image).map_or(1, |&(count, _)| count as usize);
        match self.waiting.entry(image) {
            Entry::Vacant(_) if count == 1 => Some(vec![row]),
            Entry::Occupied(rows) if rows.get().len() + 1 == count => {
                Some(rows.remove().into_iter().chain([row]).collect())
            }
            rows => {
                rows.or_default().push(row);
                None
            }
        }
    }
}

/// The label that the rows agree on, or all their classes together. `None` if no row has one.
pub(super) fn label(
    key: &str,
    rows: &[Statement],
    has_lists: bool,
) -> Result<Option<Label>, String> {
    let mut labelled = rows.iter().filter_map(|row| Some((row, row.label.as_ref()?)));
    let Some((first, label)) = labelled.clone().next() else { return Ok(None) };
    if let Label::Several(_) = label {
        // Open Images also lists the classes that people found to be absent.
        let is_denial = |(name, value): &(String, Value)| {
            has_lists && plain(name) == "confidence" && spell(value).parse() == Ok(0.0)
        };
        let present = labelled.filter(|(row, _)| !row.fields.iter().any(is_denial));
        let each =
            present.flat_map(
                |(_, label)| if let Label::Several(labels) = label { &labels[..] } else { &[] },
            );
        return Ok(Some(Label::Several(each.cloned().collect())));
    }
    match labelled.find(|(_, other)| *other != label) {
        None => Ok(Some(label.clone())),
        Some((row, other)) => Err(format!(
            "rows {} and {} give {key:?} the labels {:?} and {:?}; pass `no_labels` to keep the \
             column as a list field beside the others, or `multi_label` to give each image all its \
             classes",
            first.line,
            row.line,
            label.to_string(),
            other.to_string(),
        )),
    }
}

/// Each field as a list with an item for every row, so that the lists line up. A field that `is_single`
/// stays one value if all rows agree on it.
pub(super) fn fields(rows: &[Statement], is_single: impl Fn(&str) -> bool) -> Vec<(String, Value)> {
    let names: BTreeSet<_> =
        rows.iter().flat_map(|row| &row.fields).map(|(name, _)| name).collect();
    let list = |name: &String| {
        let of_row = |row: &Statement| {
            row.fields.iter().find(|(field, _)| field == name).map(|(_, value)| value.clone())
        };
        let items: Vec<_> = rows.iter().map(of_row).collect();
        if is_single(name) && items.iter().all(|item| *item == items[0]) {
            return Some((name.clone(), items[0].clone()?));
        }
        let to_json = |item: &Option<Value>| match item {
            Some(Value::Json(text)) => serde_json::from_str(text).unwrap_or(Json::Null),
            item => item
                .as_ref()
                .and_then(|value| values::to_json(value, |_| Some(Json::Null)))
                .unwrap_or(Json::Null),
        };
        Some((name.clone(), values::from_json(items.iter().map(to_json).collect())?))
    };
    names.into_iter().filter_map(list).collect()
}
