//! What an edit changes in one record.

use std::collections::BTreeSet;

use pcr_format::{Record, RecordEditor, Section};
use pcr_jpeg::Transcoder;
use pcr_store::{Bytes, Cancel, Request, Store};

use crate::error::Result;

/// The part of a sample that a change is to. A field has its number from after the edit.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Target {
    Sample,
    Label,
    Field(u16),
}

#[derive(PartialEq)]
pub(super) enum Change {
    Remove,
    Label(Option<i64>),
    /// It is empty for no value.
    Piece(Vec<u8>),
}

/// Each change with its slot.
#[derive(Default)]
pub(super) struct RecordChanges(pub Vec<(u32, Target, Change)>);

impl RecordChanges {
    /// Drops the changes that the record at `position` has already.
    pub fn keep_real(
        &mut self,
        store: &dyn Store,
        position: usize,
        field_numbers: &[Option<u16>],
        cancel: &Cancel,
    ) -> Result<()> {
        let record = &store.manifest().records()[position];
        let old_section = |target| {
            let Target::Field(new) = target else { return None };
            let old = Section::Field(field_numbers.iter().position(|&n| n == Some(new))? as u16);
            Some(old).filter(|&old| !record.section_range(old).is_empty())
        };
        let targets: BTreeSet<_> = self.0.iter().map(|&(_, target, _)| target).collect();
        let sections = Vec::from_iter(targets.into_iter().filter_map(old_section));
        let ranges = sections.iter().map(|&section| record.section_range(section));
        let ranges = ranges.chain([record.index_range(0..record.samples())]);
        let requests = Vec::from_iter(ranges.map(|range| Request { record: position, range }));
        let mut read = Vec::<Bytes>::new();
        store.read(&requests, &mut read, cancel)?;

        let part = |at: usize| (&read[at][..], requests[at].range.start);
        let is_real = |(slot, target, change): &(u32, Target, Change)| {
            let (index, offset) = part(sections.len());
            let entry = record.entry(*slot, index, offset)?;
            let at = old_section(*target).and_then(|old| sections.iter().position(|&s| s == old));
            Ok::<_, pcr_format::Error>(match (change, at) {
                (Change::Remove, _) => true,
                (Change::Label(label), _) => *label != entry.label(),
                (Change::Piece(piece), Some(at)) => {
                    piece[..] != *entry.piece(sections[at], part(at).0, part(at).1)?
                }
                (Change::Piece(piece), None) => !piece.is_empty(),
            })
        };
        for change in std::mem::take(&mut self.0) {
            if is_real(&change).map_err(|error| error.within(store.location()))? {
                self.0.push(change);
            }
        }
        Ok(())
    }

    /// The new record and its file, unless no sample is left in it.
    pub fn apply(
        self,
        record: &Record,
        file: &[u8],
        levels: u8,
        field_numbers: &[Option<u16>],
    ) -> pcr_format::Result<Option<(Record, Vec<u8>)>> {
        let mut editor = RecordEditor::new(record, file)?;
        editor.renumber_fields(field_numbers);
        for (slot, target, change) in self.0 {
            match (target, change) {
                (Target::Field(number), Change::Piece(piece)) => {
                    editor.set_piece(slot, Section::Field(number), piece)
                }
                (_, Change::Label(label)) => editor.set_label(slot, label),
                _ => editor.remove(slot, source_bytes(record, &editor, slot, levels)),
            }
        }
        editor.finish()
    }
}

/// The size of a sample's source file. A record knows only the total, so this is an estimate from the
/// sample's share of the levels, unless it has its original.
fn source_bytes(record: &Record, editor: &RecordEditor<'_>, slot: u32, levels: u8) -> u64 {
    let len = |section| editor.piece(slot, section).len() as u64;
    let own: u64 = (1..=levels).map(Section::Level).map(len).sum();
    let all = (record.level_end(levels) - record.head_end()).max(1);
    match len(Section::Original) {
        0 => Transcoder::described_len(editor.piece(slot, Section::Rebuild)).unwrap_or(
            (u128::from(record.source_bytes()) * u128::from(own) / u128::from(all)) as u64,
        ),
        whole => whole,
    }
}
