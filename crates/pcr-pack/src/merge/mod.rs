//! Joins the parts of one source into a dataset, without rewriting a record.

mod join;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pcr_format::{Dataset, MANIFEST_NAME, Manifest, Part, Record};

use crate::error::{Error, Result};
use crate::layout::{GROUP_NAME, is_part_name, is_record_name};
use crate::merge::join::join;
use crate::output::claim::{Claim, Replace, refuse_url};
use crate::output::destination::Opener;
use crate::output::disk::{RealDisk, list};
use crate::output::folder::Folder;
use crate::output::transaction::Transaction;
use crate::progress::{Meter, Stage, Watcher};

/// Joins parts into the dataset `output`. Each of `inputs` is a part, or a folder that holds parts.
///
/// Records are hard-linked, or copied where that fails. Parts that lie in `output` itself are removed
/// once the dataset is whole, and others are left as they are. After a kill, the same call finishes
/// the merge.
pub fn merge(
    inputs: &[impl AsRef<Path>],
    output: impl AsRef<Path>,
    overwrite: bool,
    watcher: &mut dyn Watcher,
) -> Result<Manifest> {
    let inputs: Vec<_> = inputs.iter().map(AsRef::as_ref).collect();
    merge_on(&Folder::opener(Arc::new(RealDisk)), &inputs, output.as_ref(), overwrite, watcher)
}

pub(crate) fn merge_on(
    opener: &Opener,
    inputs: &[&Path],
    folder: &Path,
    overwrite: bool,
    watcher: &mut dyn Watcher,
) -> Result<Manifest> {
    inputs.iter().chain([&folder]).try_for_each(|path| refuse_url(path))?;
    let begin = |replace| {
        Transaction::begin(opener(&Claim { root: folder, subfolders: &[], replace, overwrite })?)
    };
    let old = Dataset::open(folder).ok().map(|dataset| dataset.manifest().clone());
    let old = old.filter(|manifest| manifest.part().is_none());
    if let Some(old) = &old
        && let Some(leftovers) = leftovers_of_merge(old, inputs, folder)
        && !(overwrite && leftovers.is_empty())
    {
        let mut output = begin(Replace::Dataset)?;
        log::warn!("{} was already merged", folder.display());
        output.tidy(old);
        remove_parts(&mut output, &leftovers);
        return Ok(old.clone());
    }

    let parts = open_parts(inputs)?;
    let holds_them = |old: &Manifest| parts.iter().all(|(_, part)| holds(old, part.path()));
    let remedy = match old.as_ref().is_some_and(holds_them) {
        true => {
            "the output already has a dataset with these parts' samples, so remove the parts if \
                 it was merged from them, and otherwise finish the missing ones"
        }
        false => "pack the rest",
    };
    let manifest = join(&parts, remedy)?;
    if parts.iter().any(|(_, dataset)| is_same_folder(dataset.path(), folder)) {
        let cause = "this is one of the parts; choose another folder";
        return Err(Error::Occupied { path: folder.into(), cause });
    }

    // A merge that was killed just after its commit has left this very dataset.
    let may_replace = overwrite || old.as_ref() == Some(&manifest);
    let mut output = begin(if may_replace { Replace::Dataset } else { Replace::Parts })?;
    let mut meter = Meter::new(watcher, Stage::Merging, Some(manifest.records().len() as u64));
    for (_, dataset) in &parts {
        let store = crate::output::open_store(dataset.path(), &Default::default())?;
        for position in 0..dataset.manifest().records().len() {
            // Reading one entry names a record that is missing, short or swapped.
            dataset.with_sample(dataset.manifest().ids(position).start, |_| Ok::<_, Error>(()))?;
            output.adopt_record(position, &*store, &Default::default())?;
            meter.step()?;
        }
    }
    output.commit(&manifest)?;
    let inside = parts.into_iter().filter_map(|(_, part)| name_in(folder, part.path()));
    remove_parts(&mut output, &inside.collect::<Vec<_>>());
    Ok(manifest)
}

/// If `dataset` is what merging `inputs` into `folder` committed, the parts that it has yet to remove.
fn leftovers_of_merge(dataset: &Manifest, inputs: &[&Path], folder: &Path) -> Option<Vec<String>> {
    // Packing a part makes this file and a commit removes it. So without it, no part there is newer
    // than the dataset.
    if folder.join(GROUP_NAME).exists() {
        return None;
    }
    let is_inside = |input: &Path| {
        is_same_folder(input, folder) || name_in(folder, input).is_some_and(|n| is_part_name(&n))
    };
    let (inside, outside): (Vec<&Path>, _) = inputs.iter().partition(|input| is_inside(input));
    let mut names = list(folder).ok()?;
    names.retain(|name| is_part_name(name) && folder.join(name).is_dir());
    let is_merged = !inside.is_empty()
        && names.iter().all(|name| holds(dataset, &folder.join(name)))
        && open_parts(&outside).ok()?.iter().all(|(_, part)| holds(dataset, part.path()));
    is_merged.then_some(names)
}

/// Whether `dataset` has all that is left of the part in this folder.
fn holds(dataset: &Manifest, part: &Path) -> bool {
    let records: HashSet<_> = dataset.records().iter().map(Record::name).collect();
    let is_held = |name: &String| !is_record_name(name) || records.contains(&name[..]);
    let agrees = |part: &Manifest| {
        (part.packing(), part.classes(), part.fields())
            == (dataset.packing(), dataset.classes(), dataset.fields())
    };
    list(part).is_ok_and(|names| names.iter().all(is_held))
        && Dataset::open(part).map_or(true, |part| agrees(part.manifest()))
}

/// The dataset is whole by now, so a part that cannot be removed is no failure.
fn remove_parts(output: &mut Transaction, names: &[String]) {
    for name in names {
        if let Err(error) = output.destination.remove_part(name) {
            log::warn!("{error}; the part is merged, and no longer needed");
        }
    }
}

fn is_same_folder(a: &Path, b: &Path) -> bool {
    matches!((fs::canonicalize(a), fs::canonicalize(b)), (Ok(a), Ok(b)) if a == b)
}

/// The last name of `path`, if it lies directly in `folder`. It need not exist.
fn name_in(folder: &Path, path: &Path) -> Option<String> {
    let path = std::path::absolute(path).ok()?;
    is_same_folder(path.parent()?, folder).then_some(path.file_name()?.to_str()?.into())
}

/// Sorted by index.
fn open_parts(inputs: &[&Path]) -> Result<Vec<(Part, Dataset)>> {
    let mut parts = Vec::new();
    for input in inputs {
        for path in find_parts(input)? {
            let dataset = Dataset::open(&path)?;
            let cause = "this is a whole dataset; only what was packed with `part` can be merged";
            let part = dataset.manifest().part().ok_or_else(|| Error::in_source(&path, cause))?;
            parts.push((part, dataset));
        }
    }
    parts.sort_by_key(|(part, _)| part.index);
    Ok(parts)
}

fn find_parts(input: &Path) -> Result<Vec<PathBuf>> {
    let names = list(input)?;
    let inside = names.iter().filter(|name| is_part_name(name)).map(|name| input.join(name));
    let inside: Vec<_> = inside.filter(|path| path.join(MANIFEST_NAME).exists()).collect();
    match (inside.is_empty(), names.iter().any(|name| name == MANIFEST_NAME)) {
        (false, _) => Ok(inside),
        (true, true) => Ok(vec![input.into()]),
        (true, false) => {
            let cause = "it holds no finished part; give the output of packing with `part`, \
                         or each split's folder in it in turn";
            Err(Error::in_source(input, cause))
        }
    }
}
