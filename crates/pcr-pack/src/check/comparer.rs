//! Compares one sample of a dataset with its source.

use std::collections::BTreeMap;

use pcr_format::Value;
use pcr_jpeg::Transcoder;
use pcr_store::Store;

use crate::check::reader::{SampleReader, StoredSample};
use crate::error::Result;
use crate::image::convert::Converter;
use crate::image::load::load;
use crate::sample::classes::Classes;
use crate::sample::item::Input;
use crate::sample::key::key_hash;
use crate::sample::values;

/// Finds a dataset's samples by key, and compares them with their sources.
pub(crate) struct Comparer<'a> {
    reader: SampleReader<'a>,
    classes: Classes,
    /// Each key's hash and id, sorted.
    ids: Vec<(u128, u64)>,
}

impl<'a> Comparer<'a> {
    pub fn new(dataset: &'a dyn Store) -> Result<Self> {
        let (mut ids, seed) = (Vec::new(), dataset.manifest().packing().seed);
        let reader = SampleReader::new(dataset);
        reader.for_each_key(|id, key, _| ids.push((key_hash(seed, key), id)))?;
        ids.sort_unstable();
        Ok(Self { reader, classes: Classes::new(dataset.manifest().classes())?, ids })
    }

    pub fn find(&self, key: &str) -> Option<u64> {
        let hash = key_hash(self.reader.manifest().packing().seed, key);
        self.ids.binary_search_by_key(&hash, |&(hash, _)| hash).ok().map(|at| self.ids[at].1)
    }

    /// Each key's hash and id.
    pub fn ids(&self) -> &[(u128, u64)] {
        &self.ids
    }

    pub fn sample(&self, id: u64) -> Result<StoredSample<'a>> {
        self.reader.sample(id, self.reader.manifest().levels())
    }

    /// How `sample` differs from `input`, if it does.
    pub fn difference(
        &self,
        transcoder: &mut Transcoder,
        converter: &Converter,
        sample: &StoredSample<'_>,
        mut input: Input,
    ) -> Result<Option<String>> {
        self.classes.number_several(&mut input);
        let Input { label, data, fields, .. } = input;
        let unpackable = |reason| Some(format!("its source no longer packs: {reason}"));
        let file = match load(data)? {
            Ok(file) => file,
            Err(reason) => return Ok(unpackable(reason)),
        };
        let compare = |transcoder: &mut Transcoder| {
            let source = match converter.convert(transcoder, &file, true) {
                Ok(source) => source,
                Err(reason) => return unpackable(reason),
            };
            let same_image = transcoder.same_coefficients(&source.jpeg, &sample.jpeg(&[]));
            if let Err(error) = &same_image {
                Some(format!("its image cannot be compared: {error}"))
            } else if matches!(same_image, Ok(false)) {
                Some("its image differs".into())
            } else if source.image.metadata != sample.metadata {
                Some("its metadata differs".into())
            } else if !self.classes.agree(&label, sample.label) {
                Some("its label differs".into())
            } else {
                different_field(sample, fields).map(|name| format!("its field {name:?} differs"))
            }
        };
        Ok(converter.with_room(transcoder, &file, compare))
    }
}

fn different_field(sample: &StoredSample<'_>, fields: Vec<(String, Value)>) -> Option<String> {
    let mut fields: BTreeMap<_, _> = fields.into_iter().collect();
    for (field, stored) in &sample.fields {
        let given =
            fields.remove(field.name()).and_then(|value| values::coerce(value, field.kind()));
        // By their bytes, so that NaN equals itself.
        if given.map(|value| value.to_piece()) != Some(stored.to_piece()) {
            return Some(field.name().into());
        }
    }
    fields.into_keys().next()
}
