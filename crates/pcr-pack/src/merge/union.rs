//! The classes, fields and settings of a dataset that holds several others.

use pcr_format::{FieldType, LABELS_FIELD, Manifest, Packing};

use crate::error::{Error, Result};
use crate::merge::inputs::Input;
use crate::sample::classes::Classes;
use crate::sample::values;

/// What a dataset's index tells, and its manifest does not.
#[derive(Clone, Copy, Default)]
pub(super) struct Contents {
    /// Whether some sample has a single label.
    pub has_labels: bool,
    /// Whether some sample is decoded from its original at `full`.
    pub decodes_originals: bool,
    /// Whether some sample may have been shrunk by a version that recorded no source size.
    pub lacks_sizes: bool,
}

/// The first dataset's classes and fields keep their numbers, and the others' follow.
pub(super) struct Union {
    pub packing: Packing,
    pub classes: Classes,
    pub fields: Vec<(String, FieldType)>,
}

impl Union {
    pub fn new(inputs: &[Input], contents: &[Contents]) -> Result<Self> {
        let all = Vec::from_iter(inputs.iter().zip(contents.iter().copied()));
        let kinds =
            |(input, contents): &(&Input, Contents)| label_kinds(input.manifest(), *contents);
        for (what, remedy) in [(0, "give both the same kind"), (1, "give both the same form")] {
            if let Some([a, b]) = disagreement(&all, |input| kinds(input)[what]) {
                let cause = format!(
                    "it has {}, and {} has {}; {remedy} of label first",
                    b.1,
                    a.0.shown().display(),
                    a.1
                );
                return Err(Error::in_source(b.0.shown(), cause));
            }
        }
        let mut classes = Classes::default();
        inputs
            .iter()
            .flat_map(|input| input.manifest().classes())
            .for_each(|name| _ = classes.add(name));
        Ok(Self { packing: packing(&all)?, classes, fields: fields(inputs)? })
    }
}

/// Whether the labels are names or integers, and whether a sample has one or several.
fn label_kinds(manifest: &Manifest, contents: Contents) -> [Option<&'static str>; 2] {
    let has_lists =
        manifest.fields().iter().any(|f| (f.name(), f.kind()) == (LABELS_FIELD, FieldType::Ints));
    let form = match contents.has_labels {
        true => Some("one label for each sample"),
        false => has_lists.then_some("several labels for each sample"),
    };
    [
        if manifest.classes().is_empty() {
            form.and(Some("integer labels"))
        } else {
            Some("class names")
        },
        form,
    ]
}

/// Two inputs that give different values. One that gives `None` agrees with any.
fn disagreement<'a, T: PartialEq>(
    all: &[(&'a Input, Contents)],
    value: impl Fn(&(&Input, Contents)) -> Option<T>,
) -> Option<[(&'a Input, T); 2]> {
    let mut values = all.iter().filter_map(|each| Some((each.0, value(each)?)));
    let first = values.next()?;
    values.find(|(_, other)| *other != first.1).map(|other| [first, other])
}

fn packing(all: &[(&Input, Contents)]) -> Result<Packing> {
    // These two decide the pixels of an original each time that it is decoded.
    let rendering = |(input, contents): &(&Input, Contents)| {
        let packing = input.manifest().packing();
        contents.decodes_originals.then_some((packing.background, packing.window))
    };
    if let Some([(first, _), (other, _)]) = disagreement(all, rendering) {
        let cause = format!(
            "it has another background or 16-bit window than {}, and a dataset has one of each; pack it \
             again with the same ones first",
            first.shown().display()
        );
        return Err(Error::in_source(other.shown(), cause));
    }
    let mut packing = all[0].0.manifest().packing().clone();
    if let Some(rendering) = all.iter().find_map(rendering) {
        (packing.background, packing.window) = rendering;
    }
    // No image is shrunk here, so the limit is the largest, and there is none if one dataset has none.
    let sides = all.iter().map(|(input, _)| input.manifest().packing().max_side);
    packing.max_side = sides.collect::<Option<Vec<_>>>().and_then(|sides| sides.into_iter().max());
    // Only its own limit tells a loader that such a dataset's annotations no longer fit its images.
    let loses_limit = |(input, contents): &&(&Input, Contents)| {
        let manifest = input.manifest();
        contents.lacks_sizes
            && !manifest.fields().is_empty()
            && manifest.packing().max_side != packing.max_side
    };
    let cause = "version 0.1 shrank its images without recording their sizes, which its fields may refer \
                 to; pack its source again, or give the other datasets its `max_side` first";
    all.iter()
        .find(loses_limit)
        .map_or(Ok(()), |(input, _)| Err(Error::in_source(input.shown(), cause)))?;
    Ok(packing)
}

/// A field gets the narrowest type of number that holds the values of all datasets.
fn fields(inputs: &[Input]) -> Result<Vec<(String, FieldType)>> {
    let mut fields: Vec<(String, FieldType)> = Vec::new();
    for input in inputs {
        for field in input.manifest().fields() {
            let (name, own) = (field.name(), field.kind());
            let Some((_, kind)) = fields.iter_mut().find(|(other, _)| other == name) else {
                fields.push((name.into(), own));
                continue;
            };
            let is_close =
                |wide: &FieldType| *wide != FieldType::Json || [own, *kind].contains(wide);
            *kind = values::widen(*kind, own).filter(is_close).ok_or_else(|| {
                let cause = format!(
                    "its field {name:?} is {own}, and that of an earlier dataset is {kind}; edit one to drop \
                     or replace the field first"
                );
                Error::in_source(input.shown(), cause)
            })?;
        }
    }
    Ok(fields)
}
