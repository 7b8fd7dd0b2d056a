//! The list of labels and fields that `extract` writes beside the images, and that `pack` reads back.
//!
//! It is JSON Lines: one line of classes and field types, and then one for each sample.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use pcr_format::{Field, FieldType, MAX_FIELD_BYTES, Manifest, Value};
use serde_json::{Map, Value as Json, json};

use crate::error::Context;
use crate::extract::is_plain_path;
use crate::source::{self, Data, Input, Item, Label, Sink};
use crate::{Error, Rejection, Result, values};

pub(crate) const NAME: &str = "pcr-samples.jsonl";
const TEMPORARY_NAME: &str = ".pcr-samples";
/// Bytes, and any value that would make a long line, are files in this folder.
const FIELDS_FOLDER: &str = "pcr-fields";
const MAX_INLINE_BYTES: usize = 4 << 10;
/// Above the longest line that the inline values of all fields can make.
const MAX_LINE_BYTES: u64 = 64 << 20;

/// Whether a key would meet one of the inventory's own files.
pub(crate) fn reserves(key: &str) -> bool {
    let first = key.split('/').next().unwrap_or(key);
    [NAME, TEMPORARY_NAME, FIELDS_FOLDER].iter().any(|name| first.eq_ignore_ascii_case(name))
}

pub(crate) struct Inventory<'a> {
    folder: &'a Path,
    manifest: &'a Manifest,
    file: BufWriter<File>,
    /// Whether packing the bare folder would give anything else.
    is_needed: bool,
    filled_classes: HashSet<i64>,
}

impl<'a> Inventory<'a> {
    pub fn create(folder: &'a Path, manifest: &'a Manifest) -> Result<Self> {
        let file =
            BufWriter::new(File::create(folder.join(TEMPORARY_NAME)).cannot("write in", folder)?);
        let classes: Vec<_> = manifest.classes().iter().map(String::as_str).collect();
        let is_needed = !classes.is_sorted() || !source::split_folders(&classes).is_empty();
        let mut inventory =
            Self { folder, manifest, file, is_needed, filled_classes: HashSet::new() };
        let types =
            manifest.fields().iter().map(|f| (f.name().into(), f.kind().to_string().into()));
        inventory.put(&json!({"classes": classes, "fields": types.collect::<Map<_, _>>()}))?;
        Ok(inventory)
    }

    pub fn add(
        &mut self,
        id: u64,
        file: &str,
        key: &str,
        label: Option<i64>,
        fields: Vec<(&Field, Value)>,
    ) -> Result<()> {
        let class =
            label.and_then(|label| self.manifest.classes().get(usize::try_from(label).ok()?));
        let is_implied = match key.split_once('/') {
            Some((first, _)) => class.is_some_and(|class| class == first),
            None => label.is_none() && self.manifest.classes().is_empty(),
        };
        self.is_needed |= !is_implied || file != key || !fields.is_empty();
        self.is_needed |= key.split('/').any(source::is_clutter);
        self.filled_classes.extend(class.and(label));
        let mut spelled = Map::new();
        for (field, value) in fields {
            spelled.insert(field.name().into(), self.spell(id, field, &value)?);
        }
        let label = class.map_or(json!(label), |class| json!(class));
        self.put(&json!({"file": file, "key": key, "label": label, "fields": spelled}))
    }

    pub fn finish(mut self) -> Result<Option<PathBuf>> {
        let (temporary, path) = (self.folder.join(TEMPORARY_NAME), self.folder.join(NAME));
        self.file.flush().cannot("write in", self.folder)?;
        drop(self.file);
        if self.is_needed || self.filled_classes.len() < self.manifest.classes().len() {
            return fs::rename(temporary, &path).cannot("write", &path).map(|()| Some(path));
        }
        fs::remove_file(&temporary).cannot("remove", &temporary).map(|()| None)
    }

    fn put(&mut self, line: &Json) -> Result<()> {
        writeln!(self.file, "{line}").cannot("write in", self.folder)
    }

    fn spell(&self, id: u64, field: &Field, value: &Value) -> Result<Json> {
        let has_empty_rows = match value {
            Value::Ints(list) => list.values().is_empty() && list.width().is_some(),
            Value::Floats(list) => list.values().is_empty() && list.width().is_some(),
            _ => false,
        };
        let inline = || match value {
            Value::Json(text) => Some(json!(text)),
            _ => values::to_json(value, |odd| Some(odd.to_string().into())),
        };
        if let Some(json) =
            (value.stored_len() <= MAX_INLINE_BYTES && !has_empty_rows).then(inline).flatten()
        {
            return Ok(json);
        }
        let piece = value.to_piece();
        let extension = match value {
            Value::Text(_) => "txt",
            Value::Json(_) => "json",
            _ => image::guess_format(&piece[1..])
                .ok()
                .and_then(|format| format.extensions_str().first().copied())
                .unwrap_or("bin"),
        };
        // Numbers name the files, since a field's name need not be a safe path.
        let number = self.manifest.fields().iter().take_while(|other| *other != field).count();
        let folder = format!("{FIELDS_FOLDER}/{number}");
        let file = format!("{folder}/{id}.{extension}");
        (fs::create_dir_all(self.folder.join(folder)))
            .and_then(|()| fs::write(self.folder.join(&file), &piece[1..]))
            .cannot("write", &self.folder.join(&file))?;
        Ok(json!({"file": file}))
    }
}

pub(crate) fn read(folder: &Path, sink: &mut Sink) -> Result<()> {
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
                "line {number} is not as `pcr extract` writes it, or a file of its fields is gone; mend it"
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
        sink.put(match folder.join(file).is_file() {
            true => Item::Sample(input),
            false => Item::Rejected(Rejection::new(
                input.key,
                format!("line {number} of {NAME}: there is no such file; remove the line"),
            )),
        })?;
    }
    for key in source::folder_files(folder)?.filter(|key| !reserves(key) && !listed.contains(key)) {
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
        let path = Some(folder.join(file)).filter(|path| is_plain_path(file) && path.is_file())?;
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
