//! TFRecord files of `tf.Example`.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use pcr_format::Value;

use crate::error::{Context, Error, Result};
use crate::image::identify::starts_as_image;
use crate::sample::classes::read_classes;
use crate::sample::item::Data;
use crate::source::columns;
use crate::source::embedded::{Columns, Content, Row};
use crate::source::example::{self, Feature};
use crate::source::metered::{Expansion, malformed, unreadable};
use crate::source::options::Options;
use crate::source::sink::Sink;
use crate::storage::{self, File};

const MAX_EXAMPLE_BYTES: u64 = 512 << 20;
const LENGTH_BYTES: u64 = 12;
const CHECK_BYTES: u64 = 4;
const NAME_FEATURES: [&str; 5] = ["imagefilename", "filename", "imagename", "path", "key"];

/// Whether these bytes start with a length and its checksum.
pub(super) fn starts_one(bytes: &[u8]) -> bool {
    bytes.len() >= 12 && checksum(&bytes[..8]) == bytes[8..12]
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    crc_fast::crc32_iscsi(bytes).rotate_right(15).wrapping_add(0xA282_EAD8).to_le_bytes()
}

pub(super) fn read(path: &Path, is_gzip: bool, options: &Options, sink: &mut Sink) -> Result<()> {
    let file = File::open(path).cannot("open", path)?;
    let mut expansion = Expansion::of(file.len().cannot("open", path)?);
    let file: Box<dyn Read> =
        if is_gzip { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    let (mut file, mut offset, mut number) = (BufReader::new(file), 0, 0);
    let (mut bytes, mut chosen) = (Vec::new(), None);
    while !file.fill_buf().map_err(|cause| unreadable(path, cause))?.is_empty() {
        number += 1;
        let refuse = |cause: &str| Error::in_source(path, format!("record {number}: {cause}"));
        read_checked(&mut file, 8, &mut bytes).map_err(|cause| unreadable(path, cause))?;
        let len = bytes.iter().rev().fold(0, |len, &byte| len << 8 | u64::from(byte));
        if len > MAX_EXAMPLE_BYTES {
            return Err(refuse("it is past the limit of 512 MiB; shrink it"));
        }
        // An empty record costs little to store and much to read.
        expansion.charge(len.max(512), path)?;
        read_checked(&mut file, len, &mut bytes).map_err(|cause| unreadable(path, cause))?;
        let features = example::parse(&bytes).ok_or_else(|| {
            refuse("it is not a tf.Example of up to 1,024 features and 8 million numbers")
        })?;
        let columns = match &mut chosen {
            Some(chosen) => chosen,
            None => chosen.insert(choose(path, &features, options, sink)?),
        };
        let (image, mut row) = (&columns.image, Row::default());
        for (name, feature) in features {
            match feature.strings[..] {
                [file] if name == image && is_gzip => row.data = Some(Data::Bytes(file.into())),
                [file] if name == image => {
                    let within = file.as_ptr().addr() - bytes.as_ptr().addr();
                    let start = offset + LENGTH_BYTES + within as u64;
                    let range = start..start + file.len() as u64;
                    row.data = Some(Data::Range { path: path.into(), range });
                }
                [text]
                    if row.name.is_none() && NAME_FEATURES.contains(&&columns::plain(name)[..]) =>
                {
                    row.name = Some(crate::source::names::escape(text));
                }
                _ => add_fields(name, feature, &mut row.fields),
            }
        }
        columns.put(row, options, sink)?;
        offset += LENGTH_BYTES + len + CHECK_BYTES;
    }
    Ok(())
}

fn read_checked(file: &mut impl Read, len: u64, bytes: &mut Vec<u8>) -> io::Result<()> {
    bytes.clear();
    file.take(len).read_to_end(bytes)?;
    let mut check = [0; CHECK_BYTES as usize];
    file.read_exact(&mut check)?;
    if cfg!(fuzzing) || check == checksum(bytes) {
        Ok(())
    } else {
        Err(malformed("a record fails its checksum"))
    }
}

fn choose(
    path: &Path,
    features: &[(&str, Feature<'_>)],
    options: &Options,
    sink: &mut Sink,
) -> Result<Columns> {
    let kind = |feature: &Feature<'_>| match (&feature.strings[..], &feature.ints[..]) {
        (&[file], _) if starts_as_image(file) => Content::Image,
        (_, [0 | 1]) => Content::Flag,
        _ => Content::Other,
    };
    let first_row: Vec<_> =
        features.iter().map(|(name, feature)| (name.to_string(), kind(feature))).collect();
    // TensorFlow Datasets lists a feature's classes in a file beside the shards.
    let classes = |name: &str| {
        let list = path.with_file_name(format!("{}.labels.txt", name.replace('/', "-")));
        storage::is_file(&list).then(|| read_classes(list)).transpose()
    };
    Columns::choose(path, &first_row, &classes, options, sink)
}

/// A feature is always a list. One item is taken as a plain value, which longer lists widen again.
fn add_fields(name: &str, feature: Feature<'_>, fields: &mut Vec<(String, Value)>) {
    let text = |bytes| str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let texts: Option<Vec<_>> = feature.strings.iter().copied().map(text).collect();
    let value = match (&feature.ints[..], &feature.floats[..], texts.as_deref()) {
        (&[int], ..) => Value::Int(int),
        ([_, ..], ..) => Value::Ints(feature.ints.into()),
        (_, &[float], _) => Value::Float(float),
        (_, [_, ..], _) => Value::Floats(feature.floats.into()),
        (.., Some([])) => return,
        (.., Some(&[text])) => Value::Text(text.into()),
        (.., Some(texts)) => Value::Json(serde_json::json!(texts).to_string()),
        (.., None) => {
            let numbered = |n| if n == 0 { name.into() } else { format!("{name}/{n}") };
            let strings = feature.strings.iter().take(pcr_format::MAX_FIELDS + 1).enumerate();
            return fields
                .extend(strings.map(|(n, bytes)| (numbered(n), Value::Bytes(bytes.to_vec()))));
        }
    };
    fields.push((name.into(), value));
}
