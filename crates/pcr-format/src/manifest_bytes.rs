//! The manifest as a file: a header, tagged sections, and one checksum over all of it.

use std::collections::{HashMap, HashSet};

use crate::checksum::{crc32c, matches};
use crate::header::Header;
use crate::history::Edit;
use crate::manifest::UnknownSection;
use crate::originals::Originals;
use crate::wire::{Reader, put_text};
use crate::{
    Digest, Error, FORMAT_VERSION, FieldType, MANIFEST_NAME, Manifest, Packing, Part,
    READABLE_VERSIONS, Record, Result,
};

const MAGIC: [u8; 4] = *b"PCRm";
const MUST_UNDERSTAND: u32 = 1;

const PACKING: [u8; 4] = *b"PACK";
const CLASSES: [u8; 4] = *b"CLAS";
const RECORDS: [u8; 4] = *b"RECS";
const PART: [u8; 4] = *b"PART";
const FIELDS: [u8; 4] = *b"FLDS";
const MAX_SIDE: [u8; 4] = *b"SIDE";
const BACKGROUND: [u8; 4] = *b"BACK";
const WINDOW: [u8; 4] = *b"WIND";
const ORIGINALS: [u8; 4] = *b"ORIG";
const HISTORY: [u8; 4] = *b"HIST";
const MIDPOINT: [u8; 4] = *b"MIDP";

impl Manifest {
    /// Checks and reads the bytes of a manifest file.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut reader = open(bytes)?;
        let id = Digest(reader.array()?);
        let (mut packing, mut classes, mut records, mut part) = (None, None, None, None);
        let (mut fields, mut max_side, mut background, mut window) = (None, None, None, None);
        let (mut history, mut originals, mut fitted, mut unknown) = (None, None, None, Vec::new());
        while !reader.rest.is_empty() {
            let (tag, flags, len) = (reader.array()?, reader.u32()?, reader.u64()?);
            let body = &mut Reader { file: MANIFEST_NAME, rest: reader.take(len)? };
            let repeated = match tag {
                PACKING => packing.replace(read_packing(body)?).is_some(),
                CLASSES => classes.replace(read_list(body, |r| Ok(r.text()?.into()))?).is_some(),
                RECORDS => records.replace(read_list(body, read_record)?).is_some(),
                PART => part.replace(read_part(body)?).is_some(),
                FIELDS => fields.replace(read_list(body, read_field)?).is_some(),
                MAX_SIDE => max_side.replace(body.u32()?).is_some(),
                BACKGROUND => background.replace(body.array()?).is_some(),
                WINDOW => window.replace((body.u16()?, body.u16()?)).is_some(),
                ORIGINALS => originals.replace(read_list(body, Originals::read_row)?).is_some(),
                HISTORY => history.replace(read_list(body, Edit::parse)?).is_some(),
                MIDPOINT => fitted.replace(read_list(body, |r| r.array().map(Digest))?).is_some(),
                _ if flags & MUST_UNDERSTAND == 0 => {
                    unknown.push(UnknownSection { tag, flags, body: body.rest.into() });
                    continue;
                }
                _ => {
                    let feature = format!("section {}", tag.escape_ascii());
                    return Err(Error::unsupported(MANIFEST_NAME, feature));
                }
            };
            if repeated || !body.rest.is_empty() {
                let tag = tag.escape_ascii();
                return Err(reader.damaged(format!("section {tag} is repeated or too long")));
            }
        }
        let (Some(packing), Some(classes), Some(mut records)) = (packing, classes, records) else {
            return Err(reader.damaged("a section is missing"));
        };
        // A writer that does not know these sections may have kept rows of records that are gone.
        let originals = HashMap::<_, _>::from_iter(originals.unwrap_or_default());
        let fitted = HashSet::<_>::from_iter(fitted.unwrap_or_default());
        for record in &mut records {
            record.is_fitted_for_midpoint = fitted.contains(&record.digest);
            record.originals = originals.get(&record.digest).copied().unwrap_or(record.originals);
            if originals.contains_key(&record.digest) && !record.originals.fits(record) {
                return Err(reader.damaged("it counts more originals than a record can hold"));
            }
        }
        let packing = Packing { max_side, background, window, ..packing };
        let mut manifest = Self::new(packing, classes, records)
            .and_then(|plain| plain.with_fields(fields.unwrap_or_default()))
            .and_then(|whole| part.into_iter().try_fold(whole, Self::with_part))
            .map_err(|error| reader.damaged(error.to_string()))?;
        if !matches(manifest.id(), id) {
            return Err(reader.damaged("its id does not follow from its records"));
        }
        (manifest.history, manifest.unknown) = (history.unwrap_or_default(), unknown);
        Ok(manifest)
    }

    /// The bytes of the manifest file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = MAGIC.to_vec();
        out.extend(FORMAT_VERSION.to_le_bytes());
        out.extend(self.id().0);
        put_section(&mut out, PACKING, MUST_UNDERSTAND, |out| put_packing(out, self.packing()));
        put_section(&mut out, CLASSES, MUST_UNDERSTAND, |out| {
            self.classes().iter().for_each(|class| put_text(out, class));
        });
        put_section(&mut out, RECORDS, MUST_UNDERSTAND, |out| {
            self.records().iter().for_each(|record| put_record(out, record));
        });
        if let Some(Part { index, count, listing }) = self.part() {
            put_section(&mut out, PART, 0, |out| {
                out.extend([index, count].map(u32::to_le_bytes).as_flattened());
                out.extend(listing.to_le_bytes());
            });
        }
        if !self.fields().is_empty() {
            put_section(&mut out, FIELDS, 0, |out| {
                for field in self.fields() {
                    put_text(out, field.name());
                    out.push(field.kind() as u8);
                }
            });
        }
        if let Some(side) = self.packing().max_side {
            put_section(&mut out, MAX_SIDE, 0, |out| out.extend(side.to_le_bytes()));
        }
        if let Some(colour) = self.packing().background {
            put_section(&mut out, BACKGROUND, 0, |out| out.extend(colour));
        }
        if let Some((low, high)) = self.packing().window {
            put_section(&mut out, WINDOW, 0, |out| {
                out.extend([low, high].map(u16::to_le_bytes).as_flattened());
            });
        }
        let originals = Originals::rows(self.records());
        if !originals.is_empty() {
            put_section(&mut out, ORIGINALS, 0, |out| out.extend(originals));
        }
        if !self.history.is_empty() {
            put_section(&mut out, HISTORY, 0, |out| {
                self.history.iter().for_each(|edit| edit.put(out))
            });
        }
        if self.fitted_for_midpoint() > 0 {
            let fitted = self.records().iter().filter(|record| record.is_fitted_for_midpoint);
            put_section(&mut out, MIDPOINT, 0, |out| out.extend(fitted.flat_map(|r| r.digest.0)));
        }
        for UnknownSection { tag, flags, body } in &self.unknown {
            put_section(&mut out, *tag, *flags, |out| out.extend(body));
        }
        out.extend(crc32c(&out).to_le_bytes());
        out
    }
}

/// Checks the magic number, checksum and version, and returns what lies between.
fn open(bytes: &[u8]) -> Result<Reader<'_>> {
    let (checked, checksum) = bytes
        .split_last_chunk()
        .filter(|(checked, _)| checked.starts_with(&MAGIC))
        .ok_or_else(|| Error::damaged(MANIFEST_NAME, "it does not start as a manifest does"))?;
    let mut reader = Reader { file: MANIFEST_NAME, rest: &checked[MAGIC.len()..] };
    if !matches(crc32c(checked), u32::from_le_bytes(*checksum)) {
        return Err(reader.damaged("it fails its checksum"));
    }
    match reader.u16()? {
        version if READABLE_VERSIONS.contains(&version) => Ok(reader),
        version => Err(Error::unsupported(MANIFEST_NAME, format!("format version {version}"))),
    }
}

fn put_section(out: &mut Vec<u8>, tag: [u8; 4], flags: u32, fill: impl FnOnce(&mut Vec<u8>)) {
    let mut body = Vec::new();
    fill(&mut body);
    out.extend(tag);
    out.extend(flags.to_le_bytes());
    out.extend((body.len() as u64).to_le_bytes());
    out.extend(body);
}

fn read_list<T>(
    reader: &mut Reader<'_>,
    read: impl Fn(&mut Reader<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    std::iter::from_fn(|| (!reader.rest.is_empty()).then(|| read(reader))).collect()
}

fn put_packing(out: &mut Vec<u8>, packing: &Packing) {
    out.extend([packing.levels, packing.standard_level]);
    out.extend(packing.train_size.to_le_bytes());
    out.extend(packing.seed.to_le_bytes());
    put_text(out, &packing.ladder);
    put_text(out, packing.script.as_deref().unwrap_or_default());
}

fn read_packing(reader: &mut Reader<'_>) -> Result<Packing> {
    Ok(Packing {
        levels: reader.u8()?,
        standard_level: reader.u8()?,
        train_size: reader.u32()?,
        seed: reader.u64()?,
        ladder: reader.text()?.into(),
        script: Some(reader.text()?).filter(|script| !script.is_empty()).map(String::from),
        max_side: None,
        background: None,
        window: None,
    })
}

fn read_part(reader: &mut Reader<'_>) -> Result<Part> {
    Ok(Part { index: reader.u32()?, count: reader.u32()?, listing: reader.u64()? })
}

fn read_field(reader: &mut Reader<'_>) -> Result<(String, FieldType)> {
    let (name, code) = (reader.text()?, reader.u8()?);
    let unknown = || Error::unsupported(MANIFEST_NAME, format!("field type {code}"));
    Ok((name.into(), FieldType::from_code(code).ok_or_else(unknown)?))
}

fn put_record(out: &mut Vec<u8>, record: &Record) {
    put_text(out, &record.name);
    out.extend(record.digest.0);
    out.extend(record.run.to_le_bytes());
    out.extend(record.reencoded.to_le_bytes());
    out.extend(record.source_bytes.to_le_bytes());
    out.extend(record.header.to_bytes());
}

fn read_record(reader: &mut Reader<'_>) -> Result<Record> {
    let (name, digest) = (reader.text()?.into(), Digest(reader.array()?));
    let (run, reencoded, source_bytes) = (reader.u32()?, reader.u32()?, reader.u64()?);
    Ok(Record { name, run, ..Record::new(Header::parse(reader)?, digest, reencoded, source_bytes) })
}
