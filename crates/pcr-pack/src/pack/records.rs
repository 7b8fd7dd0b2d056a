//! Transcodes the shuffled samples on every core, and gathers them into records.

use std::sync::mpsc;
use std::{mem, panic, thread};

use pcr_format::{NewSample, Record, RecordWriter};
use pcr_store::Store;

use crate::error::{Error, Rejection, Result};
use crate::image::convert::Converter;
use crate::output::journal::Mark;
use crate::output::transaction::Transaction;
use crate::pack::config::Config;
use crate::pack::resume::Resumed;
use crate::pack::schema::Schema;
use crate::pack::spool::Shuffled;
use crate::pack::worker::{Fate, Outcome, Worker};
use crate::parallel::map_in_order;
use crate::progress::{Meter, Stage, Watcher};

/// What became of the samples so far.
pub(super) struct Outcomes {
    pub rejected: Vec<Rejection>,
    pub rejected_by_class: Vec<u64>,
    pub already_packed: u64,
    pub trailing_data: u64,
    pub shrunk: u64,
    pub dropped_transparency: u64,
}

/// What the records are made from.
pub(super) struct Records<'a> {
    pub config: &'a Config,
    pub schema: &'a Schema,
    /// The dataset that is being appended to.
    pub old: Option<&'a dyn Store>,
}

impl Records<'_> {
    /// A thread of its own hashes, writes and syncs each record while the next one fills.
    pub fn write(
        &self,
        spool: Shuffled,
        resumed: &Resumed,
        outcomes: &mut Outcomes,
        output: &mut Transaction,
        watcher: &mut dyn Watcher,
    ) -> Result<Vec<Record>> {
        let levels = self.config.packing.levels;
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
                output.flush().map(|()| records)
            });
            let swap = move |writer, mark| {
                let sent = send_full.send((writer, mark)).ok();
                sent.and_then(|()| empty.recv().ok()).ok_or(Error::Stopped)
            };
            let filled = self.fill(spool, resumed, outcomes, swap, watcher);
            // The writer's error comes first, since it is what stops the filling.
            let records = writing.join().unwrap_or_else(|panic| panic::resume_unwind(panic))?;
            filled.map(|()| records)
        })
    }

    fn fill(
        &self,
        mut spool: Shuffled,
        resumed: &Resumed,
        outcomes: &mut Outcomes,
        swap_for_empty: impl Fn(RecordWriter, Mark) -> Result<RecordWriter>,
        watcher: &mut dyn Watcher,
    ) -> Result<()> {
        let Config { threads, record_size, .. } = *self.config;
        let converter = Converter::new(self.config.ladder.clone(), &self.config.packing, threads);
        let worker = Worker::new(converter, self.config, self.schema, self.old)?;
        let (mut mark, mut writer) = (resumed.mark, RecordWriter::new(self.config.packing.levels));
        // What the kept records left out is tried again, which gives its reason again.
        let positions = resumed.left_out.iter().copied().chain(mark.samples..spool.len());
        let total = resumed.left_out.len() as u64 + spool.len() - mark.samples;
        let mut meter = Meter::new(watcher, Stage::Packing, Some(total));
        map_in_order(
            threads,
            positions.map(|position| Ok((position, spool.prefetch(position)?))),
            |transcoder, (position, spooled)| Ok((position, worker.work(transcoder, spooled)?)),
            |(position, outcome)| {
                if position == mark.samples {
                    mark.advance(outcome.fingerprint);
                }
                self.take(outcome, &mut writer, outcomes)?;
                mark.shrunk = outcomes.shrunk;
                mark.dropped_transparency = outcomes.dropped_transparency;
                if writer.samples() > 0 && writer.file_len() >= record_size {
                    writer = swap_for_empty(mem::replace(&mut writer, RecordWriter::new(0)), mark)?;
                }
                meter.step()
            },
        )?;
        if writer.samples() > 0 { swap_for_empty(writer, mark).map(drop) } else { Ok(()) }
    }

    fn take(
        &self,
        outcome: Outcome,
        writer: &mut RecordWriter,
        outcomes: &mut Outcomes,
    ) -> Result<()> {
        let ready = match outcome.fate {
            Fate::Ready(ready) => ready,
            Fate::AlreadyPacked => {
                outcomes.already_packed += 1;
                return Ok(());
            }
            Fate::Rejected(reason) => {
                if let Some(class) = self.schema.classes.find(&outcome.label) {
                    outcomes.rejected_by_class[class] += 1;
                }
                let rejection = Rejection::new(outcome.key, reason);
                return self.config.rejections.add(&mut outcomes.rejected, rejection);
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
        sample.source_size = ready.source_size;
        match ready.is_reencoded {
            true => sample.original = &ready.original,
            false => sample.rebuild = &ready.original,
        }
        outcomes.trailing_data += u64::from(image.had_trailing_data);
        outcomes.shrunk += u64::from(ready.is_shrunk);
        outcomes.dropped_transparency += u64::from(ready.dropped_transparency);
        Ok(writer.push(&sample)?)
    }
}
