//! Parquet files: tables, and shards whose images are a column of bytes or of Hugging Face's
//! `{bytes, path}`.

use std::io::{BufReader, Read, Seek, SeekFrom};
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use parquet::basic::{ConvertedType, Type};
use parquet::file::metadata::FileMetaData;
use parquet::file::reader::{ChunkReader, FileReader, Length, SerializedFileReader};
use parquet::record::Field;
use pcr_format::Value;
use pcr_store::Bytes;
use serde_json::Value as Json;

use crate::error::{Context, Error, Result};
use crate::image::identify::starts_as_image;
use crate::sample::item::Data;
use crate::sample::values;
use crate::source::embedded::{Columns, Content, Row};
use crate::source::labels::typed::flag;
use crate::source::metered::Expansion;
use crate::source::options::Options;
use crate::source::sink::Sink;
use crate::storage::{self, File};

/// Each row holds an image, so the library's 1,024 would take much memory.
const ROWS_AT_ONCE: usize = 16;
const MAX_DEPTH: usize = 32;

type Reader = SerializedFileReader<Chunks>;
type Cells = Vec<(String, Field)>;

/// A file or an object, as the library reads it.
struct Chunks {
    path: PathBuf,
    len: u64,
}

impl Length for Chunks {
    fn len(&self) -> u64 {
        self.len
    }
}

impl ChunkReader for Chunks {
    type T = BufReader<File>;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(start))?;
        // This is how a page's header is read, and the page is then asked for by itself.
        file.will_read(0);
        Ok(BufReader::new(file))
    }

    fn get_bytes(&self, start: u64, len: usize) -> parquet::errors::Result<Bytes> {
        let mut bytes = vec![0; len.min(self.len as usize)];
        self.get_read(start)?.into_inner().read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

/// Whether any column could hold image files. Otherwise the file is a table, which may name some.
pub(super) fn holds_images(path: &Path) -> Result<bool> {
    with_reader(path, |reader, _| {
        let columns = reader.metadata().file_metadata().schema_descr().columns();
        Ok(columns.iter().any(|column| {
            let is_binary = column.physical_type() == Type::BYTE_ARRAY
                && column.converted_type() == ConvertedType::NONE;
            is_binary || matches!(column.path().parts(), [_, member] if member == "path")
        }))
    })
}

/// Reads a file whose rows hold their images.
pub(super) fn read(path: &Path, options: &Options, sink: &mut Sink) -> Result<()> {
    with_reader(path, |reader, expansion| {
        let mut chosen = None;
        for cells in rows(path, reader, ROWS_AT_ONCE)? {
            let cells = cells?;
            let columns = match &mut chosen {
                Some(chosen) => chosen,
                None => {
                    let classes =
                        |name: &str| Ok(class_names(reader.metadata().file_metadata(), name));
                    let first_row: Vec<_> = cells
                        .iter()
                        .map(|(name, cell)| (name.clone(), content(name, cell)))
                        .collect();
                    chosen.insert(Columns::choose(path, &first_row, &classes, options, sink)?)
                }
            };
            let mut row = Row::default();
            for (name, cell) in &cells {
                if *name != columns.image {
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
                    places.find(|place| storage::is_file(place)).map(Data::File)
                });
            }
            columns.put(row, options, sink)?;
        }
        Ok(())
    })
}

/// Gives `visit` each row of a table, with its number from 1.
pub(super) fn each_row(
    path: &Path,
    mut visit: impl FnMut(u64, Vec<(String, Value)>) -> Result<ControlFlow<()>>,
) -> Result<()> {
    with_reader(path, |reader, _| {
        for (number, cells) in (1..).zip(rows(path, reader, 256)?) {
            let mut fields = Vec::new();
            cells?.iter().for_each(|(name, cell)| add_fields(name, cell, &mut fields));
            if visit(number, fields)?.is_break() {
                break;
            }
        }
        Ok(())
    })
}

fn with_reader<T>(
    path: &Path,
    work: impl FnOnce(&Reader, &mut Expansion) -> Result<T>,
) -> Result<T> {
    let len = File::open(path).and_then(|file| file.len()).cannot("open", path)?;
    let (file, mut expansion) = (Chunks { path: path.into(), len }, Expansion::of(len));
    let checked = || {
        let reader = Reader::new(file).map_err(|cause| unreadable(path, cause))?;
        for column in reader.metadata().row_groups().iter().flat_map(|group| group.columns()) {
            if column.column_path().parts().len() > MAX_DEPTH {
                return Err(Error::in_source(
                    path,
                    "a column is nested past the limit of 32 levels",
                ));
            }
            expansion.charge(column.uncompressed_size().unsigned_abs(), path)?;
            expansion.charge(column.num_values().unsigned_abs().saturating_mul(8), path)?;
        }
        work(&reader, &mut expansion)
    };
    // The library panics on some damaged files, and on types that it does not know.
    catch_unwind(AssertUnwindSafe(checked))
        .unwrap_or_else(|_| Err(unreadable(path, "its reader failed on it")))
}

fn rows(
    path: &Path,
    reader: &Reader,
    at_once: usize,
) -> Result<impl Iterator<Item = Result<Cells>>> {
    let rows = reader.get_row_iter(None).map_err(|cause| unreadable(path, cause))?;
    Ok(rows
        .with_batch_size(at_once)
        .map(|row| Ok(row.map_err(|cause| unreadable(path, cause))?.into_columns())))
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    let remedy = "copy it again, or save it with snappy, zstd or gzip";
    Error::in_source(path, format!("it cannot be read as Parquet ({cause}); {remedy}"))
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

fn content(name: &str, cell: &Field) -> Content {
    match (file_in(cell), cell) {
        (Some((Some(bytes), None)), _) if starts_as_image(bytes) => Content::Image,
        (Some((_, Some(_))), _) => Content::Image,
        (_, Field::Str(_)) => Content::Other,
        // The first row's image may be the one that is missing.
        _ if name == "image" => Content::Image,
        (None, _) if flag(&to_json(cell).to_string()).is_some() => Content::Flag,
        _ => Content::Other,
    }
}

/// The names of a Hugging Face `ClassLabel`, or of a list of them.
fn class_names(file: &FileMetaData, column: &str) -> Option<Vec<String>> {
    let entry = file.key_value_metadata()?.iter().find(|entry| entry.key == "huggingface")?;
    let facts: Json = serde_json::from_str(entry.value.as_ref()?).ok()?;
    let feature = &facts["info"]["features"][column];
    let names = [feature, &feature["feature"], &feature[0]]
        .into_iter()
        .find_map(|label| label.get("names"));
    serde_json::from_value(names?.clone()).ok()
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
