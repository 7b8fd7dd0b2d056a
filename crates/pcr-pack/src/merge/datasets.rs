//! Joins whole datasets, one after another.

use std::collections::BTreeSet;

use pcr_format::{MAX_KEY_BYTES, Manifest, Record, Section};
use pcr_store::Cancel;

use crate::check::heads::for_each_head_entry;
use crate::error::{Error, Result};
use crate::merge::inputs::{Input, Output};
use crate::merge::member::Member;
use crate::merge::union::{Contents, Union};
use crate::output::claim::Replace;
use crate::output::transaction::Transaction;
use crate::progress::{Meter, Stage, Watcher};
use crate::sample::key::key_hash;
use crate::source::names::some_of;

/// `old` is the dataset that the output has.
pub(super) fn merge_datasets(
    inputs: &[Input],
    prefixes: &[String],
    output: &Output<'_>,
    old: Option<&Manifest>,
    watcher: &mut dyn Watcher,
) -> Result<Manifest> {
    if let Some(input) = inputs.iter().find(|input| output.is(&input.path)) {
        let cause = "this is a whole dataset that is being merged, and a merge leaves those as they are; \
                     choose another output";
        return Err(Error::Occupied { path: input.shown().into(), cause });
    }
    if ![0, inputs.len()].contains(&prefixes.len()) {
        let cause = format!(
            "give a `key_prefix` for each of the {} datasets; it may be empty",
            inputs.len()
        );
        return Err(Error::Misuse(cause));
    }
    let prefix = |at: usize| prefixes.get(at).map_or("", String::as_str);
    let cancel = output.access.cancel;
    let contents = survey(inputs, &prefix, cancel, watcher)?;
    let union = Union::new(inputs, &contents)?;
    let member = |(at, input)| Member::new(input, contents[at], prefix(at), &union);
    let members = inputs.iter().enumerate().map(member).collect::<Result<Vec<_>>>()?;

    // A merge that was killed just after its commit has left this very dataset. The records that would
    // be rewritten are not known yet, so that is made sure of before the commit.
    let samples: u64 = inputs.iter().map(|input| input.manifest().samples()).sum();
    let may_be_done = old.is_some_and(|old| old.samples() == samples);
    let may_replace = output.overwrite || may_be_done;
    let mut transaction =
        output.begin(if may_replace { Replace::Dataset } else { Replace::Nothing })?;
    let expected = old.filter(|_| !output.overwrite);
    let records = add_records(&members, expected, &mut transaction, cancel, watcher)?;
    let manifest = Manifest::new(union.packing.clone(), union.classes.names().into(), records)?
        .with_fields(union.fields.clone())?
        .with_unknown_sections_of(inputs[0].manifest());
    if expected.is_some_and(|old| *old != manifest) {
        return Err(occupied(&transaction));
    }
    transaction.commit(&manifest)?;
    Ok(manifest)
}

/// With `expected`, it writes nothing, and fails at the first record that this dataset lacks.
fn add_records(
    members: &[Member<'_>],
    expected: Option<&Manifest>,
    output: &mut Transaction,
    cancel: &Cancel,
    watcher: &mut dyn Watcher,
) -> Result<Vec<Record>> {
    let total = members.iter().map(|member| member.input.manifest().records().len() as u64).sum();
    let mut meter = Meter::new(watcher, Stage::Merging, Some(total));
    let mut records: Vec<Record> = Vec::new();
    for member in members {
        // Later runs come later in source order, as appends do.
        let first_run =
            records.iter().map(|record| record.run().saturating_add(1)).max().unwrap_or(0);
        for (position, old) in member.input.manifest().records().iter().enumerate() {
            let (new, file) = member.rewrite(position, cancel)?.unzip();
            let record =
                new.unwrap_or_else(|| old.clone()).with_run(first_run.saturating_add(old.run()));
            match (expected, file) {
                (Some(there), _) if there.records().get(records.len()) == Some(&record) => {}
                (Some(_), _) => return Err(occupied(output)),
                (None, Some(file)) => output.store_record(&record, file.into())?,
                (None, None) => output.adopt_record(position, &*member.input.store, cancel)?,
            }
            records.push(record);
            meter.step()?;
        }
    }
    Ok(records)
}

fn occupied(output: &Transaction) -> Error {
    let cause = "a dataset is already there; choose another folder, or pass `overwrite`";
    Error::Occupied { path: output.location().into(), cause }
}

/// Tells what each dataset holds, and fails unless all keys differ.
fn survey<'a>(
    inputs: &[Input],
    prefix: &dyn Fn(usize) -> &'a str,
    cancel: &Cancel,
    watcher: &mut dyn Watcher,
) -> Result<Vec<Contents>> {
    let (mut all, mut hashes) = (Vec::new(), Vec::new());
    let whole = |at, key: &str| [prefix(at), key].concat();
    for (at, input) in inputs.iter().enumerate() {
        let (mut contents, mut longest) = (Contents::default(), 0);
        for_each_head_entry(&*input.store, cancel, watcher, |_, key, entry| {
            hashes.push(key_hash(0, &whole(at, key)));
            longest = longest.max(key.len());
            contents.has_labels |= entry.label().is_some();
            let (width, height) = entry.size();
            contents.lacks_sizes |= entry.is_reencoded()
                && input.manifest().packing().max_side == Some(width.max(height))
                && entry.range(Section::SourceSize).is_empty();
            contents.decodes_originals |= !entry.range(Section::Original).is_empty();
        })?;
        if prefix(at).len() + longest > MAX_KEY_BYTES {
            let cause =
                format!("a key has up to {MAX_KEY_BYTES} bytes; give a shorter `key_prefix`");
            return Err(Error::in_source(input.shown(), cause));
        }
        all.push(contents);
    }
    hashes.sort_unstable();
    let repeated: BTreeSet<_> =
        hashes.windows(2).filter(|two| two[0] == two[1]).map(|two| two[0]).collect();
    if repeated.is_empty() {
        return Ok(all);
    }
    let mut keys = BTreeSet::new();
    for (at, input) in inputs.iter().enumerate() {
        for_each_head_entry(&*input.store, cancel, watcher, |_, key, _| {
            keys.extend(Some(whole(at, key)).filter(|key| repeated.contains(&key_hash(0, key))));
        })?;
    }
    Err(Error::Misuse(format!(
        "the datasets have keys in common: {}; pass a `key_prefix` for each dataset to keep all samples, \
         or first remove those keys from all but one",
        some_of(keys)
    )))
}
