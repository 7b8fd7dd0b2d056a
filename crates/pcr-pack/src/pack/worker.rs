//! What a worker thread makes of one spooled sample.

use std::collections::HashMap;

use pcr_format::{FieldType, Value};
use pcr_jpeg::{Transcoded, Transcoder};
use pcr_store::Store;

use crate::check::comparer::Comparer;
use crate::error::{Result, Verdict};
use crate::image::convert::Converter;
use crate::image::load::load;
use crate::pack::config::Config;
use crate::pack::schema::Schema;
use crate::pack::spool::{Sample, Spooled};
use crate::sample::classes::Classes;
use crate::sample::item::{Data, Input, Label};
use crate::sample::key::key_fault;
use crate::sample::stored::Stored;
use crate::sample::values;

pub(crate) struct Outcome {
    pub key: String,
    pub label: Label,
    pub source_position: u64,
    pub fingerprint: blake3::Hash,
    pub fate: Fate,
}

pub(crate) enum Fate {
    Ready(Box<Ready>),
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
    pub source_size: Option<(u32, u32)>,
    /// The source file if it was re-encoded, and otherwise what rebuilds it. Empty if it is not kept.
    pub original: Vec<u8>,
}

pub(crate) struct Worker<'a> {
    converter: Converter,
    allow_16_bit: bool,
    keeps_originals: bool,
    fields: HashMap<&'a str, (usize, FieldType)>,
    classes: &'a Classes,
    old: Option<Comparer<'a>>,
}

impl<'a> Worker<'a> {
    pub fn new(
        converter: Converter,
        config: &Config,
        schema: &'a Schema,
        old: Option<&'a dyn Store>,
    ) -> Result<Self> {
        let fields = schema.fields.iter().enumerate();
        let fields = fields.map(|(number, (name, kind))| (&name[..], (number, *kind))).collect();
        Ok(Self {
            converter,
            allow_16_bit: config.allow_16_bit,
            keeps_originals: config.keeps_originals,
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
                match old.compare(transcoder, &self.converter, &old.sample(id)?, input)? {
                    Ok(_) => Fate::AlreadyPacked,
                    Err(how) => Fate::Rejected(format!(
                        "the dataset has this key, and {how}; if it is another sample, pass \
                     `key_prefix`, and if it has changed, pack the source again with `overwrite`"
                    )),
                },
            );
        }
        let stored =
            if let Data::Stored(stored) = &input.data { Some(stored.clone()) } else { None };
        let ready = load(input.data)?.and_then(|file| {
            let fields = self.numbered(input.fields)?;
            self.converter.with_room(transcoder, &file, |transcoder| {
                self.prepare(transcoder, &file, stored.as_deref(), fields).map(Box::new)
            })
        });
        Ok(ready.map_or_else(Fate::Rejected, Fate::Ready))
    }

    /// `stored` is the sample of another dataset that `file` came from.
    fn prepare(
        &self,
        transcoder: &mut Transcoder,
        file: &[u8],
        stored: Option<&Stored>,
        fields: Vec<Option<Value>>,
    ) -> Verdict<Ready> {
        let converted =
            self.converter.convert(transcoder, file, self.allow_16_bit || stored.is_some())?;
        // Without an original, `file` is only that sample's levels, and its record tells the rest.
        let earlier = stored.filter(|stored| !stored.has_original());
        let original = if !self.keeps_originals || earlier.is_some() {
            Vec::new()
        } else if converted.is_reencoded() {
            file.into()
        } else {
            transcoder.describe(file, &converted.image).map_err(|error| error.to_string())?
        };
        let is_reencoded = converted.is_reencoded() || earlier.is_some_and(|e| e.is_reencoded);
        let mut image = converted.image;
        image.had_trailing_data |= earlier.is_some_and(|earlier| earlier.had_trailing_data);
        // A re-encoded image that fits exactly gets a size too, or it would pass for one that the
        // first release shrank without recording that.
        let fits_exactly =
            is_reencoded && self.converter.max_side == Some(image.width.max(image.height));
        let source_size = (earlier.and_then(|earlier| earlier.source_size))
            .or(converted.shrunk_from)
            .or(fits_exactly.then_some((image.width, image.height)))
            .filter(|_| !earlier.is_some_and(|earlier| earlier.is_size_lost));
        Ok(Ready {
            image,
            fields,
            is_reencoded,
            is_shrunk: converted.shrunk_from.is_some(),
            dropped_transparency: converted.dropped_transparency,
            source_bytes: earlier.map_or(file.len() as u64, |earlier| earlier.source_bytes),
            source_size,
            original,
        })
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
