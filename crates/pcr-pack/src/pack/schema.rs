//! Settles a dataset's classes and fields from everything that its source lists.

use std::collections::{BTreeMap, HashSet};

use pcr_format::{BOX_LABELS_FIELD, FieldType, LABELS_FIELD, MAX_FIELDS, Manifest, Value};

use crate::error::{Error, Result};
use crate::sample::categories::{MASK_FIELD, Renumbering};
use crate::sample::classes::Classes;
use crate::sample::item::{Input, Label};
use crate::sample::values;
use crate::source::names::some_of;

#[derive(Default)]
pub(crate) struct Survey {
    /// The classes whose numbers were fixed before the source was read.
    given: Classes,
    /// Whether the caller listed them. Otherwise they are those of the dataset being appended to.
    is_stated: bool,
    /// The order that the source asks for.
    declared: Vec<String>,
    /// How many samples each class has, in all parts together.
    counts: BTreeMap<String, u64>,
    has_integers: bool,
    renumbering: Renumbering,
    /// The fields of the dataset that is being appended to.
    old_fields: Vec<(String, FieldType)>,
    /// The order that the source asks for.
    declared_fields: Vec<String>,
    fields: BTreeMap<String, Seen>,
}

#[derive(Clone, Copy)]
struct Seen {
    kind: FieldType,
    fits_floats: bool,
    is_old: bool,
}

pub(crate) struct Schema {
    pub classes: Classes,
    /// How many of the classes were given. The source brought the rest.
    pub given: usize,
    /// The samples that the source lists for each class.
    pub counts: Vec<u64>,
    pub fields: Vec<(String, FieldType)>,
}

impl Survey {
    /// `old` is the dataset to append to, and `has_integers` tells whether its labels are plain integers.
    pub fn new(classes: &[String], old: Option<&Manifest>, has_integers: bool) -> Result<Self> {
        let old_classes = old.map_or(&[][..], Manifest::classes);
        if old_classes.iter().zip(classes).any(|(old, new)| old != new) {
            let cause =
                "appending keeps the dataset's class numbers; give no other list of classes";
            return Err(Error::Misuse(cause.into()));
        }
        let given = if classes.len() > old_classes.len() { classes } else { old_classes };
        let old_fields = old.map_or(&[][..], Manifest::fields).iter();
        let old_fields: Vec<_> = old_fields.map(|f| (f.name().to_owned(), f.kind())).collect();
        let seen = |kind| Seen { kind, fits_floats: true, is_old: true };
        let fields = old_fields.iter().map(|(name, kind)| (name.clone(), seen(*kind))).collect();
        let survey = Self {
            given: Classes::new(given)?,
            is_stated: !classes.is_empty(),
            has_integers,
            old_fields,
            fields,
            ..Self::default()
        };
        if !given.is_empty() {
            survey.allow_names()?;
        }
        Ok(survey)
    }

    pub fn add_class(&mut self, name: &str, samples: u64) -> Result<()> {
        self.allow_names()?;
        match self.counts.get_mut(name) {
            Some(count) => *count += samples,
            None => self.counts.extend([(name.into(), samples)]),
        }
        Ok(())
    }

    pub fn declare(&mut self, names: Vec<String>) -> Result<()> {
        self.allow_names()?;
        if self.declared != names {
            self.declared.extend(names);
        }
        Ok(())
    }

    /// Takes the classes of the next samples' boxes and masks.
    pub fn declare_categories(&mut self, names: &[Option<String>]) -> Result<()> {
        self.allow_names()?;
        let mut classes = self.given.clone();
        self.declared.iter().for_each(|name| _ = classes.add(name));
        let is_first = classes.names().is_empty();
        self.renumbering = Renumbering::new(names, &mut classes);
        match is_first {
            true => self.declared = classes.names().into(),
            false => self.declared.extend(names.iter().flatten().cloned()),
        }
        Ok(())
    }

    pub fn declare_field(&mut self, name: String, kind: FieldType) -> Result<()> {
        let seen = self.fields.entry(name.clone()).or_insert(Seen {
            kind,
            fits_floats: true,
            is_old: false,
        });
        // A type that does not fit is refused with the first sample that has a value of it.
        if let Some(wide) = values::widen(seen.kind, kind).filter(|_| !seen.is_old) {
            seen.kind = wide;
        }
        if !self.declared_fields.contains(&name) {
            self.declared_fields.push(name);
        }
        match self.fields.len() > MAX_FIELDS {
            true => {
                Err(Error::Misuse(format!("a dataset has up to {MAX_FIELDS} fields; drop some")))
            }
            false => Ok(()),
        }
    }

    /// Takes note of a sample's label and fields. After an error the survey is as it was.
    pub fn add_sample(&mut self, input: &mut Input, is_packed: bool) -> Result<()> {
        let renumbered = self.renumbering.apply(input);
        let refuse = |cause| Error::Misuse(format!("sample {:?}: {cause}", input.key));
        renumbered.map_err(refuse)?;
        let numbers = (LABELS_FIELD.into(), Value::Ints(Vec::new().into()));
        let numbers = matches!(input.label, Label::Several(_)).then_some(numbers);
        let fields = || input.fields.iter().chain(&numbers);
        let widened = self.widen(fields()).map_err(refuse)?;
        let mut labels = Vec::new();
        for label in input.label.each() {
            labels.push(match *label {
                Label::Integer(value) if !self.given.names().is_empty() => {
                    Label::Class(self.given_class(value).map_err(refuse)?.into())
                }
                _ => label.clone(),
            });
        }
        let integers = labels.iter().filter(|label| matches!(label, Label::Integer(_))).count();
        let has_names =
            integers < labels.len() || !self.counts.is_empty() || !self.declared.is_empty();
        if has_names && (integers > 0 || self.has_integers) {
            return Err(mixed_labels());
        }
        self.has_integers |= integers > 0;
        for label in &labels {
            if let Label::Class(name) = label {
                self.add_class(name, is_packed.into())?;
            }
        }
        for ((name, _), seen) in fields().zip(widened) {
            match self.fields.get_mut(name) {
                Some(known) => *known = seen,
                None => self.fields.extend([(name.clone(), seen)]),
            }
        }
        if self.given.are_numerals() {
            // Otherwise a later class with a word for a name would change an integer's meaning.
            input.label = if numbers.is_some() {
                Label::Several(labels)
            } else {
                labels.pop().unwrap_or(Label::None)
            };
        }
        Ok(())
    }

    /// Fails if the caller listed classes, and the source has only others.
    pub fn check_class_list(&self) -> Result<()> {
        let found = || self.declared.iter().chain(self.counts.keys());
        let is_listed = |name: &String| self.given.find(&Label::Class(name.clone())).is_some();
        if !self.is_stated || found().next().is_none() || found().any(is_listed) {
            return Ok(());
        }
        Err(Error::Misuse(format!(
            "the list of classes matches nothing in the source: it has {}, and the source has {}; give \
             a list with exactly one of the source's names on each line, or leave out `classes_from`",
            some_of(self.given.names().iter().take(3)),
            some_of(found().take(3)),
        )))
    }

    /// The given class that an integer label means.
    fn given_class(&self, value: i64) -> Result<&str, String> {
        let (names, label) = (self.given.names(), Label::Integer(value));
        let number = self.given.find(&label);
        match self.given.find_as_numeral(&label) {
            Some(named) if !self.is_stated && number != Some(named) => Err(format!(
                "its label {value} could be a class's number or the class {:?}, since only some \
                 classes are named by integers; give the name as text, or list the classes to mean \
                 their numbers",
                names[named]
            )),
            _ => number.map(|number| &names[number][..]).ok_or_else(|| {
                let remedy = match value == names.len() as i64 {
                    true => "if the source counts its labels from 1, pass `one_based`",
                    false => "an integer label is a class's place in the list, counted from 0",
                };
                format!("its label {value} is none of the {} classes; {remedy}", names.len())
            }),
        }
    }

    /// What each of the sample's fields must become to hold its value.
    fn widen<'a>(
        &self,
        fields: impl Iterator<Item = &'a (String, Value)>,
    ) -> Result<Vec<Seen>, String> {
        let (mut names, mut widened, mut count) = (HashSet::new(), Vec::new(), self.fields.len());
        for (name, value) in fields {
            let (kind, fits_floats) = (value.kind(), values::fits_floats(value));
            let known = self.fields.get(name).copied();
            count += usize::from(known.is_none());
            if !names.insert(name) || count > MAX_FIELDS {
                return Err(format!(
                    "a dataset has up to {MAX_FIELDS} fields, with distinct names"
                ));
            }
            let seen = known.unwrap_or(Seen { kind, fits_floats, is_old: false });
            let wide = values::widen(seen.kind, kind).filter(|&k| !seen.is_old || k == seen.kind);
            let kind = wide.ok_or_else(|| {
                let earlier = seen.kind;
                format!(
                    "its field {name:?} is {kind}, and earlier samples have {earlier}; convert it"
                )
            })?;
            widened.push(Seen { kind, fits_floats: seen.fits_floats && fits_floats, ..seen });
        }
        Ok(widened)
    }

    fn allow_names(&self) -> Result<()> {
        if self.has_integers { Err(mixed_labels()) } else { Ok(()) }
    }

    /// New classes and fields come after the old: first as the source declared them, and then by name.
    pub fn finish(self) -> Schema {
        let (given, mut classes) = (self.given.names().len(), self.given);
        for name in self.declared.iter().chain(self.counts.keys()) {
            classes.add(name);
        }
        let count = |name| self.counts.get(name).copied().unwrap_or(0);
        let mut new_fields =
            Vec::from_iter(self.fields.into_iter().filter(|(_, seen)| !seen.is_old));
        let place = |name: &String| self.declared_fields.iter().position(|other| other == name);
        new_fields.sort_by_cached_key(|(name, _)| place(name).unwrap_or(usize::MAX));
        let new_fields = new_fields.into_iter().map(|(name, seen)| match seen.kind {
            FieldType::Float | FieldType::Floats if !seen.fits_floats => (name, FieldType::Json),
            kind => (name, kind),
        });
        let fields = self.old_fields.into_iter().chain(new_fields).collect();
        Schema { counts: classes.names().iter().map(count).collect(), classes, given, fields }
    }
}

impl Schema {
    /// Whether the classes are those of boxes and masks, and no sample's label.
    pub fn has_only_categories(&self) -> bool {
        let is_annotation = |name: &str| [BOX_LABELS_FIELD, MASK_FIELD].contains(&name);
        self.fields.iter().any(|(name, _)| is_annotation(name))
            && self.counts.iter().all(|&count| count == 0)
    }
}

fn mixed_labels() -> Error {
    Error::Misuse("a dataset cannot mix class names with integer labels; use one kind".into())
}
