//! The YAML file of a YOLO export, which names its splits and classes.

use std::collections::HashMap;
use std::path::Path;

use saphyr_parser::{Event, Parser};

use crate::error::{Error, Result};
use crate::source::annotations::text;
use crate::source::names::strip_ending;
use crate::source::options::Options;

/// The text under each top key. A lone value is a list of one, and a list's items have no keys.
pub(in crate::source) struct Yaml(HashMap<String, Vec<(Option<String>, String)>>);

pub(in crate::source) fn is_yaml(name: &str) -> bool {
    strip_ending(name, &["yaml", "yml"]).is_some()
}

impl Yaml {
    pub fn read(path: &Path, options: &Options) -> Result<Self> {
        let text = text::require(path, options)?;
        let mut entries = HashMap::<_, Vec<_>>::new();
        // The lists and mappings that are open: whether each is a mapping, and its key that awaits a value.
        let mut open = Vec::<(bool, Option<String>)>::new();
        for event in Parser::new_from_str(&text) {
            let refuse =
                |cause| Error::in_source(path, format!("it is not YAML ({cause}); fix it"));
            let value = match event.map_err(refuse)?.0 {
                Event::Scalar(text, ..) => Some(text.into_owned()),
                Event::Alias(_) => None,
                Event::SequenceEnd | Event::MappingEnd => open.pop().and(None),
                start @ (Event::SequenceStart(..) | Event::MappingStart(..)) => {
                    open.push((matches!(start, Event::MappingStart(..)), None));
                    continue;
                }
                _ => continue,
            };
            if let Some((true, key @ None)) = open.last_mut() {
                *key = Some(value.unwrap_or_default());
                continue;
            }
            let entry = match &open[..] {
                [(_, Some(top))] => Some((top, None)),
                [(_, Some(top)), (_, key)] => Some((top, key.clone())),
                _ => None,
            };
            let is_null =
                |value: &String| open.len() == 1 && matches!(&value[..], "" | "~" | "null");
            if let Some(((top, key), value)) = entry.zip(value.filter(|value| !is_null(value))) {
                entries.entry(top.clone()).or_default().push((key, value));
            }
            open.last_mut().into_iter().for_each(|(_, key)| *key = None);
        }
        Ok(Self(entries))
    }

    pub fn entries(&self, key: &str) -> &[(Option<String>, String)] {
        self.0.get(key).map_or(&[], Vec::as_slice)
    }

    pub fn values(&self, key: &str) -> impl Iterator<Item = &str> {
        self.entries(key).iter().map(|(_, value)| &value[..])
    }
}
