//! Tells a WebDataset shard from an archive of plain images, by the names of their members.

use std::collections::BTreeSet;

use crate::source::names::{IMAGE_EXTENSIONS, has_image_extension, some_of, split_key};
use crate::source::options::Options;

const ENOUGH_MEMBERS: u64 = 200;
/// Each list is tried in turn.
const LABEL_EXTENSIONS: [&[&str]; 3] =
    [&["cls"], &["cls2"], &["label", "class", "label.txt", "class.txt", "cls.txt"]];

/// A member's key, and its extension in lower case.
pub(super) fn split_name(name: &str) -> Option<(&str, String)> {
    let (folder, file) = split_key(name);
    let dot = folder.len() + file.find('.')?;
    Some((&name[..dot], name[dot + 1..].to_lowercase()))
}

#[derive(Default)]
pub(super) struct Census {
    members: u64,
    /// The current sample's key and extensions.
    key: String,
    own: Vec<String>,
    samples_with_image: u64,
    /// Those of them that have another file too.
    accompanied: u64,
    image_files: usize,
    extensions: BTreeSet<String>,
}

impl Census {
    pub fn add(&mut self, name: &str) {
        let Some((key, extension)) = split_name(name) else { return };
        if key != self.key {
            self.key = key.into();
            self.own.clear();
        }
        self.members += 1;
        if self.members <= ENOUGH_MEMBERS {
            self.image_files += usize::from(has_image_extension(name));
            self.extensions.insert(extension.clone());
        }
        let was_accompanied = self.is_accompanied();
        self.samples_with_image += u64::from(has_image_extension(name) && !was_accompanied);
        if self.own.len() < 16 {
            self.own.push(extension);
        }
        self.accompanied += u64::from(self.is_accompanied() && !was_accompanied);
    }

    /// An image with a file that is none, or `jpg` with a named second image such as `seg.png`.
    fn is_accompanied(&self) -> bool {
        let plain = self.own.iter().filter(|own| IMAGE_EXTENSIONS.contains(&&own[..])).count();
        let named = self.own.iter().filter(|own| has_image_extension(own)).count();
        (plain + named > 0 && self.own.len() > plain + named) || (plain > 0 && named > 0)
    }

    pub fn has_seen_enough(&self) -> bool {
        self.members >= ENOUGH_MEMBERS
    }

    pub fn is_webdataset(&self) -> bool {
        let has_labels = self.extensions.iter().any(|name| name.ends_with("cls") || name == "cls2");
        self.accompanied > 0 && (has_labels || self.accompanied * 4 > self.samples_with_image)
    }

    /// Why the archive may be no shard after all: in a shard, the same extensions come again and again.
    pub fn objection(&self) -> Option<String> {
        let named: Vec<_> =
            self.extensions.iter().filter(|name| has_image_extension(name)).collect();
        (named.len() > 1 && named.len() * 2 > self.image_files).then(|| {
            format!(
                "it looks like WebDataset, where all after a name's first dot is the extension, but \
                 then its images have the extensions {}; pass `format=\"folder\"` to read it as plain \
                 images, or `image_column` with the extension of WebDataset's images",
                some_of(named)
            )
        })
    }

    pub fn image_extension(&self, options: &Options) -> String {
        let plain = self.extensions.iter().find(|name| IMAGE_EXTENSIONS.contains(&&name[..]));
        let named = || self.extensions.iter().find(|name| has_image_extension(name));
        options.image_column.as_ref().or(plain).or_else(named).cloned().unwrap_or_default()
    }

    /// `cls`, or else the one extension that ends so, as `output.cls` does.
    pub fn label_extension(&self, options: &Options) -> Result<Option<String>, String> {
        let among = |known: &[&str]| -> Vec<_> {
            self.extensions.iter().filter(|name| known.contains(&&name[..])).collect()
        };
        let named = self.extensions.iter().filter(|name| name.ends_with(".cls")).collect();
        let mut lists = LABEL_EXTENSIONS.into_iter().map(among).chain([named]);
        let is_settled =
            options.no_labels || options.labels_from_folders || options.label_column.is_some();
        match &lists.find(|found| !found.is_empty() && !is_settled).unwrap_or_default()[..] {
            [] => Ok(None),
            [only] => Ok(Some(only.to_string())),
            several => Err(format!(
                "any of {} could be the labels; pass `label_column`, or `no_labels`",
                some_of(several)
            )),
        }
    }
}
