//! A folder that `extract` wrote, with its inventory of labels and fields.
//!
//! The inventory is JSON Lines: one line of classes and field types, and then one for each sample.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Read};
use std::path::{Component, Path};

use pcr_format::{FieldType, MAX_FIELD_BYTES, Value};
use serde_json::Value as Json;

use crate::error::{Context, Error, Rejection, Result};
use crate::layout::TEMPORARY_NAME;
use crate::sample::item::{Data, Input, Item, Label};
use crate::sample::values;
use crate::source::folder;
use crate::source::sink::Sink;
use crate::storage::{self, File};

pub(crate) const NAME: &str = "pcr-samples.jsonl";
pub(crate) const DRAFT_NAME: &str = ".pcr-samples";
/// Bytes, and any value that would make a long line, are files in this folder.
pub(crate) const FIELDS_FOLDER: &str = "pcr-fields";
/// Above the longest line that the inline values of all fields can make.
const MAX_LINE_BYTES: u64 = 64 << 20;

/// Whether a key would meet one of the inventory's own files.
pub(crate) fn reserves(key: &str) -> bool {
    let first = key.split('/').next().unwrap_or(key);
    [NAME, DRAFT_NAME, FIELDS_FOLDER].iter().any(|name| first.eq_ignore_ascii_case(name))
}

/// Whether every step of the key goes down into a name of its own, on this system.
pub(crate) fn is_plain_path(key: &str) -> bool {
    key.split('/').all(|step| {
        let mut components = Path::new(step).components();
        matches!(components.next(), Some(Component::Normal(name)) if name == step)
            && !step.eq_ignore_ascii_case(TEMPORARY_NAME)
            && !step.contains('\0')
    })
}

pub(super) fn read(folder: &Path, sink: &mut Sink) -> Result<()> {
    let path = folder.join(NAME);
    let mut file = BufReader::new(File::open(&path).cannot("open", &path)?);
    let (mut header, mut listed) = (None, HashSet::new());
    for number in 1.. {
        let mut line = Vec::new();
        if (&mut file).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).cannot("read", &path)? == 0
        {
            break;
        }
        let Some(line) = Some(line.trim_ascii()).filter(|line| !line.is_empty()) else { continue };
        let wrong = || {
            let cause = format!(
                "line {number} is not as `pcr extract` writes it, or a file of its fields is gone; fix it"
            );
            Error::in_source(&path, cause)
        };
        let row: Json = serde_json::from_slice(line).map_err(|_| wrong())?;
        let Some(header) = &header else {
            let classes =
                serde_json::from_value::<Vec<_>>(row["classes"].clone()).map_err(|_| wrong())?;
            if !classes.is_empty() {
                sink.put(Item::Classes(classes))?;
            }
            header = Some(row);
            continue;
        };
        let (file, input) = parse_row(folder, header, &row).ok_or_else(wrong)?;
        listed.insert(file.to_owned());
        sink.put(match storage::is_file(&folder.join(file)) {
            true => Item::Sample(input),
            false => Item::Rejected(Rejection::new(
                input.key,
                format!("line {number} of {NAME}: there is no such file; remove the line"),
            )),
        })?;
    }
    for key in folder::files(folder)?.filter(|key| !reserves(key) && !listed.contains(key)) {
        sink.put(Item::Rejected(Rejection::new(
            key,
            format!("it is not listed in {NAME}; add a line"),
        )))?;
    }
    Ok(())
}

fn parse_row<'a>(folder: &Path, header: &Json, row: &'a Json) -> Option<(&'a str, Input)> {
    let file = row["file"].as_str().filter(|file| is_plain_path(file))?;
    let label = match &row["label"] {
        Json::Null => Label::None,
        Json::String(name) => Label::Class(name.clone()),
        number => Label::Integer(number.as_i64()?),
    };
    let mut input = Input::new(row["key"].as_str()?, label, Data::File(folder.join(file)));
    for (name, spelled) in row["fields"].as_object()? {
        let kind = header["fields"][name].as_str()?.parse().ok()?;
        input.fields.push((name.clone(), parse_value(folder, kind, spelled)?));
    }
    Some((file, input))
}

fn parse_value(folder: &Path, kind: FieldType, spelled: &Json) -> Option<Value> {
    fn float(json: &Json) -> Option<f64> {
        json.as_f64().or_else(|| json.as_str()?.parse().ok())
    }
    if let Some(file) = spelled["file"].as_str() {
        let path =
            Some(folder.join(file)).filter(|path| is_plain_path(file) && storage::is_file(path))?;
        let mut piece = vec![kind as u8];
        File::open(path).ok()?.take(MAX_FIELD_BYTES as u64 + 1).read_to_end(&mut piece).ok()?;
        return Value::from_piece(&piece);
    }
    let list = spelled.as_array();
    Some(match kind {
        FieldType::Int => Value::Int(spelled.as_i64()?),
        FieldType::Float => Value::Float(float(spelled)?),
        FieldType::Ints => Value::Ints(values::list(list?, Json::as_i64)?),
        FieldType::Floats => Value::Floats(values::list(list?, float)?),
        FieldType::Text => Value::Text(spelled.as_str()?.into()),
        FieldType::Json => Value::Json(spelled.as_str()?.into()),
        _ => return None,
    })
}
