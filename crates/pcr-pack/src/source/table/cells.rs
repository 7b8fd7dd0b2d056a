//! What a column's text means, judged from all its cells.

use std::collections::HashMap;

use pcr_format::Value;

use crate::sample::item::Label;
use crate::sample::values;
use crate::source::names::fold;

/// What spreadsheets, R and pandas write for no value.
fn is_missing(cell: &str) -> bool {
    is_spreadsheet_error(cell)
        || ["na", "n/a", "nan", "null", "none", "-", "?"]
            .iter()
            .any(|word| cell.eq_ignore_ascii_case(word))
}

fn is_spreadsheet_error(cell: &str) -> bool {
    ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"].contains(&cell)
}

/// `decimal_comma` reads `1,5`. Words such as `inf`, and codes such as `007`, are no numbers.
fn number(cell: &str, decimal_comma: bool) -> Option<Value> {
    let digits = cell.trim_start_matches(['-', '+']).as_bytes();
    if !matches!(digits.first(), Some(b'0'..=b'9' | b'.'))
        || matches!(digits, [b'0', b'0'..=b'9', ..])
    {
        return None;
    }
    if digits.iter().all(u8::is_ascii_digit) {
        return cell.parse().ok().map(Value::Int);
    }
    let float = match decimal_comma {
        true if cell.contains('.') => return None,
        true => cell.replace(',', ".").parse(),
        false => cell.parse(),
    };
    float.ok().filter(|float: &f64| float.is_finite()).map(Value::Float)
}

fn json(cell: &str) -> Option<Value> {
    values::from_json(
        serde_json::from_str(Some(cell).filter(|cell| cell.starts_with(['[', '{']))?).ok()?,
    )
}

/// Rules out the readings of a field's column, cell by cell. Text is what remains.
#[derive(Default)]
pub(super) struct FieldColumn {
    has_values: bool,
    /// The first row and cell that is no number with a decimal comma.
    not_commas: Option<(u64, String)>,
    has_comma_numbers: bool,
    /// `1,234` could be a thousand, but `1,23` could not.
    has_sure_comma: bool,
    not_json: bool,
    has_numbers: bool,
    /// The first row and cell that is no plain number.
    first_other: Option<(u64, String)>,
}

impl FieldColumn {
    pub fn add(&mut self, row: u64, cell: &str) {
        if !is_missing(cell) {
            self.has_values = true;
            match number(cell, false) {
                Some(_) => self.has_numbers = true,
                None => drop(self.first_other.get_or_insert_with(|| (row, cell.into()))),
            }
            match number(cell, true) {
                Some(_) => self.has_comma_numbers = true,
                None => drop(self.not_commas.get_or_insert_with(|| (row, cell.into()))),
            }
            self.has_sure_comma |=
                cell.split_once(',').is_some_and(|(whole, part)| part.len() != 3 || whole == "0");
            self.not_json = self.not_json || json(cell).is_none();
        }
    }

    /// Why a column that has numbers is text all the same.
    pub fn remark(&self, name: &str) -> Option<String> {
        let (row, cell) = match self {
            Self { not_commas: None, has_sure_comma: true, .. }
            | Self { first_other: None, .. } => None,
            Self { has_comma_numbers: true, has_sure_comma: true, .. } => self.not_commas.as_ref(),
            _ => self.first_other.as_ref().filter(|_| self.has_numbers),
        }?;
        Some(format!(
            "field {name:?} is text, since row {row} has {cell:?}, which is no plain number"
        ))
    }

    pub fn value(&self, cell: String) -> Option<Value> {
        match self {
            Self { has_values: false, .. } => Some(Value::Text(cell)),
            Self { first_other: None, .. } => number(&cell, false),
            Self { not_commas: None, has_sure_comma: true, .. } => number(&cell, true),
            Self { not_json: false, .. } => json(&cell),
            _ => Some(Value::Text(cell)),
        }
    }
}

/// Also `3.0`, as pandas writes the integers of a column that has gaps, and a spreadsheet's `3E+00`.
fn integer(cell: &str) -> Option<i64> {
    let cell = fold(cell);
    match cell.split_once(['.', ',']) {
        _ if cell.contains("e+") => {
            let is_whole = |float: &f64| float.fract() == 0.0 && float.abs() < 1e15;
            cell.parse().ok().filter(is_whole).map(|float| float as i64)
        }
        Some((whole, "0" | "00")) => whole.parse().ok(),
        _ => cell.parse().ok(),
    }
}

#[derive(Default)]
pub(super) struct LabelColumn {
    integers: u64,
    fractions: u64,
    names: u64,
    /// The first row and cell that is no integer.
    first_other: Option<(u64, String)>,
    /// The first row and spelling of each name, by its folded form.
    spellings: HashMap<String, (u64, String)>,
    case_clash: Option<String>,
}

impl LabelColumn {
    pub fn add(&mut self, row: u64, cell: &str) {
        if integer(cell).is_some() {
            self.integers += 1;
        } else if !cell.is_empty() {
            if !is_missing(cell) {
                let is_fraction = number(cell, cell.contains(',')).is_some();
                *(if is_fraction { &mut self.fractions } else { &mut self.names }) += 1;
                self.first_other.get_or_insert_with(|| (row, cell.into()));
            }
            let (first_row, first) = self
                .spellings
                .entry(fold(cell.trim_end_matches('.')))
                .or_insert_with(|| (row, cell.into()));
            if first != cell && self.case_clash.is_none() {
                self.case_clash = Some(format!(
                    "row {first_row} has the label {first:?} and row {row} has {cell:?}"
                ));
            }
        }
    }

    /// Why the labels are ambiguous, if they are.
    pub fn objection(&self, are_exact: bool) -> Option<String> {
        let (row, cell) = self.first_other.as_ref()?;
        if self.names == 0 {
            return Some(format!(
                "row {row}: the label {cell:?} is neither a name nor an integer; pass `no_labels` to \
                 keep the column as a field"
            ));
        }
        if self.integers > 4 * (self.names + self.fractions) {
            return Some(format!(
                "row {row}: the label {cell:?} is no integer, as most others are; fix it"
            ));
        }
        let clash = self.case_clash.as_ref().filter(|_| !are_exact)?;
        Some(format!("{clash}; spell them alike, or pass `exact_labels` if they are two classes"))
    }

    /// Why a column gives no labels, or holds class names though it has integers.
    pub fn remark(&self) -> Option<String> {
        if self.integers + self.fractions + self.names == 0 {
            return Some("no row has a label, so the samples have none".into());
        }
        let (row, cell) = self.first_other.as_ref().filter(|_| self.integers > 0)?;
        Some(format!("all labels are taken as class names, since row {row} has {cell:?}"))
    }

    /// `None` for a gap in a column that has labels.
    pub fn label(&self, cell: String) -> Option<Label> {
        match (self.names, self.integers) {
            (0, 0) => Some(Label::None),
            (0, _) => integer(&cell).map(Label::Integer),
            _ if cell.is_empty() || is_spreadsheet_error(&cell) => None,
            _ => Some(Label::Class(cell)),
        }
    }
}
