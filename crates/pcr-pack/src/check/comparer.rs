//! Compares one sample of a dataset with its source.

use std::collections::BTreeMap;

use pcr_format::Value;
use pcr_jpeg::Transcoder;
use pcr_store::Store;

use crate::check::reader::{SampleReader, StoredSample};
use crate::error::{Result, Verdict};
use crate::image::convert::Converter;
use crate::image::load::load;
use crate::sample::classes::Classes;
use crate::sample::item::Input;
use crate::sample::key::key_hash;
use crate::sample::stored::Stored;
use crate::sample::values;

/// How closely a sample holds its source file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Match {
    /// Its original has the same bytes.
    Bytes,
    /// Its original is another file with the same image and metadata.
    OtherOriginal,
    /// It has no original, and its levels are what the file packs to.
    Levels,
}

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
        self.reader.with_originals().sample(id, self.reader.manifest().levels())
    }

    /// How closely `sample` holds `input`, or how they differ.
    pub fn compare(
        &self,
        transcoder: &mut Transcoder,
        converter: &Converter,
        sample: &StoredSample<'_>,
        mut input: Input,
    ) -> Result<Verdict<Match>> {
        self.classes.number_several(&mut input);
        let Input { label, data, fields, .. } = input;
        Ok(load(data)?.map_err(unpackable).and_then(|file| {
            let found = converter.with_room(transcoder, &file, |t| {
                compare_image(t, converter, &sample.image, &file)
            })?;
            if !self.classes.agree(&label, sample.label) {
                return Err("its label differs".into());
            }
            different_field(sample, fields)
                .map_or(Ok(found), |name| Err(format!("its field {name:?} differs")))
        }))
    }
}

fn unpackable(reason: String) -> String {
    format!("its source no longer packs: {reason}")
}

fn compare_image(
    transcoder: &mut Transcoder,
    converter: &Converter,
    stored: &Stored,
    file: &[u8],
) -> Verdict<Match> {
    let original = stored.original(transcoder);
    let found = match original.map_err(|error| format!("its original is lost: {error}"))? {
        // A JPEG is rebuilt from its levels and metadata, which proves those too.
        Some(original) if original == file && stored.whole.is_empty() => return Ok(Match::Bytes),
        Some(original) if original == file => Match::Bytes,
        Some(_) => Match::OtherOriginal,
        None => Match::Levels,
    };
    let source = converter.convert(transcoder, file, true).map_err(unpackable)?;
    let same_levels = (transcoder.same_coefficients(&source.jpeg, &stored.jpeg(&[])))
        .map_err(|error| format!("its image cannot be compared: {error}"))?;
    // A small change in the pixels may leave the levels as they are, but it shows at `full`.
    let pixels = |file| {
        let mut decoder = pcr_image::Decoder::default();
        decoder.decode(file, converter.rendering).ok().map(|image| blake3::hash(image.data))
    };
    let differs_at_full = found == Match::OtherOriginal
        && source.is_reencoded()
        && !stored.whole.is_empty()
        && pixels(file) != pixels(&stored.whole);
    if !same_levels || differs_at_full {
        Err("its image differs".into())
    } else if source.image.metadata != stored.metadata {
        Err("its metadata differs".into())
    } else {
        Ok(found)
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
