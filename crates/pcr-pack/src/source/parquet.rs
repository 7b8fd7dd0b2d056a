//! Parquet files whose images are a column of bytes, or of Hugging Face's `{bytes, path}`.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use parquet::file::metadata::FileMetaData;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use pcr_format::Value;
use serde_json::Value as Json;

use crate::error::{Context, Error, Result};
use crate::image::identify::starts_as_image;
use crate::sample::classes::Classes;
use crate::sample::item::{Data, Item};
use crate::sample::values;
use crate::source::columns;
use crate::source::embedded::Row;
use crate::source::metered::Expansion;
use crate::source::options::Options;
use crate::source::sink::Sink;

/// Each row holds an image, so the library's 1,024 would take much memory.
const ROWS_AT_ONCE: usize = 16;
const MAX_DEPTH: usize = 32;

pub(super) fn read(path: &Path, options: &Options, sink: &mut Sink) -> Result<()> {
    // The library panics on some damaged files, and on types that it does not know.
    catch_unwind(AssertUnwindSafe(|| read_rows(path, options, sink)))
        .unwrap_or_else(|_| Err(unreadable(path, "its reader failed on it")))
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    let remedy = "copy it again, or save it with snappy, zstd or gzip";
    Error::in_source(path, format!("it cannot be read as Parquet ({cause}); {remedy}"))
}

fn read_rows(path: &Path, options: &Options, sink: &mut Sink) -> Result<()> {
    let file = File::open(path).cannot("open", path)?;
    let mut expansion = Expansion::of(file.metadata().cannot("open", path)?.len());
    let reader = SerializedFileReader::new(file).map_err(|cause| unreadable(path, cause))?;
    for column in reader.metadata().row_groups().iter().flat_map(|group| group.columns()) {
        if column.column_path().parts().len() > MAX_DEPTH {
            return Err(Error::in_source(path, "a column is nested past the limit of 32 levels"));
        }
        expansion.charge(column.uncompressed_size().unsigned_abs(), path)?;
        expansion.charge(column.num_values().unsigned_abs().saturating_mul(8), path)?;
    }
    let rows = reader.get_row_iter(None).map_err(|cause| unreadable(path, cause))?;
    let (mut chosen, mut classes) = (None, Vec::new());
    for (number, cells) in (1..).zip(rows.with_batch_size(ROWS_AT_ONCE)) {
        let cells = cells.map_err(|cause| unreadable(path, cause))?.into_columns();
        let (image, label) = match &chosen {
            Some(chosen) => chosen,
            None => {
                let (image, label) =
                    choose(&cells, options).map_err(|cause| Error::in_source(path, cause))?;
                sink.put(Item::Note(columns::describe(&cells[image].0, label.as_deref())))?;
                let named = |label| class_names(reader.metadata().file_metadata(), label);
                classes = label.as_deref().and_then(named).unwrap_or_default();
                if !classes.is_empty() {
                    sink.put(Item::Classes(classes.clone()))?;
                }
                chosen.insert((image, label))
            }
        };
        let mut row = Row { number, name: None, data: None, label: label.clone(), fields: vec![] };
        for (at, (name, cell)) in cells.iter().enumerate() {
            if at != *image {
                add_fields(name, cell, &mut row.fields);
                continue;
            }
            let (bytes, name) = file_in(cell).unwrap_or_default();
            row.name = name.map(String::from);
            // One stored image may stand for many rows.
            expansion.charge(bytes.map_or(0, |bytes| bytes.len() as u64), path)?;
            row.data = bytes.map(|bytes| Data::Bytes(bytes.into())).or_else(|| {
                let roots = options.roots.iter().map(AsRef::as_ref).chain(path.parent());
                let mut places = roots.filter_map(|root: &Path| Some(root.join(name?)));
                places.find(|place| place.is_file()).map(Data::File)
            });
        }
        row.put(path, &classes, sink)?;
    }
    Ok(())
}

/// The bytes and the name of the file that a cell holds.
fn file_in(cell: &Field) -> Option<(Option<&[u8]>, Option<&str>)> {
    let Field::Group(group) = cell else {
        return if let Field::Bytes(bytes) = cell {
            Some((Some(bytes.data()), None))
        } else {
            None
        };
    };
    let (mut bytes, mut name) = (None, None);
    for (part, value) in group.get_column_iter() {
        match (&part[..], value) {
            ("bytes", Field::Bytes(found)) => bytes = Some(found.data()),
            ("path", Field::Str(found)) => name = Some(&found[..]),
            ("bytes" | "path", Field::Null) => {}
            _ => return None,
        }
    }
    Some((bytes, name))
}

fn choose(cells: &[(String, Field)], options: &Options) -> Result<(usize, Option<String>), String> {
    let names: Vec<_> = cells.iter().map(|(name, _)| name.clone()).collect();
    let is_image = |&at: &usize| match file_in(&cells[at].1) {
        Some((Some(bytes), None)) if starts_as_image(bytes) => true,
        Some((_, Some(_))) => true,
        // The first row's image may be the one that is missing.
        _ => names[at] == "image" && !matches!(cells[at].1, Field::Str(_)),
    };
    let image = match &options.image_column {
        Some(wanted) => columns::find(&names, wanted)?,
        None => {
            columns::choose_image(&names, &(0..names.len()).filter(is_image).collect::<Vec<_>>())?
        }
    };
    Ok((image, columns::choose_label(&names, options)?.map(|at| names[at].clone())))
}

/// The names of a Hugging Face `ClassLabel`. Where one repeats, only the integers tell classes apart.
fn class_names(file: &FileMetaData, column: &str) -> Option<Vec<String>> {
    let entry = file.key_value_metadata()?.iter().find(|entry| entry.key == "huggingface")?;
    let facts: Json = serde_json::from_str(entry.value.as_ref()?).ok()?;
    let names = facts["info"]["features"][column]["names"].clone();
    serde_json::from_value::<Vec<_>>(names).ok().filter(|names| Classes::new(names).is_ok())
}

/// A struct's members become fields of their own, such as `objects.bbox`.
fn add_fields(name: &str, cell: &Field, fields: &mut Vec<(String, Value)>) {
    let value = match (file_in(cell), cell) {
        (Some((Some(bytes), _)), _) => Some(Value::Bytes(bytes.into())),
        (_, Field::Group(group)) => {
            for (member, cell) in group.get_column_iter() {
                add_fields(&format!("{name}.{member}"), cell, fields);
            }
            None
        }
        (_, Field::Float(float)) => Some(Value::Float((*float).into())),
        (_, Field::Double(float)) => Some(Value::Float(*float)),
        _ => values::from_json(to_json(cell)),
    };
    fields.extend(value.map(|value| (name.into(), value)));
}

fn to_json(cell: &Field) -> Json {
    match cell {
        Field::Null => Json::Null,
        &Field::Bool(value) => value.into(),
        &Field::Byte(value) => value.into(),
        &Field::Short(value) => value.into(),
        &Field::Int(value) => value.into(),
        &Field::Long(value) => value.into(),
        &Field::UByte(value) => value.into(),
        &Field::UShort(value) => value.into(),
        &Field::UInt(value) => value.into(),
        &Field::ULong(value) => value.into(),
        &Field::Float16(value) => f64::from(value).into(),
        &Field::Float(value) => f64::from(value).into(),
        &Field::Double(value) => value.into(),
        Field::Str(text) => text.as_str().into(),
        Field::Bytes(bytes) => {
            bytes.data().iter().map(|byte| format!("{byte:02x}")).collect::<String>().into()
        }
        Field::ListInternal(list) => list.elements().iter().map(to_json).collect(),
        Field::Group(group) => {
            group.get_column_iter().map(|(name, cell)| (name.clone(), to_json(cell))).collect()
        }
        Field::MapInternal(map) => {
            let name = |key: &Field| {
                if let Field::Str(name) = key { name.clone() } else { key.to_string() }
            };
            map.entries().iter().map(|(key, cell)| (name(key), to_json(cell))).collect()
        }
        // Dates, times and decimals.
        other => other.to_string().into(),
    }
}
