//! What a column of text means as labels, judged from all its cells.

use std::collections::HashMap;

use crate::sample::item::Label;
use crate::source::cells::{is_missing, is_spreadsheet_error, number};
use crate::source::labels::lists::{self, Combinations, SEPARATORS};
use crate::source::labels::typed;
use crate::source::names::fold;
use crate::source::options::Options;

/// Also `3.0`, as pandas writes the integers of a column that has gaps, and a spreadsheet's `3E+00`.
pub(in crate::source) fn integer(cell: &str) -> Option<i64> {
    let cell = fold(cell);
    match cell.split_once(['.', ',']) {
        _ if cell.contains("e+") => typed::whole(cell.parse().ok()?),
        Some((whole, "0" | "00")) => whole.parse().ok(),
        _ => cell.parse().ok(),
    }
}

/// Each distinct cell of a column, with its first row and its number of rows.
#[derive(Default)]
pub(in crate::source) struct Cells(HashMap<String, (u64, u64)>);

#[derive(Default)]
pub(in crate::source) struct TextLabels {
    integers: u64,
    fractions: u64,
    names: u64,
    /// The first row and cell that is no integer.
    first_other: Option<(u64, String)>,
    /// Two spellings of one name.
    clash: Option<String>,
    /// What stands between the classes of a multi-label cell.
    separator: Option<String>,
    /// Set if the cells are certainly lists of classes.
    pub combinations: Option<Combinations>,
    /// The distinct labels that are no integers.
    classes: Vec<String>,
}

impl Cells {
    pub fn add(&mut self, row: u64, cell: &str) {
        match self.0.get_mut(cell) {
            Some((_, rows)) => *rows += 1,
            None if cell.is_empty() => {}
            None => self.0.extend([(cell.into(), (row, 1))]),
        }
    }

    /// Where an image has several rows, each names one class, which may have spaces.
    pub fn judge(
        self,
        column: &str,
        options: &Options,
        has_row_for_each_class: bool,
    ) -> TextLabels {
        let mut cells = Vec::from_iter(self.0);
        cells.sort_unstable_by_key(|&(_, first)| first);
        let texts: Vec<_> = cells.iter().map(|(cell, _)| &cell[..]).collect();
        let mut labels = TextLabels::default();
        if options.multi_label {
            let is_used = |separator: &&str| texts.iter().any(|cell| cell.contains(separator));
            let found = SEPARATORS.into_iter().find(is_used).unwrap_or(" ");
            let found = (found == "|" || !has_row_for_each_class).then(|| found.into());
            labels.separator = options.label_separator.clone().or(found);
        } else {
            labels.combinations =
                Combinations::find(&texts, column).filter(|found| found.are_certain);
        }
        let mut spellings = HashMap::new();
        for (cell, (row, rows)) in &cells {
            for item in labels.items(cell, options) {
                labels.count(item, *row, *rows, &mut spellings);
            }
        }
        labels
    }
}

impl TextLabels {
    fn items(&self, cell: &str, options: &Options) -> Vec<String> {
        match options.multi_label {
            true if is_missing(cell) && !cell.eq_ignore_ascii_case("none") => Vec::new(),
            true => lists::split(cell, self.separator.as_deref()),
            false => vec![cell.into()],
        }
    }

    fn count(
        &mut self,
        item: String,
        row: u64,
        rows: u64,
        spellings: &mut HashMap<String, (u64, String)>,
    ) {
        if integer(&item).is_some() {
            self.integers += rows;
            return;
        }
        if !is_missing(&item) {
            let is_fraction = number(&item, item.contains(',')).is_some();
            *(if is_fraction { &mut self.fractions } else { &mut self.names }) += rows;
            self.first_other.get_or_insert_with(|| (row, item.clone()));
        }
        let (first_row, first) = spellings
            .entry(fold(item.trim_end_matches('.')))
            .or_insert_with(|| (row, item.clone()));
        if *first != item && self.clash.is_none() {
            self.clash =
                Some(format!("row {first_row} has the label {first:?} and row {row} has {item:?}"));
        }
        self.classes.extend(Some(item).filter(|item| !is_spreadsheet_error(item)));
    }

    /// The class names, for a description that does not read every row.
    pub fn classes(&self) -> &[String] {
        if self.names > 0 { &self.classes } else { &[] }
    }

    /// Why the labels are ambiguous, if they are.
    pub fn objection(&self, options: &Options) -> Option<String> {
        let (row, cell) = self.first_other.as_ref()?;
        if cell.starts_with("{\"") || self.names == 0 {
            return Some(format!(
                "row {row}: the label {cell:?} is neither a name nor an integer; pass `no_labels` to \
                 keep the column as a field"
            ));
        }
        if self.integers > 4 * (self.names + self.fractions) && !options.labels_as_names {
            return Some(format!(
                "row {row}: the label {cell:?} is no integer, as most others are; fix it, or pass \
                 `labels_as_names`"
            ));
        }
        let clash = self.clash.as_ref().filter(|_| !options.exact_labels)?;
        Some(format!("{clash}; spell them alike, or pass `exact_labels` if they are two classes"))
    }

    /// Why a column holds class names though it has integers.
    pub fn remark(&self) -> Option<String> {
        let (row, cell) = self.first_other.as_ref().filter(|_| self.integers > 0)?;
        Some(format!("all labels are taken as class names, since row {row} has {cell:?}"))
    }

    /// `None` for a gap in a column that has labels.
    pub fn label(&self, cell: &str, options: &Options) -> Result<Option<Label>, String> {
        let one = |item: &str| match (self.names, self.integers) {
            (0, 0) => Some(Label::None),
            (0, _) => integer(item).map(Label::Integer),
            _ if item.is_empty() || is_spreadsheet_error(item) => None,
            _ => Some(Label::Class(item.into())),
        };
        if !options.multi_label {
            return Ok(one(cell));
        }
        let labels = self.items(cell, options).iter().map(|item| one(item)).collect::<Option<_>>();
        labels.map(typed::several).transpose()
    }
}
