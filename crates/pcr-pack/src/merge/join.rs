//! Checks that parts belong together, and makes one manifest of theirs.

use pcr_format::{Manifest, Part};

use crate::error::{Error, Result};
use crate::merge::inputs::Input;
use crate::pack::listing::same_keys;

const MISSING_SHOWN: usize = 10;

/// `parts` are sorted by index. `remedy` says what to do if some are missing.
pub(super) fn join(parts: &[(Part, Input)], remedy: &str) -> Result<Manifest> {
    let Some((first, model)) = parts.first() else {
        return Err(Error::Misuse("there are no parts to merge".into()));
    };
    for [(before, earlier), (part, dataset)] in parts.iter().zip(&parts[1..]).map(<[_; 2]>::from) {
        let other = earlier.shown().display();
        let cause = match disagreement((before, earlier.manifest()), (part, dataset.manifest())) {
            Some(what) => format!(
                "it disagrees with {other} on {what}; pack every part again, from one source and \
                 with the same options and version of PCR"
            ),
            None if before.index == part.index => format!("it is the same part as {other}"),
            None => continue,
        };
        return Err(Error::in_source(dataset.shown(), cause));
    }
    let is_missing = |index: &u32| parts.binary_search_by_key(index, |(p, _)| p.index).is_err();
    let missing: Vec<_> = (0..first.count).filter(is_missing).take(MISSING_SHOWN).collect();
    if !missing.is_empty() {
        let (found, count) = (parts.len(), first.count);
        return Err(Error::Misuse(format!(
            "only {found} of {count} parts are finished, and not {missing:?}; {remedy}"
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
        (ours.window == theirs.window, "the 16-bit window"),
        (ours == theirs, "the ladder"),
        (same_keys(*a.0, *b.0), "the source's keys"),
        (a.0.listing == b.0.listing, "some sample's label, fields or image"),
    ];
    checks.into_iter().find(|(agree, _)| !agree).map(|(_, what)| what)
}
