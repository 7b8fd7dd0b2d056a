//! A packed dataset as a source. It is read record by record, and each sample keeps its place in
//! source order.

use std::sync::{Arc, OnceLock};

use pcr_format::{BOX_LABELS_FIELD, LABELS_FIELD, Manifest, Value};
use pcr_store::{Cancel, Store};

use crate::check::heads::for_each_head_entry;
use crate::check::reader::{SampleReader, StoredSample};
use crate::error::{Error, Result};
use crate::sample::categories::MASK_FIELD;
use crate::sample::item::{Data, Input, Item, Label};
use crate::source::sink::Sink;

pub(super) struct Packed {
    store: Arc<dyn Store>,
    cancel: Arc<Cancel>,
    /// It is read once, though the source may be read many times.
    index: OnceLock<Index>,
}

struct Index {
    /// Each sample's place in source order, by id.
    ranks: Vec<u64>,
    /// Whether some sample has a single label.
    has_labels: bool,
}

impl Packed {
    pub fn new(store: Arc<dyn Store>, cancel: Arc<Cancel>) -> Self {
        Self { store, cancel, index: OnceLock::new() }
    }

    pub fn evidence(&self) -> String {
        format!(
            "{} is a packed dataset of {} samples",
            self.store.location(),
            self.store.manifest().samples()
        )
    }

    pub fn read(&self, sink: &mut Sink) -> Result<()> {
        let (manifest, index) = (self.store.manifest(), self.index()?);
        self.announce(index, sink)?;
        if !sink.is_wanted() {
            return Ok(());
        }
        for sample in SampleReader::new(&*self.store).with_originals().samples(manifest.levels()) {
            let (id, StoredSample { key, label, mut image, fields }) = sample?;
            image.order_offset = index.ranks[id as usize] as i64 - id as i64;
            let mut fields: Vec<(String, Value)> = Vec::from_iter(
                fields.into_iter().map(|(field, value)| (field.name().into(), value)),
            );
            let label = match label {
                Some(number) if manifest.classes().is_empty() => Label::Integer(number),
                Some(number) => class(manifest, number).ok_or_else(|| {
                    let cause = format!(
                        "the label of {key:?} is {number}, which is no class; edit it first"
                    );
                    Error::in_source(self.store.location().as_ref(), cause)
                })?,
                None if index.has_labels => Label::None,
                None => take_several(manifest, &mut fields).unwrap_or(Label::None),
            };
            sink.put(Input { key, label, data: Data::Stored(image.into()), fields })?;
        }
        Ok(())
    }

    /// Puts what the manifest says, so that even classes and fields that no sample has are kept.
    fn announce(&self, index: &Index, sink: &mut Sink) -> Result<()> {
        let manifest = self.store.manifest();
        if sink.is_wanted() {
            sink.put(Item::Dataset(self.store.location().into(), manifest.clone().into()))?;
        }
        let classes = manifest.classes();
        if !classes.is_empty() {
            let is_annotation = |name: &str| [BOX_LABELS_FIELD, MASK_FIELD].contains(&name);
            let has_categories =
                !index.has_labels && manifest.fields().iter().any(|f| is_annotation(f.name()));
            // An empty list ends the categories of the source before this one.
            sink.put(Item::Categories(
                classes.iter().filter(|_| has_categories).cloned().map(Some).collect(),
            ))?;
            sink.put(Item::Classes(classes.into()))?;
            // Nothing tells whether these fields give each box one of the dataset's classes.
            let has = |name| manifest.field(name).is_ok();
            if (has(LABELS_FIELD) && has("boxes")) || (has(BOX_LABELS_FIELD) && index.has_labels) {
                sink.put(Item::FixedClasses(self.store.location().into(), classes.into()))?;
            }
        }
        for field in manifest.fields() {
            sink.put(Item::Field(field.name().into(), field.kind()))?;
        }
        if manifest.has_unknown_sections() {
            sink.put(Item::Warning(format!(
                "{} has data from a later version of PCR, which is left out; upgrade to keep it",
                self.store.location()
            )))?;
        }
        Ok(())
    }

    fn index(&self) -> Result<&Index> {
        if let Some(index) = self.index.get() {
            return Ok(index);
        }
        let (manifest, mut places, mut has_labels) = (self.store.manifest(), Vec::new(), false);
        let mut runs = manifest
            .records()
            .iter()
            .flat_map(|record| (0..record.samples()).map(|_| record.run()));
        for_each_head_entry(&*self.store, &self.cancel, &mut (), |id, _, entry| {
            places.push((runs.next(), entry.source_position(), id));
            has_labels |= entry.label().is_some();
        })?;
        places.sort_unstable();
        let mut ranks = vec![0; places.len()];
        places.into_iter().zip(0..).for_each(|((.., id), rank)| ranks[id as usize] = rank);
        Ok(self.index.get_or_init(|| Index { ranks, has_labels }))
    }
}

fn class(manifest: &Manifest, number: i64) -> Option<Label> {
    manifest.classes().get(usize::try_from(number).ok()?).cloned().map(Label::Class)
}

/// Turns the field of class numbers back into labels, so that they follow their classes to new numbers.
/// A list that the packer would not have written stays a field.
fn take_several(manifest: &Manifest, fields: &mut Vec<(String, Value)>) -> Option<Label> {
    let at = fields.iter().position(|(name, _)| name == LABELS_FIELD)?;
    let Value::Ints(list) = &fields[at].1 else { return None };
    let is_set = list.width().is_none() && list.values().is_sorted_by(|a, b| a < b);
    let labels =
        list.values().iter().map(|&number| class(manifest, number)).collect::<Option<Vec<_>>>();
    let labels = labels.filter(|_| is_set)?;
    fields.remove(at);
    Some(Label::Several(labels))
}
