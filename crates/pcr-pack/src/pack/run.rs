//! The second half of packing: transcode in shuffled order, write records, and describe them.

use std::sync::Arc;

use pcr_format::{Manifest, Record};
use pcr_store::Store;

use crate::check::duplicates;
use crate::check::reader::SampleReader;
use crate::error::{Error, Rejection, Result};
use crate::output::journal::Mark;
use crate::output::transaction::Transaction;
use crate::pack::config::Config;
use crate::pack::listing::Listing;
use crate::pack::records::{Outcomes, Records};
use crate::pack::rejections::{RejectionPolicy, Tally, too_many};
use crate::pack::resume::resume;
use crate::pack::schema::Schema;
use crate::pack::spool::{Shuffled, Spool};
use crate::pack::summary::Summary;
use crate::progress::Watcher;

/// What is settled once the source has been listed.
pub(crate) struct Run {
    pub config: Config,
    /// The dataset that is being appended to.
    pub old: Option<Arc<dyn Store>>,
    pub schema: Schema,
    pub listing: Listing,
}

/// A dataset whose records are all on the disk.
pub(crate) struct Prepared {
    output: Transaction,
    rejections: RejectionPolicy,
    pub summary: Summary,
}

impl Prepared {
    pub fn commit(self) -> Result<Summary> {
        let Self { mut output, rejections, mut summary } = self;
        output.commit(&summary.manifest)?;
        let first_new = summary.manifest.samples() - summary.added;
        if first_new > 0 && summary.added > 0 {
            summary.duplicates =
                duplicates::find(SampleReader::new(&*output.dataset()?), first_new)?;
            summary.notes.extend(duplicates::warning(&summary.duplicates));
            summary.warnings.extend(duplicates::warning(&summary.duplicates));
        }
        summary.rejected.sort();
        summary.rejects_list = rejections.list(&summary.rejected, &mut output);
        Ok(summary)
    }
}

impl Run {
    pub fn pack(
        self,
        spool: Spool,
        rejected: Vec<Rejection>,
        mut output: Transaction,
        watcher: &mut dyn Watcher,
    ) -> Result<Prepared> {
        let summary = self.summarise(spool.into_shuffled()?, rejected, &mut output, watcher);
        if matches!(summary, Err(Error::Rejected { .. })) {
            output.roll_back();
        }
        let rejections = self.config.rejections;
        let summary = summary.map_err(|error| rejections.list_for(error, &mut output))?;
        Ok(Prepared { summary, output, rejections })
    }

    fn summarise(
        &self,
        mut spool: Shuffled,
        rejected: Vec<Rejection>,
        output: &mut Transaction,
        watcher: &mut dyn Watcher,
    ) -> Result<Summary> {
        let (record_size, start) = (self.config.record_size, self.first_mark()?);
        let resumed = resume(output, &mut spool, start, record_size, watcher)?;
        let mut outcomes = Outcomes {
            rejected,
            rejected_by_class: vec![0; self.schema.counts.len()],
            trailing_data: resumed.trailing_data,
            shrunk: resumed.mark.shrunk,
            dropped_transparency: resumed.mark.dropped_transparency,
            already_packed: 0,
        };
        let records =
            Records { config: &self.config, schema: &self.schema, old: self.old.as_deref() };
        let written = records.write(spool, &resumed, &mut outcomes, output, watcher)?;
        let samples = |records: &[Record]| records.iter().map(|r| u64::from(r.samples())).sum();
        let kept = samples(&resumed.records);
        let added = kept + samples(&written);

        let rejected = outcomes.rejected.len() as u64;
        let all = Tally { packed: added + outcomes.already_packed, rejected };
        let lost_classes = self.classes_where(&outcomes, |t| t.packed == 0 && t.rejected > 0);
        // Some parts of a small source are empty.
        let is_idle = self.config.share.is_some()
            && self.listing.samples > 0
            && all.packed + all.rejected == 0;
        if let Some(cause) = self
            .config
            .rejections
            .on_error
            .objection(all, &lost_classes, &outcomes.rejected)
            .filter(|_| !is_idle)
        {
            return Err(too_many(cause, outcomes.rejected));
        }
        let has_labels = !self.schema.has_only_categories();
        Ok(Summary {
            path: output.location().into(),
            manifest: self.manifest([resumed.records, written].concat(), self.listing)?,
            added,
            kept,
            already_packed: outcomes.already_packed,
            empty_classes: self.classes_where(&outcomes, |tally| has_labels && tally.packed == 0),
            rejected: outcomes.rejected,
            rejects_list: None,
            ignored: Vec::new(),
            warnings: Vec::new(),
            duplicates: Vec::new(),
            notes: self.note_on_new_classes().into_iter().collect(),
            trailing_data: outcomes.trailing_data,
            shrunk: outcomes.shrunk,
            dropped_transparency: outcomes.dropped_transparency,
        })
    }

    /// The old dataset's records, if any, and then `new`.
    fn manifest(&self, new: Vec<Record>, listing: Listing) -> Result<Manifest> {
        let old = self.old.as_deref().map(Store::manifest);
        let mut records = old.map_or(Vec::new(), |old| old.records().into());
        let run = records.iter().map(|record| record.run().saturating_add(1)).max().unwrap_or(0);
        let is_fitted = self.config.ladder.is_fitted();
        let describe = |record: Record| record.with_run(run).with_fitted_for_midpoint(is_fitted);
        records.extend(new.into_iter().map(describe));
        let classes = self.schema.classes.names().into();
        let manifest = Manifest::new(self.config.packing.clone(), classes, records)?
            .with_fields(self.schema.fields.clone())?;
        let manifest = old.into_iter().fold(manifest, Manifest::with_unknown_sections_of);
        let part = self.config.share.map(|share| listing.part(share));
        Ok(part.into_iter().try_fold(manifest, Manifest::with_part)?)
    }

    fn first_mark(&self) -> Result<Mark> {
        // The journal checks this part's own samples, so a change in another part costs it nothing.
        let manifest = self.manifest(Vec::new(), self.listing.keys_only())?;
        Ok(Mark::new(self.config.fingerprint(&manifest.to_bytes())))
    }

    /// The classes of the old dataset have samples of their own, and are never among these.
    fn classes_where(&self, outcomes: &Outcomes, wanted: impl Fn(Tally) -> bool) -> Vec<String> {
        let old = self.old.as_ref().map_or(0, |old| old.manifest().classes().len());
        let tallies = (self.schema.counts.iter().zip(&outcomes.rejected_by_class))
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
