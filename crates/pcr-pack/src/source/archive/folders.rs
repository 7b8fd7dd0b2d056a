//! An archive of folders, read as the folders on a disk would be.

use std::path::Path;

use crate::error::Result;
use crate::image::identify::{SIGNATURE_BYTES, size_fault, starts_as_image};
use crate::sample::item::{Input, Item, Label};
use crate::source::archive::walk::{Format, Kind, Member, NOT_A_FILE, TAR_ENDINGS, walk};
use crate::source::folder::NO_CLASS;
use crate::source::names::{
    is_document, is_generic_folder, may_hold_labels, split_key, strip_ending,
};
use crate::source::options::{self, Options};
use crate::source::sink::Sink;
use crate::source::splits::split_word;
use crate::source::tree::layout::{self, Part};
use crate::source::tree::listing::Tree;
use crate::source::tree::{annotated, objections};

pub(super) struct Folders {
    parts: Vec<Part>,
    /// The class of an archive that stands for one class folder, with a slash.
    own_class: String,
    warning: Option<String>,
    pub evidence: Vec<String>,
    /// Whether a metadata table or annotations in it have the labels or fields.
    pub needs_table: bool,
}

impl Folders {
    pub fn find(mut tree: Tree, options: &Options, is_one_of_many: bool) -> Result<Self> {
        let name = tree.root.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let stem = strip_ending(&name, &TAR_ENDINGS).or(strip_ending(&name, &["zip"]));
        let (stem, has_images) = (stem.unwrap_or(&name), tree.has_images());
        if options
            .format
            .map_or_else(|| annotated::is_likely(&mut tree), |f| Ok(f.is_annotated()))?
        {
            let (own_class, evidence) = Default::default();
            return Ok(Self {
                parts: Vec::new(),
                own_class,
                warning: None,
                evidence,
                needs_table: true,
            });
        }
        if !has_images {
            tree.count_all_folders();
        }
        let is_wrapper = |name: &str| !names_a_class(name) || (name == stem && !is_one_of_many);
        let parts = layout::find(&mut tree, options, &is_wrapper)?;
        let mut needs_table = false;
        for part in
            parts.iter().filter(|part| part.classes.len() < 2 || options.needs_columns().is_some())
        {
            for folder in objections::ancestors(&part.folder) {
                needs_table |= tree.list(folder)?.metadata_table().is_some();
            }
        }
        needs_table &= matches!(options.format, None | Some(options::Format::Table));
        for part in parts
            .iter()
            .filter(|part| has_images && !needs_table && options.wants(part.split.as_deref()))
        {
            objections::check(&mut tree, part, options)?;
        }
        let is_bare = matches!(&parts[..], [only] if only.classes.is_empty());
        let is_class = is_bare && is_one_of_many && names_a_class(stem);
        let (own_class, evidence) = match is_class {
            true => (format!("{stem}/"), vec![format!("{name} holds the images of one class")]),
            false => (String::new(), parts.iter().map(|part| part.evidence(&tree)).collect()),
        };
        let warning = objections::warning(&mut tree, &parts, options)?.filter(|_| !is_class);
        Ok(Self { parts, own_class, warning, evidence, needs_table })
    }

    pub fn splits(&self) -> Vec<String> {
        self.parts.iter().filter_map(|part| part.split.clone()).collect()
    }

    pub fn read(
        &self,
        path: &Path,
        format: Format,
        options: &Options,
        sink: &mut Sink,
    ) -> Result<()> {
        self.warning.iter().try_for_each(|warning| sink.put(Item::Warning(warning.clone())))?;
        for part in &self.parts {
            sink.enter_within(part.split.as_deref());
            part.classes.iter().try_for_each(|class| sink.put(Item::Class(class.clone())))?;
        }
        walk(path, format, &mut |member| self.put(member, options, sink))
    }

    fn put(&self, mut member: Member<'_>, options: &Options, sink: &mut Sink) -> Result<()> {
        let name = std::mem::take(&mut member.name);
        let part = self.parts.iter().find(|part| name.starts_with(&part.folder));
        sink.enter_within(part.and_then(|part| part.split.as_deref()));
        let Some(part) = part else {
            return if member.kind == Kind::Folder {
                Ok(())
            } else {
                sink.put(Item::Ignored(name))
            };
        };
        let key = format!("{}{}", self.own_class, &name[part.folder.len()..]);
        let has_classes = !(part.classes.is_empty() && self.own_class.is_empty());
        let class = key.split_once('/').map(|(class, _)| class.to_owned()).filter(|_| has_classes);
        let is_ignored = match (&class, split_key(&key)) {
            _ if options.format.is_some() => is_document(&key),
            (None, _) => may_hold_labels(&key),
            // Tiny-ImageNet has a list of boxes beside each class's `images`.
            (Some(class), (_, file)) => file == format!("{class}_boxes.txt"),
        };
        let item = match (member.kind, class) {
            (Kind::Folder, class) if has_classes => Item::Class(class.unwrap_or(key)),
            (Kind::Folder, _) => return Ok(()),
            _ if is_ignored => Item::Ignored(key),
            (_, Some(class)) if !sink.is_wanted() => Item::Class(class),
            (_, None) if !sink.is_wanted() => return Ok(()),
            (Kind::Other, _) => Item::rejected(key, NOT_A_FILE),
            (_, None) if has_classes => match starts_as_image(&member.read(SIGNATURE_BYTES)?) {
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
        || is_generic_folder(name);
    is_synset || !is_generic
}
