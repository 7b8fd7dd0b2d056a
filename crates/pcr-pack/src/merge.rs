//! Joins the parts of one source into a dataset, without rewriting a record.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pcr_format::{Dataset, MANIFEST_NAME, Manifest, Part};

use crate::error::{Error, Result};
use crate::layout::is_part_name;
use crate::output::disk::{Disk, RealDisk, list};
use crate::output::folder::{Output, Replace};
use crate::progress::{Meter, Stage, Watcher};

const MISSING_SHOWN: usize = 10;

/// Joins parts into the dataset `output`. Each of `inputs` is a part, or a folder that holds parts.
///
/// Records are hard-linked, or copied where that fails. Parts that lie in `output` itself are removed
/// once the dataset is whole, and others are left as they are.
pub fn merge(
    inputs: &[impl AsRef<Path>],
    output: impl AsRef<Path>,
    overwrite: bool,
    watcher: &mut dyn Watcher,
) -> Result<Manifest> {
    let inputs: Vec<_> = inputs.iter().map(AsRef::as_ref).collect();
    merge_on(Arc::new(RealDisk), &inputs, output.as_ref(), overwrite, watcher)
}

pub(crate) fn merge_on(
    disk: Arc<dyn Disk>,
    inputs: &[&Path],
    folder: &Path,
    overwrite: bool,
    watcher: &mut dyn Watcher,
) -> Result<Manifest> {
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
    let manifest = join(&parts)?;
    let real = |path: &Path| fs::canonicalize(path).ok();
    if parts.iter().any(|(_, dataset)| real(dataset.path()) == real(folder)) {
        let cause = "this is one of the parts; choose another folder";
        return Err(Error::Occupied { path: folder.into(), cause });
    }

    let replace = if overwrite { Replace::Dataset } else { Replace::Parts };
    let mut output = Output::claim(disk, folder, replace)?;
    let mut meter = Meter::new(watcher, Stage::Merging, Some(manifest.records().len() as u64));
    for (_, dataset) in &parts {
        for (position, record) in dataset.manifest().records().iter().enumerate() {
            // Reading one entry names a record that is missing, short or swapped.
            dataset.with_sample(dataset.manifest().ids(position).start, |_| Ok::<_, Error>(()))?;
            output.adopt_record(record, dataset.path())?;
            meter.step()?;
        }
    }
    output.commit(&manifest)?;
    for (_, dataset) in parts {
        let path = dataset.path();
        // The manifest goes first, so that a kill leaves no part with records missing.
        if path.parent().and_then(real) == real(folder)
            && fs::remove_file(path.join(MANIFEST_NAME)).is_ok()
        {
            let _ = fs::remove_dir_all(path);
        }
    }
    Ok(manifest)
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

/// `parts` are sorted by index.
fn join(parts: &[(Part, Dataset)]) -> Result<Manifest> {
    let Some((first, model)) = parts.first() else {
        return Err(Error::Misuse("there are no parts to merge".into()));
    };
    for [(before, earlier), (part, dataset)] in parts.iter().zip(&parts[1..]).map(<[_; 2]>::from) {
        let other = earlier.path().display();
        let cause = match disagreement((before, earlier.manifest()), (part, dataset.manifest())) {
            Some(what) => format!(
                "it disagrees with {other} on {what}; pack every part from one source, with the \
                 same options"
            ),
            None if before.index == part.index => format!("it is the same part as {other}"),
            None => continue,
        };
        return Err(Error::in_source(dataset.path(), cause));
    }
    let is_missing = |index: &u32| parts.binary_search_by_key(index, |(p, _)| p.index).is_err();
    let missing: Vec<_> = (0..first.count).filter(is_missing).take(MISSING_SHOWN).collect();
    if !missing.is_empty() {
        let (found, count) = (parts.len(), first.count);
        return Err(Error::Misuse(format!(
            "only {found} of {count} parts are finished, and not {missing:?}; pack the rest"
        )));
    }
    let model = model.manifest();
    let records = parts.iter().flat_map(|(_, part)| part.manifest().records()).cloned().collect();
    Ok(Manifest::new(model.packing().clone(), model.classes().into(), records)?
        .with_fields(model.fields().iter().map(|field| (field.name().into(), field.kind())))?
        .with_unknown_sections_of(model))
}

fn disagreement(a: (&Part, &Manifest), b: (&Part, &Manifest)) -> Option<&'static str> {
    let (ours, theirs) = (a.1.packing(), b.1.packing());
    let checks = [
        (a.0.count == b.0.count, "the number of parts"),
        (a.1.classes() == b.1.classes(), "the classes"),
        (a.1.fields() == b.1.fields(), "the fields"),
        (ours.seed == theirs.seed, "the seed"),
        (ours.max_side == theirs.max_side, "the longest side"),
        (ours.background == theirs.background, "the background"),
        (ours == theirs, "the ladder"),
        (a.0.listing == b.0.listing, "the source's keys"),
    ];
    checks.into_iter().find(|(agree, _)| !agree).map(|(_, what)| what)
}
