//! One of the datasets in a merge, and how its records must change to fit the whole.

use pcr_format::{
    BOX_LABELS_FIELD, Field, FieldType, LABELS_FIELD, Record, RecordEditor, Section, Value,
};
use pcr_jpeg::Ladder;
use pcr_store::Cancel;

use crate::error::{Error, Result};
use crate::merge::inputs::Input;
use crate::merge::relevel::relevel;
use crate::merge::union::{Contents, Union};
use crate::output::transaction::read_unchecked_record;
use crate::pack::config::ladder_of;
use crate::sample::categories::MASK_FIELD;
use crate::sample::item::Label;
use crate::sample::values;

pub(super) struct Member<'a> {
    pub input: &'a Input,
    prefix: &'a str,
    /// The new number of each class. It is empty if they all stay.
    classes: Vec<i64>,
    has_labels: bool,
    /// The new number of each field.
    numbers: Vec<Option<u16>>,
    /// The fields whose values change.
    conversions: Vec<Conversion<'a>>,
    /// The ladder to transcode to, if the dataset has another.
    ladder: Option<Ladder>,
    levels: u8,
}

struct Conversion<'a> {
    field: &'a Field,
    kind: FieldType,
    has_classes: bool,
}

impl<'a> Member<'a> {
    pub fn new(
        input: &'a Input,
        contents: Contents,
        prefix: &'a str,
        union: &Union,
    ) -> Result<Self> {
        let manifest = input.manifest();
        let number = |name: &String| union.classes.stored(&Label::Class(name.clone()));
        let mut classes: Vec<_> = manifest.classes().iter().filter_map(number).collect();
        if classes.iter().copied().eq(0..classes.len() as i64) {
            classes.clear();
        }
        let (mut numbers, mut conversions) = (Vec::new(), Vec::new());
        for field in manifest.fields() {
            let at = union.fields.iter().position(|(name, _)| name == field.name());
            numbers.push(at.map(|at| at as u16));
            // Beside single labels, fields of these names are the user's own.
            let may_have_classes = !classes.is_empty() && !contents.has_labels;
            let has_classes = may_have_classes
                && field.kind() == FieldType::Ints
                && [LABELS_FIELD, BOX_LABELS_FIELD].contains(&field.name());
            if may_have_classes && field.name() == MASK_FIELD {
                let cause = "its masks hold class numbers, and the datasets before it number the classes \
                             otherwise; give it first, or pack them all with the same `classes_from`";
                return Err(Error::in_source(input.shown(), cause));
            }
            if !classes.is_empty() && contents.has_labels && field.name() == BOX_LABELS_FIELD {
                let cause = "it has both labels and box labels, and the datasets before it number the classes \
                             otherwise; give it first, or pack them all with the same `classes_from`";
                return Err(Error::in_source(input.shown(), cause));
            }
            let kind = at.map_or(field.kind(), |at| union.fields[at].1);
            if has_classes || kind != field.kind() {
                conversions.push(Conversion { field, kind, has_classes });
            }
        }
        let levels = |p: &pcr_format::Packing| {
            (p.ladder.clone(), p.script.clone(), p.levels, p.standard_level, p.train_size)
        };
        let differs = levels(manifest.packing()) != levels(&union.packing);
        if differs {
            let shown = input.shown().display();
            log::warn!(
                "{shown} has another ladder or train size, and is transcoded to the first dataset's, which loses nothing"
            );
        }
        let ladder = differs.then(|| ladder_of(&union.packing)).transpose()?;
        let (has_labels, levels) = (contents.has_labels, manifest.levels());
        Ok(Self { input, prefix, classes, has_labels, numbers, conversions, ladder, levels })
    }

    /// The record that takes the place of the one at `position`, with its file, unless that fits as it is.
    pub fn rewrite(&self, position: usize, cancel: &Cancel) -> Result<Option<(Record, Vec<u8>)>> {
        let store = &*self.input.store;
        let record = &store.manifest().records()[position];
        if !self.changes(record) {
            return Ok(None);
        }
        let file = read_unchecked_record(store, position, cancel)?;
        self.rewrite_file(record, &file).map_err(|error| match error {
            Error::Format(error) => error.within(store.location()).into(),
            error => error,
        })
    }

    fn changes(&self, record: &Record) -> bool {
        let has = |section| !record.section_range(section).is_empty();
        let mut moved = (0..).zip(&self.numbers).filter(|&(old, new)| *new != Some(old));
        !self.prefix.is_empty()
            || self.ladder.is_some()
            || (self.has_labels && !self.classes.is_empty())
            || moved.any(|(old, _)| has(Section::Field(old)))
            || self.conversions.iter().any(|conversion| has(conversion.field.section()))
    }

    fn rewrite_file(&self, record: &Record, file: &[u8]) -> Result<Option<(Record, Vec<u8>)>> {
        let mut editor = RecordEditor::new(record, file)?;
        for slot in 0..record.samples() {
            let entry = record.entry(slot, file, 0)?;
            let key = entry.key(file, 0)?;
            let refuse =
                |cause| Error::in_source(self.input.shown(), format!("sample {key:?}: {cause}"));
            editor.set_piece(slot, Section::Key, [self.prefix, key].concat().into());
            editor.set_label(
                slot,
                entry.label().map(|label| self.class(label)).transpose().map_err(refuse)?,
            );
            for conversion in &self.conversions {
                if let Some(value) = entry.field(conversion.field, file, 0)? {
                    let value = self.convert(value, conversion).map_err(refuse)?;
                    editor.set_piece(slot, conversion.field.section(), value.to_piece());
                }
            }
        }
        editor.renumber_fields(&self.numbers);
        let Some(ladder) = &self.ladder else { return Ok(editor.finish()?) };
        relevel(&mut editor, record, file, self.levels, ladder)?;
        let is_fitted = ladder.is_fitted();
        Ok(editor.finish()?.map(|(new, file)| (new.with_fitted_for_midpoint(is_fitted), file)))
    }

    fn class(&self, old: i64) -> Result<i64, String> {
        if self.classes.is_empty() {
            return Ok(old);
        }
        let new = usize::try_from(old).ok().and_then(|old| self.classes.get(old).copied());
        new.ok_or_else(|| {
            format!("its label {old} is none of the dataset's classes; edit it first")
        })
    }

    fn convert(&self, value: Value, conversion: &Conversion<'_>) -> Result<Value, String> {
        let Conversion { field, kind, has_classes } = *conversion;
        let value = match value {
            Value::Ints(list) if has_classes => {
                list.values().iter().try_for_each(|&old| self.class(old).map(drop))?;
                let list = list.map(|old| self.classes[old as usize]);
                let mut sorted = list.values().to_vec();
                sorted.sort_unstable();
                // Beside boxes, the list may give each box its class, and so keeps its order.
                let has_boxes = self.input.manifest().field("boxes").is_ok();
                let is_set = field.name() == LABELS_FIELD && list.width().is_none() && !has_boxes;
                Value::Ints(if is_set { sorted.into() } else { list })
            }
            value => value,
        };
        let name = field.name();
        let value =
            values::coerce(value, kind).filter(|value| values::fault(name, value).is_none());
        value.ok_or_else(|| {
            format!("its field {name:?} would change as {kind}, which another dataset has; give both one type first")
        })
    }
}
