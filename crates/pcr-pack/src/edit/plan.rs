//! Works out all that an edit will change. It reads only heads and fields, and writes nothing.

use std::collections::{BTreeMap, BTreeSet};

use pcr_format::{FieldType, LABELS_FIELD, Section, Value};
use pcr_store::{Cancel, Store};

use crate::edit::keys::Keys;
use crate::edit::record::{Change, RecordChanges, Target};
use crate::edit::request::{Action, Request};
use crate::edit::schema::Schema;
use crate::edit::statements::{Origin, Statement, gather};
use crate::edit::summary::EditSummary;
use crate::error::{Error, Result, Verdict};
use crate::progress::Watcher;
use crate::sample::classes::Classes;
use crate::sample::item::Label;

pub(super) struct Plan {
    pub classes: Vec<String>,
    pub fields: Vec<(String, FieldType)>,
    /// The new number of each old field, unless it is dropped.
    pub field_numbers: Vec<Option<u16>>,
    /// The records to rewrite, by position. Some may only have fields to renumber.
    pub records: BTreeMap<usize, RecordChanges>,
    pub summary: EditSummary,
}

impl Plan {
    pub fn new(
        store: &dyn Store,
        request: &Request,
        cancel: &Cancel,
        watcher: &mut dyn Watcher,
    ) -> Result<Self> {
        let old = store.manifest();
        if old.part().is_some() {
            return Err(Error::Misuse("a part cannot be edited; merge it first".into()));
        }
        let keys = Keys::read(store, cancel, watcher)?;
        let mut schema = Schema::new(old, request, keys.has_labels)?;
        let mut summary = EditSummary::unchanged(old);
        let statements;
        (statements, summary.warnings) = gather(request, &keys, &schema)?;
        drop(keys);
        for Statement { origin, action, .. } in &statements {
            match action {
                Action::Label(label) => schema.add_label(label),
                Action::Field(name, Some(value)) => schema.add_value(name, value),
                _ => Ok(()),
            }
            .map_err(|cause| origin.refuse(cause))?;
        }
        // An integer means what it meant before this edit added any class.
        let old_classes = schema.classes.clone();
        (summary.new_classes, summary.new_fields) = schema.settle();

        let mut records = BTreeMap::<usize, RecordChanges>::new();
        for ((id, target), (change, _)) in changes(statements, &schema, &old_classes)? {
            let (position, slot) = old.locate(id)?;
            records.entry(position).or_default().0.push((slot, target, change));
        }
        let Schema { classes, fields, field_numbers, is_multi_label, .. } = schema;
        for (&position, changes) in &mut records {
            changes.keep_real(store, position, &field_numbers, cancel)?;
        }
        records.retain(|_, changes| !changes.0.is_empty());
        let moved =
            Vec::from_iter((0..).zip(&field_numbers).filter(|&(old, new)| *new != Some(old)));
        for (position, record) in old.records().iter().enumerate() {
            if moved
                .iter()
                .any(|&(field, _)| !record.section_range(Section::Field(field)).is_empty())
            {
                records.entry(position).or_default();
            }
        }

        let labels = fields.iter().position(|(name, _)| is_multi_label && name == LABELS_FIELD);
        for (_, target, _) in records.values().flat_map(|changes| &changes.0) {
            *match *target {
                Target::Sample => &mut summary.removed,
                Target::Field(number) if labels != Some(number.into()) => {
                    &mut summary.changed_values
                }
                _ => &mut summary.relabelled,
            } += 1;
        }
        summary.samples -= summary.removed;
        if summary.samples == 0 && summary.removed > 0 {
            return Err(Error::Misuse(
                "this would remove every sample; delete the dataset instead".into(),
            ));
        }
        let names = old.classes().iter().cloned().zip(classes.names().iter().cloned());
        summary.renamed_classes = names.filter(|(old, new)| old != new).collect();
        let dropped = old.fields().iter().zip(&field_numbers).filter(|(_, new)| new.is_none());
        summary.dropped_fields = dropped.map(|(field, _)| field.name().into()).collect();
        summary.rewritten_records = records.len() as u64;
        summary.rewritten_bytes = records.keys().map(|&at| old.records()[at].file_len()).sum();
        Ok(Self { classes: classes.names().into(), fields, field_numbers, records, summary })
    }
}

/// What is to be stored, by id. Two statements about one thing must agree.
fn changes<'a>(
    statements: Vec<Statement<'a>>,
    schema: &Schema,
    old_classes: &Classes,
) -> Result<BTreeMap<(u64, Target), (Change, Origin<'a>)>> {
    let mut changes = BTreeMap::<_, (Change, Origin<'_>)>::new();
    for Statement { id, origin, action } in statements {
        let Some((target, change)) =
            stored(action, schema, old_classes).map_err(|cause| origin.refuse(cause))?
        else {
            continue;
        };
        let mut of_sample = changes.range((id, Target::Sample)..(id + 1, Target::Sample));
        let conflicts =
            |((_, other), (earlier, _)): &(&(u64, Target), &(Change, Origin<'_>))| match *other
                == target
            {
                true => *earlier != change,
                false => [*other, target].contains(&Target::Sample),
            };
        if let Some((&(_, other), (_, earlier))) = of_sample.find(conflicts) {
            let how = match target {
                _ if other != target => "and a sample cannot be both changed and removed".into(),
                Target::Field(number) => {
                    format!("with another {:?}", schema.fields[usize::from(number)].0)
                }
                _ => "with another label".into(),
            };
            return Err(origin
                .refuse(format!("it is also {}, {how}; keep one of the two", earlier.place())));
        }
        changes.insert((id, target), (change, origin));
    }
    Ok(changes)
}

fn stored(
    action: Action,
    schema: &Schema,
    old_classes: &Classes,
) -> Verdict<Option<(Target, Change)>> {
    let number = |label: &Label| match label {
        Label::Integer(_) if schema.classes.names().is_empty() => old_classes.stored(label),
        _ => (old_classes.find(label))
            .or_else(|| schema.classes.find(&Label::Class(label.to_string())))
            .map(|number| number as i64),
    };
    let (name, value) = match action {
        Action::Remove => return Ok(Some((Target::Sample, Change::Remove))),
        Action::Label(label) if !schema.is_multi_label => {
            let label = label.each().first().copied().and_then(number);
            return Ok(Some((Target::Label, Change::Label(label))));
        }
        Action::Label(Label::None) => (LABELS_FIELD.into(), None),
        Action::Label(label) => {
            let numbers: BTreeSet<_> = label.each().into_iter().filter_map(number).collect();
            (LABELS_FIELD.into(), Some(Value::Ints(Vec::from_iter(numbers).into())))
        }
        Action::Field(name, value) => (name, value),
    };
    // A field that no sample gives a value is not made.
    let Some((field, _)) = schema.field(&name) else { return Ok(None) };
    let piece = value.map(|value| schema.piece(field, value)).transpose()?;
    Ok(Some((Target::Field(field), Change::Piece(piece.unwrap_or_default()))))
}
