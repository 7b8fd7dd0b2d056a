//! Tar and zip files: of folders, of tars, or of WebDataset samples.
//!
//! One pass over the names settles the layout, and a second gives the samples.

mod walk;
mod webdataset;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub(super) use walk::{Format, TAR_ENDINGS};
use walk::{Kind, Member, NOT_A_FILE, walk};

use crate::error::Result;
use crate::image::identify::{SIGNATURE_BYTES, size_fault, starts_as_image};
use crate::sample::item::{Input, Item, Label};
use crate::source::folder::NO_CLASS;
use crate::source::names::{has_image_extension, split_folders, split_word, strip_ending};
use crate::source::options::Options;
use crate::source::sink::Sink;

const GENERIC_NAMES: [&str; 8] =
    ["images", "image", "img", "imgs", "jpg", "photos", "data", "archive"];

pub(super) struct Archive {
    path: PathBuf,
    format: Format,
    layout: Layout,
}

enum Layout {
    Folders(Folders),
    WebDataset { has_labels: bool },
}

#[derive(Default)]
struct Folders {
    /// The folders that wrap everything, each with its slash.
    wrapper: String,
    splits: Vec<String>,
    /// The splits that have class folders. An archive without splits is the split "".
    classed: BTreeSet<String>,
    /// The class of an archive that stands for one class folder, with a slash.
    own_class: String,
}

impl Archive {
    pub fn open(
        path: &Path,
        format: Format,
        options: &Options,
        is_one_of_many: bool,
    ) -> Result<Self> {
        let (mut census, mut image_folders, mut folders) =
            <(webdataset::Census, BTreeSet<_>, BTreeSet<_>)>::default();
        walk(path, format, &mut |member| {
            if member.kind != Kind::Folder {
                census.add(&member.name);
                let folder = &member.name[..member.name.rfind('/').map_or(0, |at| at + 1)];
                let found = if has_image_extension(&member.name) {
                    &mut image_folders
                } else {
                    &mut folders
                };
                found.insert(folder.to_owned());
            }
            Ok(())
        })?;
        let names_parts = options.image_column.is_some() || options.label_column.is_some();
        let layout =
            if names_parts || (matches!(format, Format::Tar { .. }) && census.is_webdataset()) {
                Layout::WebDataset { has_labels: census.has_labels }
            } else {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                let stem = strip_ending(&name, &TAR_ENDINGS).or(strip_ending(&name, &["zip"]));
                let folders = if image_folders.is_empty() { folders } else { image_folders };
                Layout::Folders(Folders::new(&folders, stem.unwrap_or(&name), is_one_of_many))
            };
        Ok(Self { path: path.into(), format, layout })
    }

    pub fn splits(&self) -> &[String] {
        match &self.layout {
            Layout::Folders(folders) => &folders.splits,
            Layout::WebDataset { .. } => &[],
        }
    }

    pub fn read(&self, options: &Options, sink: &mut Sink) -> Result<()> {
        match &self.layout {
            Layout::Folders(folders) => {
                walk(&self.path, self.format, &mut |member| folders.put(member, sink))
            }
            &Layout::WebDataset { has_labels } => {
                webdataset::read(&self.path, self.format, has_labels, options, sink)
            }
        }
    }
}

impl Folders {
    /// `folders` are those that hold images, each with its slash.
    fn new(folders: &BTreeSet<String>, stem: &str, is_one_of_many: bool) -> Self {
        let children = |parent: &str| -> Vec<&str> {
            let below =
                folders.iter().filter_map(|folder| folder.strip_prefix(parent)?.split_once('/'));
            below.map(|(child, _)| child).collect::<BTreeSet<_>>().into_iter().collect()
        };
        let mut layout = Self::default();
        while let [only] = children(&layout.wrapper)[..]
            && !folders.contains(&layout.wrapper)
        {
            let inside = format!("{}{only}/", layout.wrapper);
            if children(&inside).is_empty()
                && names_a_class(only)
                && (is_one_of_many || only != stem)
            {
                break;
            }
            layout.wrapper = inside;
        }
        let top = children(&layout.wrapper);
        layout.splits = split_folders(&top).into_iter().map(String::from).collect();
        let is_classed =
            |split: &&String| !children(&format!("{}{split}/", layout.wrapper)).is_empty();
        layout.classed = layout.splits.iter().filter(is_classed).cloned().collect();
        if top.is_empty() && is_one_of_many && names_a_class(stem) {
            layout.own_class = format!("{stem}/");
        }
        if layout.splits.is_empty() && !(top.is_empty() && layout.own_class.is_empty()) {
            layout.classed.insert(String::new());
        }
        layout
    }

    /// The member's split, and its key there.
    fn locate<'a>(&self, name: &'a str) -> Option<(&'a str, String)> {
        let name = name.strip_prefix(&self.wrapper)?;
        let (split, key) = if self.splits.is_empty() { ("", name) } else { name.split_once('/')? };
        let is_known = split.is_empty() || self.splits.iter().any(|known| known == split);
        is_known.then(|| (split, format!("{}{key}", self.own_class)))
    }

    fn put(&self, mut member: Member<'_>, sink: &mut Sink) -> Result<()> {
        let name = std::mem::take(&mut member.name);
        let place = self.locate(&name);
        if !self.splits.is_empty() {
            sink.enter(place.as_ref().map(|&(split, _)| split));
        }
        let Some((split, key)) = place else {
            return if member.kind == Kind::Folder {
                Ok(())
            } else {
                sink.put(Item::Ignored(name))
            };
        };
        let is_classed = self.classed.contains(split);
        let class = key.split_once('/').map(|(class, _)| class.to_owned()).filter(|_| is_classed);
        let item = match (member.kind, class) {
            (Kind::Folder, class) if is_classed => Item::Class(class.unwrap_or(key)),
            (Kind::Folder, _) => return Ok(()),
            (_, Some(class)) if !sink.is_wanted() => Item::Class(class),
            (_, None) if !sink.is_wanted() => return Ok(()),
            (Kind::Other, _) => Item::rejected(key, NOT_A_FILE),
            (_, None) if is_classed => match starts_as_image(&member.read(SIGNATURE_BYTES)?) {
                true => Item::rejected(key, NO_CLASS),
                false => Item::Ignored(key),
            },
            (_, class) => match size_fault(member.size) {
                Some(reason) => Item::rejected(key, reason),
                None => {
                    Input::new(key, class.map_or(Label::None, Label::Class), member.data()?).into()
                }
            },
        };
        sink.put(item)
    }
}

/// Whether a lone folder or archive is named for a class, as `cat` and ImageNet's `n01440764` are, and
/// `images` and `part-3` are not.
fn names_a_class(name: &str) -> bool {
    let is_synset =
        name.len() == 9 && name.strip_prefix('n').is_some_and(|id| id.parse::<u32>().is_ok());
    let is_generic = name.contains(|c: char| c.is_ascii_digit())
        || split_word(name).is_some()
        || GENERIC_NAMES.iter().any(|generic| generic.eq_ignore_ascii_case(name));
    is_synset || !is_generic
}
