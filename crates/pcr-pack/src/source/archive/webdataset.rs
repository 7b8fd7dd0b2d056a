//! WebDataset shards: neighbouring members whose names agree up to the first dot are one sample.

use std::mem;
use std::path::Path;

use pcr_format::{MAX_FIELD_BYTES, MAX_FIELDS, Value};
use serde_json::Value as Json;

use crate::error::{Error, Result};
use crate::image::identify::size_fault;
use crate::sample::item::{Data, Input, Item, Label};
use crate::sample::values;
use crate::source::archive::census::split_name;
use crate::source::archive::walk::{Format, Kind, Member, NOT_A_FILE, walk};
use crate::source::labels::choice::{Basis, Choice, Origin};
use crate::source::labels::text::integer;
use crate::source::labels::typed::{self, Reading};
use crate::source::names::{IMAGE_EXTENSIONS, has_image_extension};
use crate::source::options::Options;
use crate::source::sink::Sink;

/// For all the fields of one sample.
const MAX_SAMPLE_BYTES: u64 = 4 * MAX_FIELD_BYTES as u64;

#[derive(Default)]
struct Sample {
    key: String,
    image: Option<Data>,
    parts: Vec<(String, Vec<u8>)>,
    bytes: u64,
    fault: Option<String>,
}

/// The extensions that the first samples have.
#[derive(Clone)]
pub(super) struct Extensions {
    pub image: String,
    /// One that is named as labels are.
    pub label: Option<String>,
}

pub(super) fn read(
    path: &Path,
    format: Format,
    found: &Extensions,
    options: &Options,
    sink: &mut Sink,
) -> Result<()> {
    sink.put(Item::Note("read as WebDataset: files that share a name are one sample".into()))?;
    let stated = options.label_column.as_ref().map(|name| name.trim_start_matches('.'));
    let choice = match (stated, &found.label) {
        (Some(name), _) => Choice::new(Origin::Column(name.into()), Basis::Stated),
        (None, Some(name)) => Choice::new(Origin::Column(name.into()), Basis::Declared),
        _ if options.labels_from_folders => Choice::new(Origin::Folders, Basis::Stated),
        _ => Choice::new(Origin::None, Basis::Declared),
    };
    sink.use_columns(&found.image, &choice, true)?;
    let mut sample = Sample::default();
    let finish = |sample: Sample, sink: &mut Sink| match sample.key.is_empty() {
        true => Ok(()),
        false => sample.put(path, &choice, options, sink),
    };
    walk(path, format, &mut |mut member| {
        let name = mem::take(&mut member.name);
        match split_name(&name) {
            _ if member.kind == Kind::Folder => Ok(()),
            None => sink.put(Item::Ignored(name)),
            Some((key, extension)) => {
                if key != sample.key {
                    let next = Sample { key: key.into(), ..Sample::default() };
                    finish(mem::replace(&mut sample, next), sink)?;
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

    fn put(
        mut self,
        path: &Path,
        choice: &Choice,
        options: &Options,
        sink: &mut Sink,
    ) -> Result<()> {
        // A lone `left.jpg` is the image too.
        let mut named = (0..self.parts.len()).filter(|&at| has_image_extension(&self.parts[at].0));
        if let (Some(at), None, None, None) =
            (named.next(), named.next(), &self.image, &options.image_column)
        {
            self.image = Some(Data::Bytes(self.parts.remove(at).1));
        }
        let data = match (self.fault.take(), self.image.take()) {
            (None, Some(data)) => data,
            (fault, _) => {
                let no_image = "it has no one image; name its extension with `image_column`";
                return sink.put(Item::rejected(self.key, fault.unwrap_or(no_image.into())));
            }
        };
        let label = match &choice.origin {
            Origin::Column(name) => self.take_label(name, options, sink).map_err(|cause| {
                Error::in_source(path, format!("sample {:?}: {cause}", self.key))
            })?,
            Origin::Folders => typed::of_folder(&self.key),
            _ => Some(Label::None),
        };
        let Some(label) = label else {
            let reason = "it has no label; keep each sample's files together in the tar";
            return sink.put(Item::rejected(self.key, reason));
        };
        if label == Label::None && !options.no_labels && sink.is_first_of_reader() {
            let member = ["label", "class", "cls"].into_iter().find(|m| self.in_json(m).is_some());
            let hint = |name| {
                format!(
                    "the .json files have {name:?}; `label_column=\"{name}\"` makes it the label"
                )
            };
            member.into_iter().try_for_each(|name| sink.put(Item::Warning(hint(name))))?;
        }
        let field = |(name, bytes): (String, _)| (name.clone(), to_value(&name, bytes));
        sink.put(Input {
            key: self.key,
            label,
            data,
            fields: self.parts.into_iter().map(field).collect(),
        })
    }

    /// From the extension or the member of `.json` that has this name. `None` if it is missing.
    fn take_label(
        &mut self,
        name: &str,
        options: &Options,
        sink: &mut Sink,
    ) -> Result<Option<Label>, String> {
        let at = self.parts.iter().position(|(extension, _)| name.eq_ignore_ascii_case(extension));
        let value = match at.map(|at| str::from_utf8(&self.parts[at].1)) {
            Some(Ok(text)) => Some(Value::Text(text.trim().into())),
            Some(Err(_)) => Some(Value::Bytes(vec![0xFF])),
            None => self.in_json(name),
        };
        let value = match value {
            None => return Ok(None),
            Some(Value::Text(text)) => integer(text.trim()).map_or(Value::Text(text), Value::Int),
            Some(value) => value,
        };
        Ok(match typed::read(name, &value, options)? {
            Reading::List => {
                sink.saw_list();
                Some(Label::None)
            }
            Reading::Label(label) => {
                at.map(|at| self.parts.remove(at));
                Some(label).filter(|label| *label != Label::None)
            }
        })
    }

    fn in_json(&self, name: &str) -> Option<Value> {
        let is_json = |(extension, bytes): &&(String, Vec<u8>)| {
            extension == "json" && bytes.len() <= values::MAX_JSON_BYTES
        };
        let mut json: Json = serde_json::from_slice(&self.parts.iter().find(is_json)?.1).ok()?;
        values::from_json(json.get_mut(name)?.take())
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
