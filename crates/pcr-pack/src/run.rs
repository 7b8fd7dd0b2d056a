//! The second half of packing: transcode in shuffled order, write records, and describe them.

use std::sync::mpsc;
use std::{mem, panic, thread};

use pcr_format::{Dataset, Manifest, NewSample, Packing, Part, Record, RecordWriter};
use pcr_jpeg::Ladder;

use crate::convert::Converter;
use crate::job::{Fate, Outcome, Worker};
use crate::journal::Mark;
use crate::losses::{self, Tally};
use crate::output::Output;
use crate::parallel::map_in_order;
use crate::progress::Meter;
use crate::resume::{self, Resumed};
use crate::spool::{Shuffled, Spool};
use crate::survey::Schema;
use crate::{Error, Packer, Rejection, Result, Stage, Summary, Watcher};

/// What is settled once the source has been listed.
pub(crate) struct Run {
    pub options: Packer,
    pub ladder: Ladder,
    pub packing: Packing,
    /// The dataset that is being appended to.
    pub old: Option<Dataset>,
    pub schema: Schema,
    pub part: Option<Part>,
    /// The source's samples, in all parts together.
    pub listed: u64,
}

/// A dataset whose records are all on the disk.
pub(crate) struct Prepared {
    output: Output,
    pub summary: Summary,
}

impl Prepared {
    pub fn commit(self) -> Result<Summary> {
        let Self { output, mut summary } = self;
        output.commit(&summary.manifest)?;
        summary.rejected.sort();
        summary.rejects_list = losses::write_list(&summary.path, &summary.rejected);
        Ok(summary)
    }
}

/// What became of the samples so far.
#[derive(Default)]
struct Ledger {
    rejected: Vec<Rejection>,
    rejected_by_class: Vec<u64>,
    already_packed: u64,
    trailing_data: u64,
    shrunk: u64,
}

impl Run {
    pub fn pack(
        self,
        spool: Spool,
        rejected: Vec<Rejection>,
        mut output: Output,
        watcher: &mut dyn Watcher,
    ) -> Result<Prepared> {
        let summary = self.summarise(spool.into_shuffled()?, rejected, &mut output, watcher);
        if matches!(summary, Err(Error::Rejected { .. })) {
            output.take_back();
        }
        Ok(Prepared { summary: summary?, output })
    }

    fn summarise(
        &self,
        mut spool: Shuffled,
        rejected: Vec<Rejection>,
        output: &mut Output,
        watcher: &mut dyn Watcher,
    ) -> Result<Summary> {
        let (record_size, start) = (self.options.record_size, self.first_mark()?);
        let resumed = resume::resume(output, &mut spool, start, record_size, watcher)?;
        let mut ledger = Ledger {
            rejected,
            rejected_by_class: vec![0; self.schema.counts.len()],
            trailing_data: resumed.trailing_data,
            shrunk: resumed.mark.shrunk,
            already_packed: 0,
        };
        let written = self.write_records(spool, &resumed, &mut ledger, output, watcher)?;
        let samples = |records: &[Record]| records.iter().map(|r| u64::from(r.samples())).sum();
        let kept = samples(&resumed.records);
        let added = kept + samples(&written);

        let rejected = ledger.rejected.len() as u64;
        let all = Tally { packed: added + ledger.already_packed, rejected };
        let lost_classes = self.classes_where(&ledger, |t| t.packed == 0 && t.rejected > 0);
        // Some parts of a small source are empty.
        let is_idle = self.part.is_some() && self.listed > 0 && all.packed + all.rejected == 0;
        if let Some(cause) =
            self.options.on_error.objection(all, &lost_classes).filter(|_| !is_idle)
        {
            return Err(losses::fail(cause, ledger.rejected, output.folder()));
        }
        Ok(Summary {
            path: output.folder().into(),
            manifest: self.manifest(resumed.records.into_iter().chain(written).collect())?,
            added,
            kept,
            already_packed: ledger.already_packed,
            empty_classes: self.classes_where(&ledger, |tally| tally.packed == 0),
            rejected: ledger.rejected,
            rejects_list: None,
            ignored: Vec::new(),
            notes: self.note_on_new_classes().into_iter().collect(),
            trailing_data: ledger.trailing_data,
            shrunk: ledger.shrunk,
        })
    }

    /// The old dataset's records, if any, and then `new`.
    fn manifest(&self, new: Vec<Record>) -> Result<Manifest> {
        let old = self.old.as_ref().map(Dataset::manifest);
        let mut records = old.map_or(Vec::new(), |old| old.records().into());
        let run = records.iter().map(|record| record.run().saturating_add(1)).max().unwrap_or(0);
        records.extend(new.into_iter().map(|record| record.with_run(run)));
        let classes = self.schema.classes.names().into();
        let manifest = Manifest::new(self.packing.clone(), classes, records)?
            .with_fields(self.schema.fields.clone())?;
        let manifest = old.into_iter().fold(manifest, Manifest::with_unknown_sections_of);
        Ok(self.part.into_iter().try_fold(manifest, Manifest::with_part)?)
    }

    /// Sums up all that a record's bytes depend on, apart from its samples.
    fn first_mark(&self) -> Result<Mark> {
        let Packer { record_size, allow_16_bit, .. } = self.options;
        let options = format!("{} {record_size} {allow_16_bit}", env!("CARGO_PKG_VERSION"));
        Ok(Mark::new(&[options.as_bytes(), &self.manifest(Vec::new())?.to_bytes()].concat()))
    }

    /// A thread of its own hashes, writes and syncs each record while the next one fills.
    fn write_records(
        &self,
        spool: Shuffled,
        resumed: &Resumed,
        ledger: &mut Ledger,
        output: &mut Output,
        watcher: &mut dyn Watcher,
    ) -> Result<Vec<Record>> {
        let levels = self.packing.levels;
        thread::scope(|scope| {
            let (send_full, full) = mpsc::channel::<(RecordWriter, Mark)>();
            let (send_empty, empty) = mpsc::channel();
            let writing = scope.spawn(move || {
                let (mut spare, mut records) = (RecordWriter::new(levels), Vec::new());
                for (mut writer, mark) in full {
                    // Two writers take turns. Nobody waits for this one if the run has failed.
                    let _ = send_empty.send(spare);
                    records.push(output.add_record(&mut writer, mark)?);
                    spare = writer;
                }
                Ok::<_, Error>(records)
            });
            let swap = move |writer, mark| {
                let sent = send_full.send((writer, mark)).ok();
                sent.and_then(|()| empty.recv().ok()).ok_or(Error::Stopped)
            };
            let filled = self.fill_records(spool, resumed, ledger, swap, watcher);
            // The writer's error comes first, since it is what stops the filling.
            let records = writing.join().unwrap_or_else(|panic| panic::resume_unwind(panic))?;
            filled.map(|()| records)
        })
    }

    fn fill_records(
        &self,
        mut spool: Shuffled,
        resumed: &Resumed,
        ledger: &mut Ledger,
        swap_for_empty: impl Fn(RecordWriter, Mark) -> Result<RecordWriter>,
        watcher: &mut dyn Watcher,
    ) -> Result<()> {
        let Packer { threads, record_size, allow_16_bit, .. } = self.options;
        let converter = Converter::new(self.ladder.clone(), self.packing.max_side, threads);
        let worker = Worker::new(converter, allow_16_bit, &self.schema, self.old.as_ref())?;
        let (mut mark, mut writer) = (resumed.mark, RecordWriter::new(self.packing.levels));
        // What the kept records left out is tried again, which gives its reason again.
        let places = resumed.left_out.iter().copied().chain(mark.samples..spool.len());
        let total = resumed.left_out.len() as u64 + spool.len() - mark.samples;
        let mut meter = Meter::new(watcher, Stage::Packing, Some(total));
        map_in_order(
            threads,
            places.map(|place| Ok((place, spool.get(place)?))),
            |transcoder, (place, spooled)| Ok((place, worker.work(transcoder, spooled)?)),
            |(place, outcome)| {
                if place == mark.samples {
                    mark.advance(outcome.fingerprint);
                }
                self.take(outcome, &mut writer, ledger)?;
                mark.shrunk = ledger.shrunk;
                if writer.samples() > 0 && writer.file_len() >= record_size {
                    writer = swap_for_empty(mem::replace(&mut writer, RecordWriter::new(0)), mark)?;
                }
                meter.step()
            },
        )?;
        if writer.samples() > 0 { swap_for_empty(writer, mark).map(drop) } else { Ok(()) }
    }

    fn take(&self, outcome: Outcome, writer: &mut RecordWriter, ledger: &mut Ledger) -> Result<()> {
        let ready = match outcome.fate {
            Fate::Ready(ready) => ready,
            Fate::AlreadyPacked => {
                ledger.already_packed += 1;
                return Ok(());
            }
            Fate::Rejected(reason) => {
                if let Some(class) = self.schema.classes.find(&outcome.label) {
                    ledger.rejected_by_class[class] += 1;
                }
                let (rejection, folder) =
                    (Rejection::new(outcome.key, reason), self.options.folder());
                return losses::add(
                    &mut ledger.rejected,
                    rejection,
                    self.options.on_error,
                    &folder,
                );
            }
        };
        let image = &ready.image;
        let mut sample = NewSample::new(&outcome.key, (image.width, image.height), &image.pieces);
        sample.metadata = &image.metadata;
        sample.label = self.schema.classes.stored(&outcome.label);
        sample.fields = &ready.fields;
        sample.orientation = image.orientation.to_exif();
        sample.reencoded = ready.is_reencoded;
        sample.had_trailing_data = image.had_trailing_data;
        sample.source_position = outcome.source_position;
        sample.source_bytes = ready.source_bytes;
        ledger.trailing_data += u64::from(image.had_trailing_data);
        ledger.shrunk += u64::from(ready.is_shrunk);
        Ok(writer.push(&sample)?)
    }

    /// The classes of the old dataset have samples of their own, and are never among these.
    fn classes_where(&self, ledger: &Ledger, wanted: impl Fn(Tally) -> bool) -> Vec<String> {
        let old = self.old.as_ref().map_or(0, |old| old.manifest().classes().len());
        let tallies = (self.schema.counts.iter().zip(&ledger.rejected_by_class))
            .map(|(&listed, &rejected)| Tally { packed: listed - rejected, rejected });
        let tallied = self.schema.classes.names().iter().zip(tallies).skip(old);
        tallied.filter(|&(_, tally)| wanted(tally)).map(|(name, _)| name.clone()).collect()
    }

    fn note_on_new_classes(&self) -> Option<String> {
        let given = self.schema.given;
        let new = self.schema.classes.names()[given..].join(", ");
        (given > 0 && !new.is_empty()).then(|| format!("new classes, numbered from {given}: {new}"))
    }
}
