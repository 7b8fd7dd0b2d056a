//! Rewrites records, commits them, and deletes the old ones, in an order that survives a kill.
//!
//! Before the commit, the journal gets a note of the request and of the new manifest. The note is
//! deleted last. A run that finds its own note has only the deleting left to do.

use std::collections::{BTreeMap, HashSet};
use std::io;

use pcr_format::{MANIFEST_NAME, Manifest, Record};
use pcr_store::{Cancel, Store};

use crate::edit::plan::Plan;
use crate::edit::request::Request;
use crate::edit::summary::EditSummary;
use crate::error::{Error, Result};
use crate::layout::{JOURNAL_NAME, is_part_name};
use crate::output::transaction::{Transaction, read_unchecked_record};
use crate::progress::{Meter, Stage, Watcher};

#[derive(Debug, thiserror::Error)]
#[error(
    "its changes are committed, but replaced records with the old data are still there ({0}); fix that, \
     and run the edit again"
)]
struct NotDeleted(#[source] Error);

pub(super) fn run(
    mut output: Transaction,
    request: &Request,
    cancel: &Cancel,
    watcher: &mut dyn Watcher,
) -> Result<EditSummary> {
    let store = output.dataset()?;
    let (old, fingerprint) = (store.manifest(), request.fingerprint());
    if output.old_manifest().map(Manifest::parse).transpose()?.as_ref() != Some(old) {
        let cause = "something else is changing this dataset; wait for it, and run again";
        return Err(Error::Occupied { path: output.location().into(), cause });
    }
    if output.read_journal() == note(fingerprint, old) {
        clean_up(&mut output)?;
        return Ok(EditSummary { already_committed: true, ..EditSummary::unchanged(old) });
    }
    let names = output.destination.list()?;
    finish_earlier_edits(&mut output, old, &names)?;

    let mut plan = Plan::new(&*store, request, cancel, watcher)?;
    let summary = std::mem::take(&mut plan.summary);
    let is_part = |name: &String| is_part_name(name) && !name.contains('.');
    if summary.removed > 0 && names.iter().any(is_part) {
        let cause =
            "it also holds parts, which may have the samples to remove; merge or delete them first";
        return Err(Error::Occupied { path: output.location().into(), cause });
    }
    let committed = rewrite(&mut output, &*store, plan, cancel, watcher).and_then(|new| {
        if new == *old {
            return Ok(false);
        }
        output.destination.start_journal(0)?;
        output.destination.extend_journal(&note(fingerprint, &new))?;
        output.publish(&new).map(|()| true)
    });
    match committed {
        Ok(true) => clean_up(&mut output)?,
        Ok(false) => {}
        Err(error) => {
            // A failure just after the manifest was replaced must leave the note for the next run.
            let present = output.destination.read(MANIFEST_NAME);
            if present.is_ok_and(|present| present.as_deref() == output.old_manifest()) {
                output.roll_back();
            }
            return Err(error);
        }
    }
    Ok(summary)
}

/// Stores the new records, one at a time, and returns the manifest that names them.
fn rewrite(
    output: &mut Transaction,
    store: &dyn Store,
    plan: Plan,
    cancel: &Cancel,
    watcher: &mut dyn Watcher,
) -> Result<Manifest> {
    let (old, mut replacements) = (store.manifest(), BTreeMap::new());
    let mut meter = Meter::new(watcher, Stage::Editing, Some(plan.records.len() as u64));
    for (position, changes) in plan.records {
        let record = &old.records()[position];
        let old_file = read_unchecked_record(store, position, cancel)?;
        let new = changes.apply(record, &old_file, old.levels(), &plan.field_numbers);
        let (new, file) = new.map_err(|error| error.within(store.location()))?.unzip();
        // A field that is dropped and set again may come out as it was.
        if new.as_ref() != Some(record) {
            new.iter()
                .zip(file)
                .try_for_each(|(new, file)| output.store_record(new, file.into()))?;
            replacements.insert(position, new);
        }
        meter.step()?;
    }
    Ok(old.edited(plan.classes, plan.fields, replacements)?)
}

fn note(request: blake3::Hash, manifest: &Manifest) -> Vec<u8> {
    blake3::keyed_hash(request.as_bytes(), &manifest.to_bytes()).as_bytes().into()
}

/// Deletes every record that the manifest does not name, since any may hold a removed sample.
fn clean_up(output: &mut Transaction) -> Result<()> {
    let deleted = output.remove_unnamed().and_then(|()| output.destination.remove(JOURNAL_NAME));
    deleted.map_err(|error| not_deleted(output, "finish the edit of", error))
}

/// Deletes the records that an edit replaced before it was killed. `names` are the files that are there.
fn finish_earlier_edits(
    output: &mut Transaction,
    manifest: &Manifest,
    names: &[String],
) -> Result<()> {
    let mut replaced: HashSet<_> = manifest.replaced_records().map(Record::name_for).collect();
    manifest.records().iter().for_each(|record| _ = replaced.remove(record.name()));
    let left = Vec::from_iter(names.iter().filter(|name| replaced.contains(*name)));
    let deleted = left.iter().try_for_each(|name| output.destination.remove(name));
    deleted.map_err(|error| not_deleted(output, "finish an earlier edit of", error))?;
    if !left.is_empty() {
        let location = output.location().display();
        log::warn!(
            "an earlier edit of {location} was interrupted after its commit; its old records are now deleted"
        );
    }
    Ok(())
}

fn not_deleted(output: &Transaction, action: &'static str, error: Error) -> Error {
    let cause = io::Error::new(error.kind(), NotDeleted(error));
    Error::Io { action, path: output.location().into(), cause }
}
