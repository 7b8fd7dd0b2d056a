//! What one value means as a label. An error here stops the run, since all rows would have it.

use pcr_format::Value;

use crate::sample::item::Label;
use crate::source::cells::spell;
use crate::source::labels::lists::{self, SEPARATORS};
use crate::source::names::{is_images_folder, some_of, split_key};
use crate::source::options::Options;

pub(in crate::source) enum Reading {
    Label(Label),
    /// Several values, which stay a field unless the options ask for several labels.
    List,
}

pub(in crate::source) fn whole(float: f64) -> Option<i64> {
    (float.fract() == 0.0 && float.abs() < 1e15).then_some(float as i64)
}

pub(in crate::source) fn first_word<'a>(text: &'a str, options: &Options) -> &'a str {
    if options.first_word { text.split_whitespace().next().unwrap_or("") } else { text }
}

/// The label in a value of the column `name`.
pub(in crate::source) fn read(
    name: &str,
    value: &Value,
    options: &Options,
) -> Result<Reading, String> {
    let text = spell(value);
    let refuse = || {
        let text: String = text.chars().take(60).collect();
        format!(
            "{name:?} holds {} such as {text:?}, which cannot be labels; name another column with \
             `label_column`, or pass `no_labels` to keep it as a field",
            if matches!(value, Value::Float(_)) { "fractions" } else { "values" }
        )
    };
    let items = lists::bracketed(&text)
        .filter(|_| options.multi_label || options.one_hot || !matches!(value, Value::Text(_)));
    let label = match (value, items) {
        (_, Some(items)) if options.one_hot => of_vector(&items, options)?,
        (_, Some(_)) if !options.multi_label => return Ok(Reading::List),
        (_, Some(items)) if items.iter().any(|item| item.starts_with(['[', '{'])) => {
            return Err(refuse());
        }
        (_, Some(items)) => of_items(items)?,
        (Value::Text(_), _) if options.multi_label => of_items(split(&text, options)?)?,
        _ if text.is_empty() && !matches!(value, Value::Bytes(_)) => Label::None,
        (&Value::Int(int), _) => Label::Integer(int),
        (&Value::Float(float), _) => Label::Integer(whole(float).ok_or_else(refuse)?),
        (Value::Json(json), _) if json == "true" || json == "false" => {
            Label::Integer((json == "true").into())
        }
        (Value::Text(name), _) => Label::Class(first_word(name, options).into()),
        (Value::Bytes(_), _) if !text.is_empty() => Label::Class(text.clone()),
        _ => return Err(refuse()),
    };
    Ok(Reading::Label(match label {
        Label::None if options.multi_label => Label::Several(Vec::new()),
        Label::Integer(_) | Label::Class(_) if options.multi_label => Label::Several(vec![label]),
        label => label,
    }))
}

/// Shards are read once, so a space cannot be judged by the column's other cells, as in a table.
fn split(text: &str, options: &Options) -> Result<Vec<String>, String> {
    let found = SEPARATORS.into_iter().find(|separator| text.contains(separator));
    match options.label_separator.as_deref().or(found) {
        None if text.contains(' ') => Err(format!(
            "the label {text:?} could be one class or several; pass `label_separator` with what \
             stands between classes"
        )),
        separator => Ok(lists::split(text, separator)),
    }
}

fn of_items(items: Vec<String>) -> Result<Label, String> {
    let one = |item: String| match item.parse().ok().and_then(whole) {
        Some(int) => Label::Integer(int),
        None => Label::Class(item),
    };
    several(items.into_iter().map(one).collect())
}

/// Refuses a list of flags, which would pass for the classes 0 and 1.
pub(in crate::source) fn several(labels: Vec<Label>) -> Result<Label, String> {
    if labels.len() > 2 && labels.iter().all(|label| matches!(label, Label::Integer(0 | 1))) {
        return Err(
            "its list has only 0 and 1; pass `one_hot` too if it has a flag for each class, \
                    or `no_labels` to keep it as a field"
                .into(),
        );
    }
    Ok(Label::Several(labels))
}

/// Whether a cell is on or off. CelebA writes -1 for off.
pub(in crate::source) fn flag(cell: &str) -> Option<bool> {
    match &cell.to_ascii_lowercase()[..] {
        "1" | "1.0" | "1,0" | "true" => Some(true),
        "0" | "0.0" | "0,0" | "false" | "-1" | "-1.0" | "" => Some(false),
        _ => None,
    }
}

fn of_vector(items: &[String], options: &Options) -> Result<Label, String> {
    let flags =
        items.iter().enumerate().map(|(at, item)| (Label::Integer(at as i64), item.clone()));
    of_flags(flags, options)
}

/// Takes the one-hot columns out of `fields`, and gives the classes that are on.
pub(in crate::source) fn of_columns(
    columns: &[String],
    fields: &mut Vec<(String, Value)>,
    options: &Options,
) -> Result<Label, String> {
    let taken = fields.extract_if(.., |(name, _)| columns.contains(name));
    of_flags(taken.map(|(name, value)| (Label::Class(name), spell(&value))), options)
}

fn of_flags(
    flags: impl Iterator<Item = (Label, String)>,
    options: &Options,
) -> Result<Label, String> {
    let mut on = Vec::new();
    for (label, cell) in flags {
        let is_on = flag(&cell).ok_or_else(|| {
            format!("{:?} has {cell:?}, and not 0 or 1; name the one-hot columns in `label_column`, with commas between", label.to_string())
        })?;
        on.extend(is_on.then_some(label));
    }
    match on.len() {
        _ if options.multi_label => Ok(Label::Several(on)),
        0 | 1 => Ok(on.pop().unwrap_or(Label::None)),
        _ => Err(format!(
            "{} are all 1; pass `multi_label` for several labels, or name the one-hot columns in \
             `label_column`, with commas between",
            some_of(on.iter().map(Label::to_string))
        )),
    }
}

/// The name of the innermost folder in a key that is not called `images` or the like.
pub(in crate::source) fn folder_name(key: &str) -> Option<&str> {
    split_key(key).0.rsplit('/').find(|step| !matches!(*step, "" | "..") && !is_images_folder(step))
}

pub(in crate::source) fn of_folder(key: &str) -> Option<Label> {
    folder_name(key).map(|name| Label::Class(name.into()))
}

/// Takes the label out of a row's fields. A list that is not asked for stays among them.
pub(in crate::source) fn take(
    name: &str,
    fields: &mut Vec<(String, Value)>,
    options: &Options,
) -> Result<Reading, String> {
    let Some(at) = fields.iter().position(|(field, _)| field == name) else {
        // The members of a struct are fields of their own.
        let is_member =
            |field: &str| field.strip_prefix(name).is_some_and(|rest| rest.starts_with('.'));
        let members = fields.iter().map(|(field, _)| field).filter(|field| is_member(field));
        return match some_of(members) {
            members if members.is_empty() => read(name, &Value::Text(String::new()), options),
            members => Err(format!(
                "{name:?} has the members {members}, and cannot be the labels; name another column \
                 with `label_column`, or pass `no_labels` to keep them as fields"
            )),
        };
    };
    let reading = read(name, &fields[at].1, options)?;
    if let Reading::Label(_) = reading {
        fields.remove(at);
    }
    Ok(reading)
}
