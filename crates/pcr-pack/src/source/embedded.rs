//! Rows that hold their images, as those of TFRecords and Parquet files do.

use std::path::Path;

use pcr_format::Value;

use crate::error::Result;
use crate::sample::item::{Data, Input, Item, Label};
use crate::source::sink::Sink;

pub(super) struct Row {
    /// From 1.
    pub number: u64,
    /// The file name that the image once had.
    pub name: Option<String>,
    pub data: Option<Data>,
    /// The name of the label's field.
    pub label: Option<String>,
    pub fields: Vec<(String, Value)>,
}

impl Row {
    /// `classes` name the integer labels, where the file says what they mean.
    pub fn put(mut self, path: &Path, classes: &[String], sink: &mut Sink) -> Result<()> {
        let place = format!("{}/{}", path.file_name().unwrap_or_default().display(), self.number);
        // Stored names are often bare, and so repeat from class to class.
        let key = match self.name.take().filter(|name| !name.is_empty()) {
            Some(name) if sink.claim(&name) => name,
            Some(name) => format!("{place}/{name}"),
            None => format!("{place}.jpg"),
        };
        let item = match (self.take_label(classes), self.data) {
            (Ok(label), Some(data)) => {
                Item::Sample(Input { key, label, data, fields: self.fields })
            }
            (Err(reason), _) => Item::rejected(key, format!("row {}: {reason}", self.number)),
            (_, None) => {
                Item::rejected(key, format!("row {} has no image; remove it", self.number))
            }
        };
        sink.put(item)
    }

    /// A list of labels stays a field.
    fn take_label(&mut self, classes: &[String]) -> Result<Label, String> {
        let is_label = |(name, value): &(String, Value)| {
            Some(name) == self.label.as_ref() && matches!(value, Value::Int(_) | Value::Text(_))
        };
        Ok(match self.fields.iter().position(is_label).map(|at| self.fields.remove(at).1) {
            Some(Value::Text(name)) => Label::Class(name),
            Some(Value::Int(value)) if classes.is_empty() => Label::Integer(value),
            // Hugging Face marks the samples of a hidden test set with -1.
            Some(Value::Int(value @ 0..)) => match classes.get(value as usize) {
                Some(name) => Label::Class(name.clone()),
                None => {
                    return Err(format!("its label {value} is none of the file's classes; fix it"));
                }
            },
            _ => Label::None,
        })
    }
}
