//! Makes a new record of an old one, with some labels and pieces changed and the rest copied.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::checksum::crc32c;
use crate::entry::{Facts, set_label};
use crate::header::Tag;
use crate::writer::{encode_head, tag_of};
use crate::{Error, Record, Result, Section};

/// A record that is being changed in memory. Sections and flags that this version does not know are kept.
#[derive(Debug)]
#[doc(hidden)]
pub struct RecordEditor<'a> {
    record: &'a Record,
    /// By slot. A removed sample has none.
    facts: Vec<Option<Facts>>,
    /// Each section's pieces, by slot. A field is under its tag for the head, wherever it lay.
    columns: BTreeMap<Tag, Vec<Cow<'a, [u8]>>>,
    source_bytes: u64,
}

impl<'a> RecordEditor<'a> {
    /// Checks every byte of the record's file, so that no damage gets a new checksum.
    pub fn new(record: &'a Record, file: &'a [u8]) -> Result<Self> {
        record.verify(file)?;
        let entries = (0..record.samples()).map(|slot| record.entry(slot, file, 0));
        let entries = entries.collect::<Result<Vec<_>>>()?;
        let mut columns = BTreeMap::new();
        for (column, extent) in record.header.sections.iter().enumerate() {
            let pieces = entries.iter().map(|entry| entry.column_piece(column, file, 0));
            let pieces = pieces.map(|piece| piece.map(Cow::Borrowed)).collect::<Result<_>>()?;
            if columns.insert(extent.tag.section().map_or(extent.tag, Tag::from), pieces).is_some()
            {
                return Err(Error::damaged(record.name(), format!("it has {} twice", extent.tag)));
            }
        }
        let facts = entries.iter().map(|entry| Some(entry.facts())).collect();
        Ok(Self { record, facts, columns, source_bytes: record.source_bytes })
    }

    /// The piece that the sample in `slot` now has. Slots stay as they are until the record is finished.
    pub fn piece(&self, slot: u32, section: Section) -> &[u8] {
        self.columns.get(&section.into()).map_or(&[], |pieces| &pieces[slot as usize])
    }

    /// Replaces a piece. An empty one is no value.
    pub fn set_piece(&mut self, slot: u32, section: Section, piece: Vec<u8>) {
        let empty = || vec![Cow::default(); self.facts.len()];
        self.columns.entry(section.into()).or_insert_with(empty)[slot as usize] = piece.into();
    }

    /// Replaces a label.
    pub fn set_label(&mut self, slot: u32, label: Option<i64>) {
        if let Some(facts) = &mut self.facts[slot as usize] {
            set_label(facts, label);
        }
    }

    /// Gives field `n` the number `numbers[n]`, or drops it if that is `None`.
    pub fn renumber_fields(&mut self, numbers: &[Option<u16>]) {
        let renumber = |(tag, pieces): (Tag, _)| match tag.section() {
            Some(Section::Field(old)) => {
                let new = numbers.get(usize::from(old)).copied().flatten()?;
                Some((Section::Field(new).into(), pieces))
            }
            _ => Some((tag, pieces)),
        };
        self.columns = std::mem::take(&mut self.columns).into_iter().filter_map(renumber).collect();
    }

    /// Leaves out a sample, whose source file had `source_bytes`.
    pub fn remove(&mut self, slot: u32, source_bytes: u64) {
        if self.facts[slot as usize].take().is_some() {
            self.source_bytes = self.source_bytes.saturating_sub(source_bytes);
        }
    }

    /// The new record and its file, unless no sample is left. The layout is the one that
    /// [`RecordWriter`](crate::RecordWriter) would give these samples.
    pub fn finish(self) -> Result<Option<(Record, Vec<u8>)>> {
        let kept: Vec<_> = self
            .facts
            .iter()
            .zip(0..)
            .filter_map(|(facts, slot)| Some(((*facts)?, slot)))
            .collect();
        if kept.is_empty() {
            return Ok(None);
        }
        let mut sections = Vec::new();
        for (&tag, pieces) in &self.columns {
            let pieces: Vec<&[u8]> = kept.iter().map(|&(_, slot)| &*pieces[slot]).collect();
            let len: usize = pieces.iter().map(|piece| piece.len()).sum();
            if u32::try_from(len).is_err() {
                return Err(Error::Misuse(format!(
                    "{tag} of {} would pass 4 GiB; pack the dataset into smaller records first",
                    self.record.name()
                )));
            }
            if len > 0 {
                let tag = tag.section().map_or(tag, |section| tag_of(section, len, kept.len()));
                sections.push((tag, len as u64, pieces));
            }
        }
        sections.sort_by_key(|&(tag, ..)| tag);

        let (mut bodies, mut ends) = (Vec::new(), vec![0; sections.len()]);
        for (slot, (facts, _)) in kept.iter().enumerate() {
            bodies.extend(facts);
            for ((.., pieces), end) in sections.iter().zip(&mut ends) {
                *end += pieces[slot].len() as u32;
                bodies.extend([*end, crc32c(pieces[slot])].map(u32::to_le_bytes).as_flattened());
            }
        }
        let lengths: Vec<_> = sections.iter().map(|&(tag, len, _)| (tag, len)).collect();
        let (header, mut file) = encode_head(&bodies, kept.len(), &lengths);
        file.reserve_exact(header.file_len() as usize - file.len());
        for piece in sections.iter().flat_map(|(.., pieces)| pieces) {
            file.extend_from_slice(piece);
        }
        let checked = Record::from_file(self.record.name(), &file)?;
        let (name, source_bytes) = (Record::name_for(checked.digest), self.source_bytes);
        let Record { run, is_fitted_for_midpoint, .. } = *self.record;
        Ok(Some((Record { name, run, source_bytes, is_fitted_for_midpoint, ..checked }, file)))
    }
}
