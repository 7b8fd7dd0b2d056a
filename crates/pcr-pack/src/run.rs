//! One packing run: list the source, transcode in shuffled order, write records, commit.

use std::collections::BTreeSet;
use std::sync::mpsc;
use std::{mem, panic, thread};

use pcr_format::{Manifest, NewSample, Record, RecordWriter};
use pcr_jpeg::{Ladder, Transcoded, Transcoder};

use crate::convert::{self, Verdict};
use crate::losses::{self, Tally};
use crate::output::{Disk, Output};
use crate::parallel::map_in_order;
use crate::progress::Meter;
use crate::source::{Input, Item, Label};
use crate::spool::{Spool, Spooled};
use crate::{Error, OnError, Packer, Rejection, Result, Stage, Summary, Watcher};

pub(crate) fn pack(
    options: &Packer,
    disk: &dyn Disk,
    source: &mut dyn Iterator<Item = Result<Item>>,
    watcher: &mut dyn Watcher,
) -> Result<Summary> {
    let (ladder, packing) = options.resolve()?;
    let mut output = Output::claim(disk, &options.output, options.overwrite)?;
    let mut run = Run {
        options,
        classes: Vec::new(),
        tallies: Vec::new(),
        packed: 0,
        trailing_data: 0,
        rejected: Vec::new(),
        ignored: Vec::new(),
    };
    let spool = run.list(source, watcher)?;
    let records = run.write_records(spool, &ladder, &mut output, watcher)?;

    let all = Tally { packed: run.packed, rejected: run.rejected.len() as u64 };
    let lost_classes = run.classes_where(|tally| tally.packed == 0 && tally.rejected > 0);
    if let Some(cause) = options.on_error.objection(all, &lost_classes) {
        return Err(run.fail(cause));
    }
    let empty_classes = run.classes_where(|tally| tally.packed == 0);
    let Run { classes, mut rejected, ignored, trailing_data, .. } = run;
    let manifest = Manifest::new(packing, classes, records)?;
    output.commit(&manifest)?;
    rejected.sort();
    let rejects_list = losses::write_list(&options.output, &rejected);
    Ok(Summary { manifest, rejected, rejects_list, ignored, empty_classes, trailing_data })
}

struct Run<'a> {
    options: &'a Packer,
    /// Sorted, once the source is listed.
    classes: Vec<String>,
    /// One for each class.
    tallies: Vec<Tally>,
    packed: u64,
    trailing_data: u64,
    rejected: Vec<Rejection>,
    ignored: Vec<String>,
}

/// A sample back from a worker.
struct Outcome {
    key: String,
    label: Label,
    source_position: u64,
    verdict: Verdict<Image>,
}

struct Image {
    transcoded: Transcoded,
    reencoded: bool,
    source_bytes: u64,
}

impl Run<'_> {
    fn list(
        &mut self,
        source: &mut dyn Iterator<Item = Result<Item>>,
        watcher: &mut dyn Watcher,
    ) -> Result<Spool> {
        let mut spool = Spool::new(&self.options.output, self.options.seed)?;
        let mut meter = Meter::new(watcher, Stage::Listing, None);
        let (mut classes, mut has_integers) = (BTreeSet::new(), false);
        for item in source {
            match item? {
                Item::Sample(input) => {
                    spool.push(&input, spool.len())?;
                    has_integers |= matches!(input.label, Label::Integer(_));
                    if let Label::Class(name) = input.label {
                        classes.insert(name);
                    }
                    meter.step()?;
                }
                Item::Class(name) => classes.extend([name]),
                Item::Rejected(rejection) => self.reject(rejection)?,
                Item::Ignored(key) => self.ignored.push(key),
            }
            if has_integers && !classes.is_empty() {
                let cause = "the source mixes class names with integer labels; use one kind";
                return Err(Error::Misuse(cause.into()));
            }
        }
        self.tallies = vec![Tally::default(); classes.len()];
        self.classes = classes.into_iter().collect();
        Ok(spool)
    }

    /// A thread of its own hashes, writes and syncs each record while the next one fills.
    fn write_records(
        &mut self,
        spool: Spool,
        ladder: &Ladder,
        output: &mut Output<'_>,
        watcher: &mut dyn Watcher,
    ) -> Result<Vec<Record>> {
        thread::scope(|scope| {
            let (send_full, full) = mpsc::channel::<RecordWriter>();
            let (send_empty, empty) = mpsc::channel();
            let writing = scope.spawn(move || {
                let (mut spare, mut records) =
                    (RecordWriter::new(ladder.levels() as u8), Vec::new());
                for mut writer in full {
                    // Two writers take turns. Nobody waits for this one if the run has failed.
                    let _ = send_empty.send(spare);
                    records.push(output.add_record(&mut writer)?);
                    spare = writer;
                }
                Ok::<_, Error>(records)
            });
            let swap = move |writer| {
                send_full.send(writer).ok().and_then(|()| empty.recv().ok()).ok_or(Error::Stopped)
            };
            let filled = self.fill_records(spool, ladder, swap, watcher);
            // The writer's error comes first, since it is what stops the filling.
            let records = writing.join().unwrap_or_else(|panic| panic::resume_unwind(panic))?;
            filled.map(|()| records)
        })
    }

    fn fill_records(
        &mut self,
        spool: Spool,
        ladder: &Ladder,
        swap_for_empty: impl Fn(RecordWriter) -> Result<RecordWriter>,
        watcher: &mut dyn Watcher,
    ) -> Result<()> {
        let &Packer { threads, record_size, allow_16_bit, .. } = self.options;
        let mut meter = Meter::new(watcher, Stage::Packing, Some(spool.len()));
        let mut writer = RecordWriter::new(ladder.levels() as u8);
        map_in_order(
            threads,
            spool.into_shuffled()?,
            |transcoder, spooled| transcode(transcoder, spooled, ladder, allow_16_bit),
            |outcome| {
                self.take(outcome, &mut writer)?;
                if writer.samples() > 0 && writer.file_len() >= record_size {
                    writer = swap_for_empty(mem::replace(&mut writer, RecordWriter::new(0)))?;
                }
                meter.step()
            },
        )?;
        if writer.samples() > 0 { swap_for_empty(writer).map(drop) } else { Ok(()) }
    }

    fn take(&mut self, outcome: Outcome, writer: &mut RecordWriter) -> Result<()> {
        let (class, label) = match &outcome.label {
            Label::None => (None, None),
            Label::Integer(value) => (None, Some(*value)),
            Label::Class(name) => {
                let index = self.classes.partition_point(|class| class < name);
                (Some(index), Some(index as i64))
            }
        };
        if let Some(class) = class {
            self.tallies[class].packed += u64::from(outcome.verdict.is_ok());
            self.tallies[class].rejected += u64::from(outcome.verdict.is_err());
        }
        let Image { transcoded: image, reencoded, source_bytes } = match outcome.verdict {
            Ok(image) => image,
            Err(reason) => return self.reject(Rejection::new(outcome.key, reason)),
        };
        let mut sample = NewSample::new(&outcome.key, (image.width, image.height), &image.pieces);
        sample.metadata = &image.metadata;
        sample.label = label;
        sample.orientation = image.orientation.to_exif();
        sample.reencoded = reencoded;
        sample.had_trailing_data = image.had_trailing_data;
        sample.source_position = outcome.source_position;
        sample.source_bytes = source_bytes;
        self.packed += 1;
        self.trailing_data += u64::from(image.had_trailing_data);
        Ok(writer.push(&sample)?)
    }

    fn reject(&mut self, rejection: Rejection) -> Result<()> {
        let cause = format!("{} was rejected, and --on-error is fail", rejection.key);
        self.rejected.push(rejection);
        if self.options.on_error == OnError::Fail { Err(self.fail(cause)) } else { Ok(()) }
    }

    fn fail(&mut self, cause: String) -> Error {
        let mut rejected = mem::take(&mut self.rejected);
        rejected.sort();
        let list = || losses::write_list(&self.options.output, &rejected);
        let rejects_list = if rejected.is_empty() { None } else { list() };
        Error::Rejected { cause, rejected, rejects_list }
    }

    fn classes_where(&self, wanted: impl Fn(&Tally) -> bool) -> Vec<String> {
        let tallied = self.classes.iter().zip(&self.tallies);
        tallied.filter(|(_, tally)| wanted(tally)).map(|(name, _)| name.clone()).collect()
    }
}

fn transcode(
    transcoder: &mut Transcoder,
    spooled: Spooled,
    ladder: &Ladder,
    allow_16_bit: bool,
) -> Result<Outcome> {
    let Spooled { input: Input { key, label, data }, source_position, is_repeat } = spooled;
    let file = match convert::key_fault(&key, is_repeat) {
        Some(reason) => Err(reason),
        None => convert::load(data)?,
    };
    let verdict = file.and_then(|file| {
        let converted = convert::convert(transcoder, &file, ladder, allow_16_bit)?;
        let reencoded = converted.is_reencoded();
        Ok(Image { transcoded: converted.image, reencoded, source_bytes: file.len() as u64 })
    });
    Ok(Outcome { key, label, source_position, verdict })
}
