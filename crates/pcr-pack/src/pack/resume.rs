//! Finds the records of an interrupted run that this one would write again, byte for byte.

use pcr_format::Record;

use crate::error::Result;
use crate::output::journal::{Entry, Mark};
use crate::output::transaction::Transaction;
use crate::pack::spool::{Sample, Shuffled};
use crate::progress::{Meter, Stage, Watcher};

pub(crate) struct Resumed {
    pub records: Vec<Record>,
    /// Where they end.
    pub mark: Mark,
    /// The positions in the spool before the mark whose samples are in none of them.
    pub left_out: Vec<u64>,
    pub trailing_data: u64,
}

pub(crate) fn resume(
    output: &mut Transaction,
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
        let bytes = output.intact_record(&entry.record).filter(|_| is_full || end == spool.len());
        if !bytes.map_or(Ok(false), |bytes| resumed.keep(entry, &bytes, spool))? {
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
        for position in mark.samples..entry.mark.samples {
            let Sample { source_position, fingerprint, .. } = spool.get(position)?.decode()?;
            mark.advance(fingerprint);
            match stored.next_if(|sample| sample.source_position() == source_position) {
                Some(sample) => trailing_data += u64::from(sample.had_trailing_data()),
                None => left_out.push(position),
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
