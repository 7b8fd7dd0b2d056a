//! Describes a source as it would be packed, from its first items.

use crate::error::Result;
use crate::pack::config::Options;
use crate::pack::schema::Survey;
use crate::sample::item::{Item, Label};
use crate::source::{Description, Example, Source};

const EXAMPLES_OF_A_SPLIT: usize = 3;

pub(crate) fn describe(source: &Source, options: &Options) -> Result<Description> {
    let (mut description, items) = source.preview()?;
    let mut survey = Survey::new(&options.classes, None, false)?;
    let mut samples = Vec::new();
    for (split, item) in items {
        let is_warning = matches!(item, Item::Warning(_));
        match item {
            Item::Sample(mut input) => {
                survey.add_sample(&mut input, true)?;
                samples.push(Example { split, key: input.key, label: input.label });
            }
            Item::OtherSplit(mut input) => survey.add_sample(&mut input, false)?,
            Item::Class(name) => survey.add_class(&name, 0)?,
            Item::Classes(names) => survey.declare(names)?,
            Item::Categories(names) => survey.declare_categories(&names)?,
            Item::Field(name, kind) => survey.declare_field(name, kind)?,
            Item::Rejected(rejection) => description.rejected.push(rejection),
            Item::Note(note) | Item::Warning(note) if !description.notes.contains(&note) => {
                description.warnings.extend(is_warning.then(|| note.clone()));
                description.notes.push(note);
            }
            Item::Note(_)
            | Item::Warning(_)
            | Item::Ignored(_)
            | Item::Dataset(..)
            | Item::FixedClasses(..) => {}
        }
    }
    if description.is_complete && !options.append {
        survey.check_class_list()?;
    }
    let schema = survey.finish();
    description.listed = samples.len() as u64;
    samples.sort_by(|a, b| a.split.cmp(&b.split));
    for split in samples.chunk_by(|a, b| a.split == b.split) {
        // Far apart, since a source is often sorted by class.
        let examples = split.iter().step_by(split.len().div_ceil(EXAMPLES_OF_A_SPLIT));
        description.samples.extend(examples.map(|example| {
            let name =
                schema.classes.find(&example.label).map(|at| schema.classes.names()[at].clone());
            Example { label: name.map_or(example.label.clone(), Label::Class), ..example.clone() }
        }));
    }
    description.classes = schema.classes.names().into();
    description.fields = schema.fields;
    Ok(description)
}
