//! Builds small sources, and reads back what was packed.

use std::io::{Cursor, Write};
use std::sync::Arc;

use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DataType, DoubleType, Int64Type};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use pcr_format::Value;

use crate::support::*;

pub const TREES: [&str; 3] = ["ash", "elm", "oak"];

pub trait Layouts {
    /// Draws a different image for each of the paths, which are split at spaces.
    fn images(&self, paths: &str);
    /// Writes a header and a row for each number up to `count`.
    fn table(&self, path: &str, header: &str, count: usize, row: impl Fn(usize) -> String);
    /// Packs into an empty `out`. The arguments are as a shell takes them.
    fn pack(&self, arguments: &str) -> Ran;
    /// Checks that packing stops with these words, and writes nothing.
    fn stops(&self, arguments: &str, words: &str) -> Ran;
    /// Packs again with a remedy, which `ran` must have named.
    fn follow(&self, ran: &Ran, arguments: &str, remedy: &str) -> Ran;
    /// Each sample as `key=label`, sorted, with class names where there are any and `-` for no label.
    fn labelled(&self, dataset: &str) -> String;
    fn field(&self, key: &str, name: &str) -> Value;
    /// The datasets in `out`, each as `name:samples`.
    fn splits(&self) -> String;
}

impl Layouts for Scratch {
    fn images(&self, paths: &str) {
        paths.split(' ').for_each(|path| self.put(path, image_of(path)));
    }

    fn table(&self, path: &str, header: &str, count: usize, row: impl Fn(usize) -> String) {
        self.put(path, header.to_owned() + &(0..count).map(|n| row(n) + "\n").collect::<String>());
    }

    fn pack(&self, arguments: &str) -> Ran {
        let _ = std::fs::remove_dir_all(self.path("out"));
        self.shell(&format!("\"$PCR\" pack {arguments} -o out --threads 1"))
    }

    #[track_caller]
    fn stops(&self, arguments: &str, words: &str) -> Ran {
        let ran = self.pack(arguments).fails_with(words);
        assert!(!self.path("out").exists() && !ran.err.contains("--on-error"), "{ran:?}");
        ran
    }

    #[track_caller]
    fn follow(&self, ran: &Ran, arguments: &str, remedy: &str) -> Ran {
        let flag = remedy.split(' ').next().unwrap();
        assert!(ran.err.contains(flag), "wanted {flag} in {ran:?}");
        self.pack(&format!("{arguments} {remedy}")).ok()
    }

    fn labelled(&self, dataset: &str) -> String {
        let data = self.open(dataset);
        let name = |label: i64| match data.manifest().classes() {
            [] => label.to_string(),
            classes => classes[label as usize].clone(),
        };
        let line =
            |sample: Content| format!("{}={}", sample.key, sample.label.map_or("-".into(), name));
        let mut lines: Vec<_> = self.contents(dataset).into_iter().map(line).collect();
        lines.sort();
        lines.join(" ")
    }

    fn field(&self, key: &str, name: &str) -> Value {
        self.sample("out", key).fields.remove(name).expect(name)
    }

    fn splits(&self) -> String {
        let manifests = files(&self.path("out")).into_keys();
        let names =
            manifests.filter_map(|name| Some(name.strip_suffix("/manifest.pcr")?.to_owned()));
        let counted = |name| format!("{name}:{}", self.open(&format!("out/{name}")).len());
        names.map(counted).collect::<Vec<_>>().join(" ")
    }
}

/// A different image for each name.
pub fn image_of(name: &str) -> Vec<u8> {
    jpeg(
        u16::from_le_bytes(*blake3::hash(name.as_bytes()).as_bytes().first_chunk().unwrap()).into(),
        8,
    )
}

/// Names that are split at spaces. A member is an image unless it has `=` and some text after its name.
fn members(names: &str) -> impl Iterator<Item = (&str, Vec<u8>)> {
    names.split(' ').map(|name| {
        name.split_once('=').map_or((name, image_of(name)), |(name, text)| (name, text.into()))
    })
}

pub fn tar(names: &str) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, bytes) in members(names) {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, name, &bytes[..]).unwrap();
    }
    archive.into_inner().unwrap()
}

pub fn zip(names: &str) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members(names) {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(&bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub enum Column<'a> {
    /// Hugging Face's `{bytes, path}`, with these paths.
    Images(&'a [&'a str]),
    Texts(&'a [&'a str]),
    Ints(&'a [i64]),
    Floats(&'a [f64]),
    Bools(&'a [bool]),
    Lists(&'a [&'a [i64]]),
}

/// A Parquet file with Hugging Face's description of these features.
pub fn parquet(columns: &[(&str, Column<'_>)], features: serde_json::Value) -> Vec<u8> {
    fn write<T: DataType>(
        group: &mut SerializedRowGroupWriter<'_, &mut Vec<u8>>,
        values: &[T::T],
        levels: Option<(&[i16], &[i16])>,
    ) {
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<T>().write_batch(values, levels.map(|l| l.0), levels.map(|l| l.1)).unwrap();
        column.close().unwrap();
    }
    let declare = |(name, column): &(&str, Column<'_>)| match column {
        Column::Images(_) => format!(
            "required group {name} {{ required binary bytes; required binary path (UTF8); }}"
        ),
        Column::Texts(_) => format!("required binary {name} (UTF8);"),
        Column::Ints(_) => format!("required int64 {name};"),
        Column::Floats(_) => format!("required double {name};"),
        Column::Bools(_) => format!("required boolean {name};"),
        Column::Lists(_) => format!(
            "required group {name} (LIST) {{ repeated group list {{ required int64 element; }} }}"
        ),
    };
    let schema =
        format!("message schema {{ {} }}", columns.iter().map(declare).collect::<String>());
    let schema = Arc::new(parquet::schema::parser::parse_message_type(&schema).unwrap());
    let info = KeyValue::new(
        "huggingface".into(),
        serde_json::json!({"info": {"features": features}}).to_string(),
    );
    let properties = WriterProperties::builder().set_key_value_metadata(Some(vec![info])).build();
    let mut file = Vec::new();
    let mut writer = SerializedFileWriter::new(&mut file, schema, properties.into()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let texts = |texts: &[&str]| Vec::from_iter(texts.iter().map(|&text| ByteArray::from(text)));
    for (_, column) in columns {
        match *column {
            Column::Images(paths) => {
                let files = Vec::from_iter(paths.iter().map(|path| image_of(path).into()));
                write::<ByteArrayType>(&mut group, &files, None);
                write::<ByteArrayType>(&mut group, &texts(paths), None);
            }
            Column::Texts(values) => write::<ByteArrayType>(&mut group, &texts(values), None),
            Column::Ints(values) => write::<Int64Type>(&mut group, values, None),
            Column::Floats(values) => write::<DoubleType>(&mut group, values, None),
            Column::Bools(values) => write::<BoolType>(&mut group, values, None),
            Column::Lists(lists) => {
                let levels = |list: &&[i64]| {
                    Vec::from_iter(
                        (0..list.len().max(1))
                            .map(|at| (i16::from(!list.is_empty()), i16::from(at > 0))),
                    )
                };
                let (defined, repeated): (Vec<_>, Vec<_>) = lists.iter().flat_map(levels).unzip();
                write::<Int64Type>(&mut group, &lists.concat(), Some((&defined, &repeated)));
            }
        }
    }
    group.close().unwrap();
    writer.close().unwrap();
    file
}

/// A shard of the Hub with a cat and a dog.
pub fn hub_shard() -> Vec<u8> {
    let columns =
        [("image", Column::Images(&["a.jpg", "b.jpg"])), ("label", Column::Ints(&[0, 1]))];
    parquet(&columns, serde_json::json!({"label": {"names": ["cat", "dog"]}}))
}

/// An example for each list of labels, whose image is called `N.jpg`.
pub fn tfrecord(image: &str, label: &str, labels: &[&[u8]]) -> Vec<u8> {
    fn field(number: u8, body: &[u8]) -> Vec<u8> {
        [&[number << 3 | 2, body.len() as u8 | 0x80, (body.len() >> 7) as u8], body].concat()
    }
    let feature = |name: &str, kind, list: &[u8]| {
        field(1, &[field(1, name.as_bytes()), field(2, &field(kind, &field(1, list)))].concat())
    };
    let checked = |bytes: &[u8]| {
        [
            bytes,
            &crc_fast::crc32_iscsi(bytes).rotate_right(15).wrapping_add(0xA282_EAD8).to_le_bytes(),
        ]
        .concat()
    };
    let record = |(n, labels): (usize, &&[u8])| {
        let name = format!("{n}.jpg");
        let features = [
            feature(image, 1, &image_of(&name)),
            feature("filename", 1, name.as_bytes()),
            feature(label, 3, labels),
        ];
        let example = field(1, &features.concat());
        [checked(&(example.len() as u64).to_le_bytes()), checked(&example)].concat()
    };
    labels.iter().enumerate().flat_map(record).collect()
}

pub fn ints(values: &[i64]) -> Value {
    Value::Ints(values.to_vec().into())
}

pub fn rows(width: u32, values: &[f64]) -> Value {
    Value::Floats(pcr_format::List::rows(values.into(), width).unwrap())
}
