//! Finds the records of an interrupted run that this one would write again, byte for byte.

use std::fs;

use pcr_format::Record;

use crate::error::Result;
use crate::output::folder::Output;
use crate::output::journal::{Entry, Mark};
use crate::pack::spool::Shuffled;
use crate::progress::{Meter, Stage, Watcher};

pub(crate) struct Resumed {
    pub records: Vec<Record>,
    /// Where they end.
    pub mark: Mark,
    /// The places before the mark whose samples are in none of them.
    pub left_out: Vec<u64>,
    pub trailing_data: u64,
}

pub(crate) fn resume(
    output: &mut Output,
    spool: &mut Shuffled,
    mark: Mark,
    record_size: u64,
    watcher: &mut dyn Watcher,
) -> Result<Resumed> {
    let journal = output.read_journal();
    let (mut rest, mut valid_len) = (&journal[..], 0);
    let mut resumed = Resumed { records: vec![], mark, left_out: vec![], trailing_data: 0 };
    let mut meter = Meter::new(watcher, Stage::Verifying, None);
    while let Some(entry) = Entry::parse(&mut rest) {
        let end = entry.mark.samples;
        let is_full = entry.record.file_len() >= record_size && end < spool.len();
        let bytes = fs::read(output.folder().join(entry.record.name())).unwrap_or_default();
        let is_whole = (is_full || end == spool.len()) && entry.record.verify(&bytes).is_ok();
        if !(is_whole && resumed.keep(entry, &bytes, spool)?) {
            break;
        }
        valid_len = journal.len() - rest.len();
        meter.step()?;
    }
    output.start_journal(valid_len as u64, &resumed.records)?;
    Ok(resumed)
}

impl Resumed {
    /// Returns false, and changes nothing, if the record's samples are not the next in `spool`.
    fn keep(&mut self, entry: Entry, bytes: &[u8], spool: &mut Shuffled) -> Result<bool> {
        let (mut mark, mut left_out, mut trailing_data) = (self.mark, Vec::new(), 0);
        let stored = (0..entry.record.samples()).map(|slot| entry.record.entry(slot, bytes, 0));
        let mut stored = stored.flatten().peekable();
        for place in mark.samples..entry.mark.samples {
            let spooled = spool.get(place)?;
            let (input, source_position) = spooled.decode()?;
            mark.advance(spooled.fingerprint(&input)?);
            match stored.next_if(|sample| sample.source_position() == source_position) {
                Some(sample) => trailing_data += u64::from(sample.had_trailing_data()),
                None => left_out.push(place),
            }
        }
        if mark.chain != entry.mark.chain || stored.next().is_some() {
            return Ok(false);
        }
        self.mark = entry.mark;
        self.left_out.append(&mut left_out);
        self.trailing_data += trailing_data;
        self.records.push(entry.record);
        Ok(true)
    }
}
