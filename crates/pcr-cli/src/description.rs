//! How `pcr pack` understood its source, as lines of text and as JSON.

use pcr_pack::source::{Description, Example, Label};
use serde::Serialize;

use crate::units::counted;

const SHOWN_CLASSES: usize = 10;

pub fn lines(description: &Description) -> Vec<String> {
    let Description { splits, classes, fields, samples, listed, is_complete, .. } = description;
    let formats: Vec<_> = description.formats.iter().map(ToString::to_string).collect();
    let mut lines = vec![format!("Source: {}", formats.join(" and "))];
    lines.extend(description.evidence.iter().map(|line| format!("  {line}")));
    let mut add = |name: &str, value: String| {
        lines.extend((!value.is_empty()).then(|| format!("{name}: {value}")));
    };
    add("Splits", splits.join(", "));
    add("Image column", description.image_column.clone().unwrap_or_default());
    add("Label column", description.label_column.clone().unwrap_or_default());
    let so_far = if *is_complete { "" } else { " so far" };
    let more = if classes.len() > SHOWN_CLASSES { ", …" } else { "" };
    let shown = classes[..classes.len().min(SHOWN_CLASSES)].join(", ");
    add(
        "Classes",
        match classes.len() {
            0 if samples.iter().all(|sample| sample.label == Label::None) => {
                "none, and no labels".into()
            }
            0 => "none, since the labels are integers".into(),
            count => format!("{count}{so_far} ({shown}{more})"),
        },
    );
    let fields: Vec<_> = fields.iter().map(|(name, kind)| format!("{name} ({kind})")).collect();
    add("Fields", fields.join(", "));
    let count = counted(*listed, "sample");
    lines.push(if *is_complete {
        format!("{count}, such as:")
    } else {
        format!("The first {count} include:")
    });
    lines.extend(samples.iter().map(|Example { split, key, label, .. }| {
        let split = split.as_ref().map(|split| format!("[{split}] ")).unwrap_or_default();
        let label = Some(label.to_string()).filter(|label| !label.is_empty());
        format!("  {split}{key} → {}", label.as_deref().unwrap_or("no label"))
    }));
    lines
}

#[derive(Serialize)]
pub struct SourceJson<'a> {
    formats: Vec<String>,
    evidence: &'a [String],
    splits: &'a [String],
    image_column: &'a Option<String>,
    label_column: &'a Option<String>,
    classes: &'a [String],
    fields: serde_json::Map<String, serde_json::Value>,
    samples: Vec<ExampleJson<'a>>,
    listed: u64,
    complete: bool,
}

#[derive(Serialize)]
struct ExampleJson<'a> {
    split: &'a Option<String>,
    key: &'a str,
    label: serde_json::Value,
}

impl<'a> SourceJson<'a> {
    pub fn new(description: &'a Description) -> Self {
        let example = |Example { split, key, label, .. }: &'a Example| ExampleJson {
            split,
            key,
            label: to_json(label),
        };
        Self {
            formats: description.formats.iter().map(ToString::to_string).collect(),
            evidence: &description.evidence,
            splits: &description.splits,
            image_column: &description.image_column,
            label_column: &description.label_column,
            classes: &description.classes,
            fields: description
                .fields
                .iter()
                .map(|(name, kind)| (name.clone(), kind.to_string().into()))
                .collect(),
            samples: description.samples.iter().map(example).collect(),
            listed: description.listed,
            complete: description.is_complete,
        }
    }
}

fn to_json(label: &Label) -> serde_json::Value {
    match label {
        Label::Class(name) => name.as_str().into(),
        Label::Integer(value) => (*value).into(),
        Label::Several(labels) => labels.iter().map(to_json).collect(),
        _ => serde_json::Value::Null,
    }
}
