//! What a worker thread makes of one spooled sample.

use std::collections::HashMap;

use pcr_format::{FieldType, Value};
use pcr_jpeg::{Transcoded, Transcoder};
use pcr_store::Store;

use crate::check::comparer::Comparer;
use crate::error::{Result, Verdict};
use crate::image::convert::Converter;
use crate::image::load::load;
use crate::pack::schema::Schema;
use crate::pack::spool::{Sample, Spooled};
use crate::sample::classes::Classes;
use crate::sample::item::{Input, Label};
use crate::sample::key::key_fault;
use crate::sample::values;

pub(crate) struct Outcome {
    pub key: String,
    pub label: Label,
    pub source_position: u64,
    pub fingerprint: blake3::Hash,
    pub fate: Fate,
}

pub(crate) enum Fate {
    Ready(Ready),
    /// The dataset that is being appended to has this very sample.
    AlreadyPacked,
    Rejected(String),
}

pub(crate) struct Ready {
    pub image: Transcoded,
    /// By number.
    pub fields: Vec<Option<Value>>,
    pub is_reencoded: bool,
    pub is_shrunk: bool,
    pub dropped_transparency: bool,
    pub source_bytes: u64,
}

pub(crate) struct Worker<'a> {
    converter: Converter,
    allow_16_bit: bool,
    fields: HashMap<&'a str, (usize, FieldType)>,
    classes: &'a Classes,
    old: Option<Comparer<'a>>,
}

impl<'a> Worker<'a> {
    pub fn new(
        converter: Converter,
        allow_16_bit: bool,
        schema: &'a Schema,
        old: Option<&'a dyn Store>,
    ) -> Result<Self> {
        let fields = schema.fields.iter().enumerate();
        let fields = fields.map(|(number, (name, kind))| (&name[..], (number, *kind))).collect();
        Ok(Self {
            converter,
            allow_16_bit,
            fields,
            classes: &schema.classes,
            old: old.map(Comparer::new).transpose()?,
        })
    }

    pub fn work(&self, transcoder: &mut Transcoder, spooled: Spooled) -> Result<Outcome> {
        let Sample { mut input, source_position, fingerprint, file } = spooled.decode()?;
        self.classes.number_several(&mut input);
        let (key, label) = (input.key.clone(), input.label.clone());
        let fate = match key_fault(&key, spooled.is_repeat) {
            Some(reason) => Ok(Fate::Rejected(reason)),
            None => self.fate(transcoder, input),
        };
        // This comes first, since a file that changed also explains a failed read.
        file.map_or(Ok(()), |(path, stamp)| stamp.check(&path))?;
        Ok(Outcome { key, label, source_position, fingerprint, fate: fate? })
    }

    fn fate(&self, transcoder: &mut Transcoder, input: Input) -> Result<Fate> {
        if let Some((old, id)) =
            self.old.as_ref().and_then(|old| Some((old, old.find(&input.key)?)))
        {
            return Ok(
                match old.difference(transcoder, &self.converter, &old.sample(id)?, input)? {
                    None => Fate::AlreadyPacked,
                    Some(how) => Fate::Rejected(format!(
                        "the dataset has this key, and {how}; if it is another sample, pass \
                         `key_prefix`, and if it has changed, pack the source again with `overwrite`"
                    )),
                },
            );
        }
        let ready = load(input.data)?.and_then(|file| {
            let fields = self.numbered(input.fields)?;
            let converted = self.converter.with_room(transcoder, &file, |transcoder| {
                self.converter.convert(transcoder, &file, self.allow_16_bit)
            })?;
            let (is_reencoded, is_shrunk) = (converted.is_reencoded(), converted.is_shrunk);
            let source_bytes = file.len() as u64;
            Ok(Ready {
                image: converted.image,
                fields,
                is_reencoded,
                is_shrunk,
                dropped_transparency: converted.dropped_transparency,
                source_bytes,
            })
        });
        Ok(ready.map_or_else(Fate::Rejected, Fate::Ready))
    }

    fn numbered(&self, named: Vec<(String, Value)>) -> Verdict<Vec<Option<Value>>> {
        let mut fields = vec![None; self.fields.len()];
        for (name, value) in named {
            let (number, kind) = self.fields[&name[..]];
            let value = values::coerce(value, kind).ok_or_else(|| {
                format!("its field {name:?} would change as {kind}; give all samples one type")
            })?;
            // Widening can take a value past its limit.
            values::fault(&name, &value).map_or(Ok(()), Err)?;
            fields[number] = Some(value);
        }
        Ok(fields)
    }
}
