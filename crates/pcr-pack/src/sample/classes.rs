//! Class names and their numbers.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use pcr_format::{Dataset, LABELS_FIELD, Value};

use crate::error::{Context, Error, Result};
use crate::sample::item::{Input, Label};
use crate::sample::stamp::Stamp;
use crate::storage::{self, Kind};

const MAX_LIST_BYTES: u64 = 256 << 20;

/// The classes of the dataset at `path`, or else the lines of the text file there, for
/// [`Packer::classes`](crate::Packer::classes).
pub fn read_classes(path: impl AsRef<Path>) -> Result<Vec<String>> {
    let path = path.as_ref();
    let names: Vec<String> = if storage::kind(path).cannot("open", path)? == Kind::Folder {
        Dataset::open(path)?.manifest().classes().into()
    } else if Stamp::of(path)?.len > MAX_LIST_BYTES {
        Vec::new()
    } else {
        let bytes = storage::read(path).cannot("read", path)?;
        let (text, _, is_garbled) = encoding_rs::UTF_8.decode(&bytes);
        if is_garbled {
            return Err(Error::in_source(path, "it is not UTF-8 or UTF-16 text; save it as UTF-8"));
        }
        text.trim_end().lines().map(|line| line.trim().into()).collect()
    };
    if names.is_empty() || names.iter().any(String::is_empty) {
        let cause = "give a dataset that has classes, or a list with one name on every line";
        return Err(Error::in_source(path, cause));
    }
    Ok(names)
}

/// Distinct names, numbered from 0.
#[derive(Clone, Debug, Default)]
pub(crate) struct Classes {
    names: Vec<String>,
    numbers: HashMap<String, usize>,
    /// The classes whose names are integers, by that value.
    numerals: HashMap<i64, usize>,
}

impl Classes {
    pub fn new(names: &[String]) -> Result<Self> {
        let mut classes = Self::default();
        match names.iter().find(|name| !classes.add(name)) {
            Some(name) => Err(Error::Misuse(format!("class {name:?} is listed twice; rename one"))),
            None => Ok(classes),
        }
    }

    /// Returns whether the name is new.
    pub fn add(&mut self, name: &str) -> bool {
        if self.numbers.contains_key(name) {
            return false;
        }
        self.numerals.extend(name.parse().ok().map(|value| (value, self.names.len())));
        self.numbers.insert(name.into(), self.names.len());
        self.names.push(name.into());
        true
    }

    /// The name's number, which is the next one if the name is new.
    pub fn number(&mut self, name: &str) -> usize {
        self.add(name);
        self.numbers[name]
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// A label's class. An integer is a class's number, unless every class is named by an integer:
    /// then the label 10 means the folder `10`, wherever sorting put it.
    pub fn find(&self, label: &Label) -> Option<usize> {
        match *label {
            Label::None | Label::Several(_) => None,
            Label::Class(ref name) => self.numbers.get(name).copied(),
            Label::Integer(value) if self.are_numerals() => self.numerals.get(&value).copied(),
            Label::Integer(value) => usize::try_from(value).ok().filter(|&n| n < self.names.len()),
        }
    }

    /// Whether every class is named by an integer.
    pub fn are_numerals(&self) -> bool {
        self.numerals.len() == self.names.len()
    }

    /// What an integer label meant before any class with a word for a name was added. A dataset does
    /// not record whether its classes were ever all integers, but then its first must be one.
    pub fn find_as_numeral(&self, label: &Label) -> Option<usize> {
        let Label::Integer(value) = label else { return None };
        self.names.first()?.parse::<i64>().ok().and(self.numerals.get(value).copied())
    }

    /// Whether packing `label` could have stored `stored`.
    pub fn agree(&self, label: &Label, stored: Option<i64>) -> bool {
        let is_numeral = self.find_as_numeral(label).is_some_and(|n| stored == Some(n as i64));
        is_numeral || (self.stored(label) == stored && stored.is_none() == (*label == Label::None))
    }

    /// Turns several labels into the field that holds their numbers.
    pub fn number_several(&self, input: &mut Input) {
        if let Label::Several(_) = input.label {
            let numbers: BTreeSet<_> =
                input.label.each().into_iter().filter_map(|label| self.stored(label)).collect();
            input.fields.push((LABELS_FIELD.into(), Value::Ints(Vec::from_iter(numbers).into())));
            input.label = Label::None;
        }
    }

    /// What a record stores for the label.
    pub fn stored(&self, label: &Label) -> Option<i64> {
        match *label {
            Label::Integer(value) if self.names.is_empty() => Some(value),
            _ => self.find(label).map(|number| number as i64),
        }
    }
}
