//! Joins the parts of one source, without rewriting a record.

use std::collections::HashSet;
use std::path::Path;

use pcr_format::{Manifest, Record};
use pcr_store::Request;

use crate::error::{Error, Result};
use crate::layout::{GROUP_NAME, is_part_name, is_record_name};
use crate::merge::inputs::{Access, Input, Output, part_folders};
use crate::merge::join::join;
use crate::output::claim::Replace;
use crate::output::transaction::Transaction;
use crate::progress::{Meter, Stage, Watcher};

/// `old` is the dataset that the output has.
pub(super) fn merge_parts(
    inputs: Vec<Input>,
    access: Access<'_>,
    output: &Output<'_>,
    old: Option<&Manifest>,
    watcher: &mut dyn Watcher,
) -> Result<Manifest> {
    let cause =
        "this is a whole dataset, and others are parts; merge the parts by themselves first";
    let with_part = |input: Input| match input.manifest().part() {
        Some(part) => Ok((part, input)),
        None => Err(Error::in_source(input.shown(), cause)),
    };
    let mut parts = inputs.into_iter().map(with_part).collect::<Result<Vec<_>>>()?;
    parts.sort_by_key(|(part, _)| part.index);
    let holds_them = |old| parts.iter().all(|(_, part)| holds(old, &part.path, access));
    let remedy = match old.is_some_and(holds_them) {
        true => {
            "the output already has a dataset with these parts' samples, so remove the parts if \
                 it was merged from them, and otherwise finish the missing ones"
        }
        false => "pack the rest",
    };
    let manifest = join(&parts, remedy)?;
    if let Some((_, part)) = parts.iter().find(|(_, part)| output.is(&part.path)) {
        let cause = "this is one of the parts; choose another folder";
        return Err(Error::Occupied { path: part.shown().into(), cause });
    }

    // A merge that was killed just after its commit has left this very dataset.
    let may_replace = output.overwrite || old == Some(&manifest);
    let mut transaction =
        output.begin(if may_replace { Replace::Dataset } else { Replace::Parts })?;
    let mut meter = Meter::new(watcher, Stage::Merging, Some(manifest.records().len() as u64));
    for (_, Input { store, .. }) in &parts {
        for (position, record) in store.manifest().records().iter().enumerate() {
            // Reading its start names a record that is missing, short or swapped.
            let (range, mut start) = (0..record.index_range(0..1).end, Vec::new());
            store.read(&[Request { record: position, range }], &mut start, access.cancel)?;
            record.check_header(&start[0]).map_err(|error| error.within(store.location()))?;
            transaction.adopt_record(position, &**store, access.cancel)?;
            meter.step()?;
        }
    }
    transaction.commit(&manifest)?;
    let inside = parts.iter().filter_map(|(_, part)| output.name_of(&part.path));
    remove_parts(&mut transaction, &inside.collect::<Vec<_>>());
    Ok(manifest)
}

/// If `old` is what merging `inputs` committed, removes the parts that are left, and returns true.
/// `names` are those in the output.
pub(super) fn finish_earlier_merge(
    inputs: &[&Path],
    access: Access<'_>,
    output: &Output<'_>,
    (names, old): (&[String], &Manifest),
) -> Result<bool> {
    let is_inside = |input: &Path| {
        output.is(input) || output.name_of(input).is_some_and(|name| is_part_name(&name))
    };
    let (inside, outside): (Vec<&Path>, _) = inputs.iter().partition(|input| is_inside(input));
    let left = Vec::from_iter(part_folders(names).cloned());
    let is_held_part =
        |input: &Input| input.manifest().part().is_some() && holds(old, &input.path, access);
    // Packing a part makes the group's file and a commit removes it. So without it, no part there is
    // newer than the dataset.
    let may_be_merged = !inside.is_empty() && names.iter().all(|name| name != GROUP_NAME);
    let is_merged = may_be_merged
        && (!output.overwrite || !left.is_empty())
        && left.iter().all(|name| holds(old, &output.path.join(name), output.access))
        && access.open_all(&outside).is_ok_and(|parts| parts.iter().all(is_held_part));
    if is_merged {
        let mut transaction = output.begin(Replace::Dataset)?;
        log::warn!("{} was already merged", transaction.location().display());
        transaction.tidy(old);
        remove_parts(&mut transaction, &left);
    }
    Ok(is_merged)
}

/// Whether `dataset` has all that is left of the part in this folder.
fn holds(dataset: &Manifest, part: &Path, access: Access<'_>) -> bool {
    let records: HashSet<_> = dataset.records().iter().map(Record::name).collect();
    let is_held = |name: &String| !is_record_name(name) || records.contains(&name[..]);
    let agrees = |part: &Manifest| {
        (part.packing(), part.classes(), part.fields())
            == (dataset.packing(), dataset.classes(), dataset.fields())
    };
    access.list(part).is_ok_and(|names| names.iter().all(is_held))
        && access.open(part).map_or(true, |part| agrees(part.manifest()))
}

/// The dataset is whole by now, so a part that cannot be removed is no failure.
fn remove_parts(output: &mut Transaction, names: &[String]) {
    for name in names {
        if let Err(error) = output.destination.remove_part(name) {
            log::warn!("{error}; the part is merged, and no longer needed");
        }
    }
}
