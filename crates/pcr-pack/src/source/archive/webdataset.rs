//! WebDataset shards: neighbouring members whose names agree up to the first dot are one sample.

use std::mem;
use std::path::Path;

use pcr_format::{MAX_FIELD_BYTES, MAX_FIELDS, Value};
use serde_json::Value as Json;

use crate::error::Result;
use crate::image::identify::size_fault;
use crate::sample::item::{Data, Input, Item, Label};
use crate::sample::values;
use crate::source::archive::walk::{Format, Kind, Member, NOT_A_FILE, walk};
use crate::source::names::{IMAGE_EXTENSIONS, has_image_extension};
use crate::source::options::Options;
use crate::source::sink::Sink;

const LABEL_EXTENSIONS: [&str; 2] = ["cls", "cls2"];
/// For all the fields of one sample.
const MAX_SAMPLE_BYTES: u64 = 4 * MAX_FIELD_BYTES as u64;

/// A member's key, and its extension in lower case.
fn split_name(name: &str) -> Option<(&str, String)> {
    let base = name.rfind('/').map_or(0, |at| at + 1);
    let dot = base + name[base..].find('.')?;
    Some((&name[..dot], name[dot + 1..].to_lowercase()))
}

/// Tells a shard from an archive of plain images, by their names.
#[derive(Default)]
pub(super) struct Census {
    pub has_labels: bool,
    key: String,
    has_image: bool,
    has_other: bool,
    images: u64,
    accompanied: u64,
}

impl Census {
    pub fn add(&mut self, name: &str) {
        let Some((key, extension)) = split_name(name) else { return };
        if key != self.key {
            (self.key, self.has_image, self.has_other) = (key.into(), false, false);
        }
        let (was_accompanied, is_image) =
            (self.has_image && self.has_other, has_image_extension(name));
        self.images += u64::from(is_image && !(self.has_image && self.has_other));
        self.has_image |= is_image;
        self.has_other |= !is_image;
        self.accompanied += u64::from(self.has_image && self.has_other && !was_accompanied);
        self.has_labels |= LABEL_EXTENSIONS.contains(&&extension[..]);
    }

    pub fn is_webdataset(&self) -> bool {
        self.accompanied > 0 && (self.has_labels || self.accompanied * 4 > self.images)
    }
}

#[derive(Default)]
struct Sample {
    key: String,
    image: Option<Data>,
    parts: Vec<(String, Vec<u8>)>,
    bytes: u64,
    fault: Option<String>,
}

pub(super) fn read(
    path: &Path,
    format: Format,
    has_labels: bool,
    options: &Options,
    sink: &mut Sink,
) -> Result<()> {
    sink.put(Item::Note("read as WebDataset: files that share a name are one sample".into()))?;
    let mut sample = Sample::default();
    let finish = |sample: Sample, sink: &mut Sink| match sample.key.is_empty() {
        true => Ok(()),
        false => sink.put(sample.into_item(has_labels, options)),
    };
    walk(path, format, &mut |mut member| {
        let name = mem::take(&mut member.name);
        match split_name(&name) {
            _ if member.kind == Kind::Folder => Ok(()),
            None => sink.put(Item::Ignored(name)),
            Some((key, extension)) => {
                if key != sample.key {
                    finish(
                        mem::replace(&mut sample, Sample { key: key.into(), ..Sample::default() }),
                        sink,
                    )?;
                }
                sample.add(extension, member, options)
            }
        }
    })?;
    finish(sample, sink)
}

impl Sample {
    fn add(&mut self, extension: String, mut member: Member<'_>, options: &Options) -> Result<()> {
        let is_image = match &options.image_column {
            Some(wanted) => wanted.trim_start_matches('.').eq_ignore_ascii_case(&extension),
            None => IMAGE_EXTENSIONS.contains(&&extension[..]),
        };
        self.bytes += if is_image { 0 } else { member.size };
        let fault = if member.kind == Kind::Other {
            Some(NOT_A_FILE.into())
        } else if is_image && self.image.is_some() {
            Some("it has two images; choose an extension with `image_column`".into())
        } else if is_image {
            size_fault(member.size)
        } else if member.size > MAX_FIELD_BYTES as u64 {
            Some(format!("its .{extension} is past the limit of 64 MiB; shrink it"))
        } else if self.bytes > MAX_SAMPLE_BYTES || self.parts.len() == MAX_FIELDS {
            Some("its files are past the limit of 256 MiB or 1,024; shrink it".into())
        } else {
            let is_repeat = self.parts.iter().any(|(known, _)| *known == extension);
            is_repeat.then(|| format!("it has two .{extension} files; remove one"))
        };
        match self.fault.take().or(fault) {
            Some(fault) => self.fault = Some(fault),
            None if is_image => self.image = Some(member.data()?),
            None => self.parts.push((extension, member.read(u64::MAX)?)),
        }
        Ok(())
    }

    fn into_item(mut self, has_labels: bool, options: &Options) -> Item {
        let label = self.fault.take().map_or_else(|| self.take_label(has_labels, options), Err);
        // A lone `left.jpg` is the image too.
        let is_image = |(extension, _): &(String, _)| has_image_extension(extension);
        if self.image.is_none()
            && options.image_column.is_none()
            && self.parts.iter().filter(|p| is_image(p)).count() == 1
        {
            let at = self.parts.iter().position(is_image);
            self.image = at.map(|at| Data::Bytes(self.parts.remove(at).1));
        }
        match (label, self.image) {
            (Ok(label), Some(data)) => {
                let fields =
                    self.parts.into_iter().map(|(name, bytes)| (to_value(&name, bytes), name));
                let fields = fields.map(|(value, name)| (name, value)).collect();
                Input { key: self.key, label, data, fields }.into()
            }
            (Err(reason), _) => Item::rejected(self.key, reason),
            (_, None) => Item::rejected(
                self.key,
                "it has no one image; name its extension with `image_column`",
            ),
        }
    }

    /// From `.cls`, or from the extension or the member of `.json` that the user named.
    fn take_label(&mut self, has_labels: bool, options: &Options) -> Result<Label, String> {
        let wanted = options.label_column.as_ref().map(|name| name.trim_start_matches('.'));
        if options.no_labels || !(has_labels || wanted.is_some()) {
            return Ok(Label::None);
        }
        let is_label = |(extension, _): &(String, _)| match wanted {
            Some(wanted) => wanted.eq_ignore_ascii_case(extension),
            None => LABEL_EXTENSIONS.contains(&&extension[..]),
        };
        let text = match self.parts.iter().position(is_label) {
            Some(at) => String::from_utf8(self.parts.remove(at).1).ok(),
            None => wanted.and_then(|name| self.member_of_json(name)),
        };
        match text.as_deref().map(str::trim) {
            None | Some("") => {
                Err("it has no label; keep each sample's files together in the tar".into())
            }
            Some(text) => {
                Ok(text.parse().map_or_else(|_| Label::Class(text.into()), Label::Integer))
            }
        }
    }

    fn member_of_json(&self, name: &str) -> Option<String> {
        let is_json = |(extension, bytes): &&(String, Vec<u8>)| {
            extension == "json" && bytes.len() <= values::MAX_JSON_BYTES
        };
        match &serde_json::from_slice::<Json>(&self.parts.iter().find(is_json)?.1).ok()?[name] {
            Json::String(text) => Some(text.clone()),
            number => Some(number.as_i64()?.to_string()),
        }
    }
}

fn to_value(extension: &str, bytes: Vec<u8>) -> Value {
    let text = |wrap: fn(String) -> Value, bytes| {
        String::from_utf8(bytes).map_or_else(|error| Value::Bytes(error.into_bytes()), wrap)
    };
    match extension.rsplit('.').next() {
        Some("txt" | "text" | "caption") => text(Value::Text, bytes),
        Some("json") => text(Value::Json, bytes),
        Some("cls" | "cls2" | "index" | "id") => text(
            |text| text.trim().parse().map_or_else(|_| Value::Text(text.clone()), Value::Int),
            bytes,
        ),
        _ => Value::Bytes(bytes),
    }
}
