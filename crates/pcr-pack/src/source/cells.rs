//! What a column's text means as a field, judged from all its cells.

use pcr_format::Value;

use crate::sample::values;
use crate::source::names::is_among;

/// What spreadsheets, R and pandas write for no value.
pub(super) fn is_missing(cell: &str) -> bool {
    is_spreadsheet_error(cell) || is_among(cell, &["na", "n/a", "nan", "null", "none", "-", "?"])
}

pub(super) fn is_spreadsheet_error(cell: &str) -> bool {
    ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"].contains(&cell)
}

/// A value as a table's cell would spell it.
pub(super) fn spell(value: &Value) -> String {
    match value {
        Value::Text(text) | Value::Json(text) => text.trim().into(),
        Value::Bytes(bytes) => {
            let is_text = |text: &&str| text.len() <= 4096 && !text.contains(char::is_control);
            str::from_utf8(bytes).ok().filter(is_text).unwrap_or_default().into()
        }
        number => {
            values::to_json(number, |_| None).map(|json| json.to_string()).unwrap_or_default()
        }
    }
}

/// `decimal_comma` reads `1,5`. Words such as `inf`, and codes such as `007`, are no numbers.
pub(super) fn number(cell: &str, decimal_comma: bool) -> Option<Value> {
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

/// An integer with points between its thousands, such as `12.000`.
fn grouped(cell: &str) -> Option<Value> {
    let mut groups = cell.trim_start_matches('-').split('.');
    let starts_well = |first: &str| {
        !cell.contains('.') || (first.len() <= 3 && !first.starts_with('0') && !first.is_empty())
    };
    let is_grouped = groups.next().is_some_and(starts_well) && groups.all(|group| group.len() == 3);
    number(&cell.replace('.', ""), false)
        .filter(|value| is_grouped && matches!(value, Value::Int(_)))
}

fn json(cell: &str) -> Option<Value> {
    let text = Some(cell).filter(|cell| cell.starts_with(['[', '{']))?;
    values::from_json(serde_json::from_str(text).ok()?)
}

/// The ways to read a column other than as text.
#[derive(Clone, Copy, PartialEq)]
enum Notation {
    Grouped,
    Point,
    Comma,
    Json,
}

const NOTATIONS: [Notation; 4] =
    [Notation::Grouped, Notation::Point, Notation::Comma, Notation::Json];

impl Notation {
    fn read(self, cell: &str) -> Option<Value> {
        match self {
            Self::Grouped => grouped(cell),
            Self::Point => number(cell, false),
            Self::Comma => number(cell, true),
            Self::Json => json(cell),
        }
    }
}

/// Rules out the notations of a column, cell by cell. Text is what remains.
#[derive(Default)]
pub(super) struct FieldColumn {
    /// For each notation, whether a cell has fitted it, and the first row and cell that has not.
    fits: [bool; 4],
    misfits: [Option<(u64, String)>; 4],
    /// Whether a cell is like `1,23`. One like `1,234` could be a thousand.
    pub has_decimal_comma: bool,
    /// The first cell like `1.500`.
    first_grouped: Option<String>,
}

impl FieldColumn {
    pub fn add(&mut self, row: u64, cell: &str) {
        if is_missing(cell) {
            return;
        }
        for (at, notation) in NOTATIONS.into_iter().enumerate() {
            // Once a notation has failed, only the messages need to know of other numbers.
            if self.misfits[at].is_none() || matches!(notation, Notation::Point | Notation::Comma) {
                match notation.read(cell) {
                    Some(_) => self.fits[at] = true,
                    None => drop(self.misfits[at].get_or_insert_with(|| (row, cell.into()))),
                }
            }
        }
        if let Some((whole, part)) = cell.split_once(',') {
            self.has_decimal_comma |=
                (part.len() != 3 || whole == "0") && number(cell, true).is_some();
        } else if cell.contains('.') {
            self.first_grouped.get_or_insert_with(|| cell.into());
        }
    }

    /// `beside_commas` tells whether any column of the table has decimal commas.
    fn notation(&self, beside_commas: bool) -> Option<Notation> {
        NOTATIONS.into_iter().find(|&notation| {
            let is_possible =
                self.fits[notation as usize] && self.misfits[notation as usize].is_none();
            match notation {
                Notation::Grouped => is_possible && beside_commas,
                Notation::Comma => is_possible && self.has_decimal_comma,
                _ => is_possible,
            }
        })
    }

    /// What may surprise the user about the column. `has_semicolons` tells of the table's delimiter.
    pub fn remark(&self, name: &str, beside_commas: bool, has_semicolons: bool) -> Option<String> {
        let may_be_grouped = self.misfits[Notation::Grouped as usize].is_none();
        match (self.notation(beside_commas), &self.first_grouped) {
            (Some(Notation::Grouped), Some(cell)) => Some(format!(
                "field {name:?} has {cell} as {}, since the table has decimal commas",
                cell.replace('.', "")
            )),
            (Some(Notation::Point), Some(cell)) if may_be_grouped && has_semicolons => {
                Some(format!(
                    "field {name:?} has {cell} as a fraction; if the point marks thousands, save the \
                 table without it"
                ))
            }
            (Some(_), _) => None,
            (None, _) => {
                let at =
                    if self.has_decimal_comma { Notation::Comma } else { Notation::Point } as usize;
                let (row, cell) = self.misfits[at].as_ref().filter(|_| self.fits[at])?;
                Some(format!(
                    "field {name:?} is text, since row {row} has {cell:?}, which is no plain number"
                ))
            }
        }
    }

    pub fn value(&self, cell: String, beside_commas: bool) -> Option<Value> {
        match self.notation(beside_commas) {
            Some(notation) => notation.read(&cell),
            None => Some(Value::Text(cell)),
        }
    }
}
