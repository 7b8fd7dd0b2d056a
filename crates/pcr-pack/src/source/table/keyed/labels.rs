//! What a cell means as a label of a dataset that already has its classes.

use std::collections::HashMap;

use pcr_format::Value;

use crate::sample::item::Label;
use crate::source::cells::{is_missing, number, spell};
use crate::source::labels::lists::{self, SEPARATORS};
use crate::source::labels::text::integer;
use crate::source::names::fold;
use crate::source::options::Options;
use crate::source::table::keyed::Target;

pub(super) struct LabelCells<'a> {
    target: &'a Target<'a>,
    /// Whether an integer is a label as such, or a class's number. Otherwise it is a name.
    has_integers: bool,
    /// Each class, old or new, by its folded name. Without it, any spelling is a class of its own.
    spellings: Option<HashMap<String, String>>,
}

impl<'a> LabelCells<'a> {
    pub fn new<'b>(
        column: impl Iterator<Item = &'b Value>,
        target: &'a Target<'a>,
        options: &Options,
    ) -> Self {
        let names = target.classes.names();
        let spellings = || names.iter().map(|name| (fold(name), name.clone())).collect();
        let mut items = column.flat_map(|cell| lists::split(&spell(cell), Some("|")));
        let is_settled = target.has_labels || target.is_multi_label || !names.is_empty();
        let has_integers = is_settled || items.all(|item| integer(&item).is_some());
        Self { target, has_integers, spellings: (!options.exact_labels).then(spellings) }
    }

    pub fn read(&mut self, cell: &str) -> Result<Label, String> {
        match self.items(cell)? {
            Some(items) => items
                .iter()
                .map(|item| self.one(item))
                .collect::<Result<_, _>>()
                .map(Label::Several),
            None => self.one(cell),
        }
    }

    fn is_class(&self, name: &str) -> bool {
        self.target.classes.find(&Label::Class(name.into())).is_some()
    }

    /// The cell's labels, if it is a list of them.
    fn items(&self, cell: &str) -> Result<Option<Vec<String>>, String> {
        if self.is_class(cell) || number(cell, false).is_some() {
            return Ok(None);
        }
        if let Some(items) = lists::bracketed(cell) {
            return Ok(Some(items));
        }
        let separator = SEPARATORS.into_iter().find(|separator| cell.contains(separator));
        let items = lists::split(cell, separator.or(Some(" ")));
        let known =
            items.iter().filter(|item| self.is_class(item) || integer(item).is_some()).count();
        let is_list = match (separator, self.target.is_multi_label) {
            (Some("|"), _) | (Some(_), true) => true,
            (None, true) if (1..items.len()).contains(&known) => {
                return Err(format!(
                    "{cell:?} may be one new class or several classes; put | between classes, or write \
                     a list such as [{cell:?}]"
                ));
            }
            (_, true) => items.len() > 1 && known == items.len(),
            // `3,0` is an integer to a spreadsheet with decimal commas.
            (_, false) => items.len() > 1 && known == items.len() && integer(cell).is_none(),
        };
        Ok(is_list.then_some(items))
    }

    fn one(&mut self, item: &str) -> Result<Label, String> {
        if self.is_class(item) {
            return Ok(Label::Class(item.into()));
        }
        if let Some(value) = integer(item).filter(|_| self.has_integers) {
            let classes = self.target.classes;
            // A new class among classes such as `007` keeps its zeros.
            let is_new_name = !classes.names().is_empty()
                && classes.are_numerals()
                && classes.find(&Label::Integer(value)).is_none()
                && item.bytes().all(|byte| byte.is_ascii_digit());
            return Ok(if is_new_name { Label::Class(item.into()) } else { Label::Integer(value) });
        }
        let is_fraction = matches!(number(item, item.contains(',')), Some(Value::Float(_)));
        if is_missing(item) || is_fraction || item.is_empty() || item.starts_with('{') {
            return Err(format!(
                "the label {item:?} is neither a class nor an integer; fix it, or leave the cell empty"
            ));
        }
        let spellings = self.spellings.as_mut();
        match spellings.map(|known| &*known.entry(fold(item)).or_insert_with(|| item.into())) {
            Some(other) if other != item => Err(format!(
                "the label {item:?} is spelled almost as the class {other:?}; spell them alike, or pass \
                 `exact_labels` if they are two classes"
            )),
            _ => Ok(Label::Class(item.into())),
        }
    }
}
