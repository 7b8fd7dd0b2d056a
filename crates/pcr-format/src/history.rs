//! What edits replaced, so that a job which was saved before them finds its samples again.

use std::collections::BTreeMap;

use crate::wire::Reader;
use crate::{Digest, FieldType, Manifest, Record, Result};

/// The oldest edits are forgotten once there are more than this, ...
const MAX_EDITS: usize = 1000;
/// ... or once they list more records than this and than four times the dataset's.
const MAX_ROWS: usize = 65_536;

/// What has become of a dataset since it had some id.
#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Earlier {
    /// Its samples all have the ids that they had. Their labels and fields may have changed.
    Kept {
        /// Today's records of those samples.
        manifest: Box<Manifest>,
        /// Where the last level of each of these records ended then. The order of an epoch depends on it.
        level_bytes: Vec<u64>,
    },
    /// Some of its samples were removed, which gave others new ids.
    Removed {
        /// How many.
        samples: u64,
    },
}

/// One edit that replaced records.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Edit {
    /// The dataset's id and number of records just after the edit. They tie it to those records, so
    /// a writer that carries it along without understanding it cannot make it untrue.
    id: Digest,
    records: u32,
    replaced: Vec<Replaced>,
}

/// A record as it was before an edit.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Replaced {
    position: u32,
    digest: Digest,
    level_bytes: u64,
    removed: u32,
    /// 0 if no record took its place.
    remaining: u32,
}

/// A record as it was at some time, and how many of its samples have been removed since.
struct Past {
    digest: Digest,
    level_bytes: u64,
    removed: u64,
}

impl Edit {
    pub fn parse(reader: &mut Reader<'_>) -> Result<Self> {
        let (id, records, rows) = (Digest(reader.array()?), reader.u32()?, reader.u32()?);
        let row = |_| {
            Ok(Replaced {
                position: reader.u32()?,
                digest: Digest(reader.array()?),
                level_bytes: reader.u64()?,
                removed: reader.u32()?,
                remaining: reader.u32()?,
            })
        };
        Ok(Self { id, records, replaced: (0..rows).map(row).collect::<Result<_>>()? })
    }

    pub fn put(&self, out: &mut Vec<u8>) {
        out.extend(self.id.0);
        out.extend([self.records, self.replaced.len() as u32].map(u32::to_le_bytes).as_flattened());
        for row in &self.replaced {
            out.extend(row.position.to_le_bytes());
            out.extend(row.digest.0);
            out.extend(row.level_bytes.to_le_bytes());
            out.extend([row.removed, row.remaining].map(u32::to_le_bytes).as_flattened());
        }
    }

    /// The records before the edit, unless `after` does not start with those that it left.
    fn undo(&self, mut after: Vec<Past>) -> Option<Vec<Past>> {
        after.truncate(self.records as usize);
        if ids(&after).last()? != self.id {
            return None;
        }
        let (mut after, mut before) = (after.into_iter(), Vec::new());
        for &Replaced { position, digest, level_bytes, removed, remaining } in &self.replaced {
            let untouched = (position as usize).checked_sub(before.len())?;
            before.extend(after.by_ref().take(untouched));
            let removed_later = if remaining > 0 { after.next()?.removed } else { 0 };
            before.push(Past { digest, level_bytes, removed: removed_later + u64::from(removed) });
        }
        before.extend(after);
        Some(before)
    }
}

/// The id of the dataset that ends with each record in turn.
fn ids(records: &[Past]) -> impl Iterator<Item = Digest> {
    records.iter().scan(Digest::ZERO, |id, record| {
        *id = id.chain(record.digest);
        Some(*id)
    })
}

impl Manifest {
    /// The dataset after an edit, which its history then tells of.
    ///
    /// `replacements` has the new record for each position that changed, or `None` if no sample is left there.
    #[doc(hidden)]
    pub fn edited(
        &self,
        classes: Vec<String>,
        fields: Vec<(String, FieldType)>,
        mut replacements: BTreeMap<usize, Option<Record>>,
    ) -> Result<Self> {
        let (mut records, mut replaced) = (Vec::new(), Vec::new());
        for (position, old) in self.records().iter().enumerate() {
            let Some(new) = replacements.remove(&position) else {
                records.push(old.clone());
                continue;
            };
            let remaining = new.as_ref().map_or(0, Record::samples);
            replaced.push(Replaced {
                position: position as u32,
                digest: old.digest(),
                level_bytes: old.level_end(self.levels()),
                removed: old.samples().saturating_sub(remaining),
                remaining,
            });
            records.extend(new);
        }
        let mut edited = Self::new(self.packing().clone(), classes, records)?
            .with_fields(fields)?
            .with_unknown_sections_of(self);
        if !replaced.is_empty() {
            let records = edited.records().len() as u32;
            edited.history.push(Edit { id: edited.id(), records, replaced });
            edited.forget_old_edits(MAX_ROWS.max(4 * self.records().len()));
        }
        Ok(edited)
    }

    fn forget_old_edits(&mut self, max_rows: usize) {
        let mut rows = 0;
        let fits = |edit: &&Edit| {
            rows += edit.replaced.len();
            rows <= max_rows
        };
        let kept = self.history.iter().rev().take(MAX_EDITS).take_while(fits).count();
        self.history.drain(..self.history.len() - kept);
    }

    /// What has become of the dataset `id`, if appends and edits made this one of it, or it is this one.
    #[doc(hidden)]
    pub fn earlier(&self, id: Digest) -> Option<Earlier> {
        let present = |record: &Record| {
            let level_bytes = record.level_end(self.levels());
            Past { digest: record.digest(), level_bytes, removed: 0 }
        };
        let mut records: Vec<_> = self.records().iter().map(present).collect();
        let mut edits = self.history.iter().rev().take(MAX_EDITS);
        let last = loop {
            if let Some(last) = ids(&records).position(|then| then == id) {
                break last;
            }
            records = edits.next()?.undo(records)?;
        };
        let then = &records[..=last];
        Some(match then.iter().map(|record| record.removed).sum() {
            0 => Earlier::Kept {
                manifest: self.first_records(then.len())?.into(),
                level_bytes: then.iter().map(|record| record.level_bytes).collect(),
            },
            samples => Earlier::Removed { samples },
        })
    }

    /// The digests of the records that edits have replaced. A later edit may have brought one back.
    #[doc(hidden)]
    pub fn replaced_records(&self) -> impl Iterator<Item = Digest> {
        self.history.iter().flat_map(|edit| &edit.replaced).map(|row| row.digest)
    }
}
