//! A dataset's classes and fields after an edit. Classes keep their numbers, and new ones come last.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use pcr_format::{Field, FieldType, LABELS_FIELD, MAX_FIELDS, Manifest, Value};

use crate::edit::request::Request;
use crate::error::{Error, Result, Verdict};
use crate::sample::classes::Classes;
use crate::sample::item::Label;
use crate::sample::values;
use crate::source::names::some_of;

pub(super) struct Schema {
    pub classes: Classes,
    pub fields: Vec<(String, FieldType)>,
    /// The new number of each old field, unless it is dropped.
    pub field_numbers: Vec<Option<u16>>,
    pub is_multi_label: bool,
    /// Whether some sample has a single label.
    has_labels: bool,
    /// Whether the labels are plain integers.
    has_integers: bool,
    /// The new name of each class that is renamed.
    renamed: HashMap<String, String>,
    new_classes: BTreeSet<String>,
    new_fields: BTreeMap<String, FieldType>,
}

impl Schema {
    /// With the classes renamed and the fields dropped.
    pub fn new(old: &Manifest, request: &Request, has_labels: bool) -> Result<Self> {
        let dropped = request.dropped_fields.iter().map(|name| old.field(name));
        let dropped: Vec<&Field> = dropped.collect::<Result<_, _>>()?;
        let (mut fields, mut field_numbers) = (Vec::new(), Vec::new());
        for field in old.fields() {
            let is_kept = !dropped.contains(&field);
            field_numbers.push(is_kept.then_some(fields.len() as u16));
            fields.extend(is_kept.then(|| (field.name().to_owned(), field.kind())));
        }
        let is_multi_label =
            !has_labels && fields.contains(&(LABELS_FIELD.into(), FieldType::Ints));
        let (classes, renamed) = rename(old.classes(), &request.renamed_classes)?;
        let has_integers = (has_labels || is_multi_label) && old.classes().is_empty();
        let (new_classes, new_fields) = Default::default();
        Ok(Self {
            classes,
            fields,
            field_numbers,
            is_multi_label,
            has_labels,
            has_integers,
            renamed,
            new_classes,
            new_fields,
        })
    }

    /// Takes note of the classes that a label brings.
    pub fn add_label(&mut self, label: &Label) -> Verdict<()> {
        if self.has_labels && label.each().len() > 1 {
            return Err(
                "it has several labels, and the dataset has one for each sample; give one".into()
            );
        }
        if matches!(label, Label::Several(_)) && !self.has_labels && !self.is_multi_label {
            self.is_multi_label = true;
            self.add_value(LABELS_FIELD, &Value::Ints(Vec::new().into()))?;
        }
        for label in label.each() {
            let (names, is_known) = (self.classes.names(), self.classes.find(label).is_some());
            match *label {
                Label::Integer(value) if is_known => match self.classes.find_as_numeral(label) {
                    Some(named) if Some(named) != self.classes.find(label) => {
                        return Err(format!(
                            "the label {value} could be a class's number or the class {:?}; give the name as text",
                            names[named]
                        ));
                    }
                    _ => {}
                },
                _ if is_known => {}
                Label::Integer(_) if names.is_empty() => self.has_integers = true,
                Label::Integer(value) if !self.classes.are_numerals() => {
                    return Err(format!(
                        "the label {value} is none of the {} classes, which count from 0; give a new class by its name",
                        names.len()
                    ));
                }
                _ => self.add_class(label.to_string())?,
            }
            if self.has_integers && !self.new_classes.is_empty() {
                return Err(format!(
                    "the label is {:?}, and a dataset cannot mix class names with integer labels; use its own kind",
                    label.to_string()
                ));
            }
        }
        Ok(())
    }

    fn add_class(&mut self, name: String) -> Verdict<()> {
        if let Some(new) = self.renamed.get(&name) {
            return Err(format!(
                "this edit renames the class {name:?}; give its new name, {new:?}"
            ));
        }
        if name.is_empty() {
            return Err("a class needs a name; give one, or no label".into());
        }
        self.new_classes.insert(name);
        Ok(())
    }

    /// Takes note of the field that a value brings, or of the wider type that a new field needs for it.
    pub fn add_value(&mut self, name: &str, value: &Value) -> Verdict<()> {
        values::fault(name, value).map_or(Ok(()), Err)?;
        if self.field(name).is_some() {
            return Ok(());
        }
        let kind = self.new_fields.entry(name.into()).or_insert(value.kind());
        *kind = values::widen(*kind, value.kind()).ok_or_else(|| {
            format!(
                "its field {name:?} is {}, and earlier samples have {kind}; convert it",
                value.kind()
            )
        })?;
        match self.fields.len() + self.new_fields.len() > MAX_FIELDS {
            true => Err(format!("a dataset has up to {MAX_FIELDS} fields; drop some")),
            false => Ok(()),
        }
    }

    /// Numbers the new classes and fields, in the order of their names, and returns them.
    pub fn settle(&mut self) -> (Vec<String>, Vec<(String, FieldType)>) {
        let classes = Vec::from_iter(std::mem::take(&mut self.new_classes));
        let fields = Vec::from_iter(std::mem::take(&mut self.new_fields));
        classes.iter().for_each(|name| _ = self.classes.add(name));
        self.fields.extend(fields.iter().cloned());
        (classes, fields)
    }

    /// The number and type of the field of this name, or else of the first that differs only in letter case.
    pub fn field(&self, name: &str) -> Option<(u16, FieldType)> {
        let position = |is_like: &dyn Fn(&str) -> bool| {
            self.fields.iter().position(|(other, _)| is_like(other))
        };
        let at = position(&|other| other == name)
            .or_else(|| position(&|other| other.to_lowercase() == name.to_lowercase()))?;
        Some((at as u16, self.fields[at].1))
    }

    /// The piece that stores `value` in a field.
    pub fn piece(&self, field: u16, value: Value) -> Verdict<Vec<u8>> {
        let ((name, kind), given) = (&self.fields[usize::from(field)], value.kind());
        let value = values::coerce(without_fractions(value, *kind), *kind).ok_or_else(|| {
            format!(
                "the field {name:?} is of type {kind}, and this value is {given}; convert it, or pass \
                 `drop_field` as well to replace the whole field"
            )
        })?;
        let classes = self.classes.names().len() as i64;
        if let Value::Ints(numbers) = &value
            && self.is_multi_label
            && name == LABELS_FIELD
            && classes > 0
            && let Some(number) =
                numbers.values().iter().find(|number| !(0..classes).contains(number))
        {
            return Err(format!(
                "the label {number} is none of the {classes} classes; give a new class by its name"
            ));
        }
        values::fault(name, &value).map_or_else(|| Ok(value.to_piece()), Err)
    }
}

/// pandas writes the integers of a column that has gaps as `3.0`.
fn without_fractions(value: Value, kind: FieldType) -> Value {
    let is_whole =
        |float: &f64| float.fract() == 0.0 && float.abs() <= (1u64 << f64::MANTISSA_DIGITS) as f64;
    match (value, kind) {
        (Value::Float(float), FieldType::Int | FieldType::Ints) if is_whole(&float) => {
            Value::Int(float as i64)
        }
        (Value::Floats(list), FieldType::Ints) if list.values().iter().all(is_whole) => {
            Value::Ints(list.map(|float| float as i64))
        }
        (value, _) => value,
    }
}

/// All are renamed at once, so two classes can trade names.
fn rename(
    old: &[String],
    pairs: &[(String, String)],
) -> Result<(Classes, HashMap<String, String>)> {
    let (mut renamed, known) = (HashMap::new(), Classes::new(old)?);
    for (from, to) in pairs {
        let cause = if known.find(&Label::Class(from.clone())).is_none() {
            let has = if old.is_empty() { "none".into() } else { some_of(old) };
            format!("there is no class {from:?} to rename; the dataset has {has}")
        } else if to.is_empty()
            || renamed.insert(from.clone(), to.clone()).is_some_and(|other| other != *to)
        {
            format!("the class {from:?} needs one new name; give just one")
        } else {
            continue;
        };
        return Err(Error::Misuse(cause));
    }
    let mut classes = Classes::default();
    match old.iter().map(|name| renamed.get(name).unwrap_or(name)).find(|name| !classes.add(name)) {
        Some(name) => Err(Error::Misuse(format!(
            "two classes would be called {name:?}; to join them, give the samples of one the other's label"
        ))),
        None => Ok((classes, renamed)),
    }
}
