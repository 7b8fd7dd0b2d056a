//! The list of labels and fields that `extract` writes beside the images, and that `pack` reads back.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use pcr_format::{Field, Manifest, Value};
use serde_json::{Map, Value as Json, json};

use crate::error::{Context, Result};
use crate::sample::values;
use crate::source::extracted::{DRAFT_NAME, FIELDS_FOLDER, NAME};
use crate::source::names::{is_clutter, is_generic_folder};
use crate::source::splits::is_split_name;

/// A longer value is a file of its own.
const MAX_INLINE_BYTES: usize = 4 << 10;

pub(crate) struct Inventory<'a> {
    folder: &'a Path,
    manifest: &'a Manifest,
    file: BufWriter<File>,
    /// Whether packing the bare folder would give anything else.
    is_needed: bool,
    filled_classes: HashSet<i64>,
}

impl<'a> Inventory<'a> {
    pub fn create(folder: &'a Path, manifest: &'a Manifest) -> Result<Self> {
        let file =
            BufWriter::new(File::create(folder.join(DRAFT_NAME)).cannot("write in", folder)?);
        let classes: Vec<_> = manifest.classes().iter().map(String::as_str).collect();
        let is_needed = !classes.is_sorted()
            || classes.iter().any(|name| is_split_name(name) || is_generic_folder(name));
        let mut inventory =
            Self { folder, manifest, file, is_needed, filled_classes: HashSet::new() };
        let types =
            manifest.fields().iter().map(|f| (f.name().into(), f.kind().to_string().into()));
        inventory.put(&json!({"classes": classes, "fields": types.collect::<Map<_, _>>()}))?;
        Ok(inventory)
    }

    pub fn add(
        &mut self,
        id: u64,
        file: &str,
        key: &str,
        label: Option<i64>,
        fields: &[(&Field, Value)],
    ) -> Result<()> {
        let class =
            label.and_then(|label| self.manifest.classes().get(usize::try_from(label).ok()?));
        let is_implied = match key.split_once('/') {
            Some((first, _)) => class.is_some_and(|class| class == first),
            None => label.is_none() && self.manifest.classes().is_empty(),
        };
        self.is_needed |= !is_implied || file != key || !fields.is_empty();
        self.is_needed |= key.split('/').any(is_clutter);
        // Folders within a class could pass for splits, or for the classes of a wrapping folder.
        let classes = self.manifest.classes();
        let is_misleading = |name: &str| {
            classes.len() == 1
                || is_split_name(name)
                || classes.iter().take(16).any(|class| class == name)
        };
        self.is_needed |= key
            .split('/')
            .nth(1)
            .filter(|_| key.matches('/').count() > 1)
            .is_some_and(is_misleading);
        self.filled_classes.extend(class.and(label));
        let mut spelled = Map::new();
        for (field, value) in fields {
            spelled.insert(field.name().into(), self.spell(id, field, value)?);
        }
        let label = class.map_or(json!(label), |class| json!(class));
        self.put(&json!({"file": file, "key": key, "label": label, "fields": spelled}))
    }

    pub fn finish(mut self) -> Result<Option<PathBuf>> {
        let (temporary, path) = (self.folder.join(DRAFT_NAME), self.folder.join(NAME));
        self.file.flush().cannot("write in", self.folder)?;
        drop(self.file);
        if self.is_needed || self.filled_classes.len() < self.manifest.classes().len() {
            return fs::rename(temporary, &path).cannot("write", &path).map(|()| Some(path));
        }
        fs::remove_file(&temporary).cannot("remove", &temporary).map(|()| None)
    }

    fn put(&mut self, line: &Json) -> Result<()> {
        writeln!(self.file, "{line}").cannot("write in", self.folder)
    }

    fn spell(&self, id: u64, field: &Field, value: &Value) -> Result<Json> {
        let has_empty_rows = match value {
            Value::Ints(list) => list.values().is_empty() && list.width().is_some(),
            Value::Floats(list) => list.values().is_empty() && list.width().is_some(),
            _ => false,
        };
        let inline = || match value {
            Value::Json(text) => Some(json!(text)),
            _ => values::to_json(value, |odd| Some(odd.to_string().into())),
        };
        if let Some(json) =
            (value.stored_len() <= MAX_INLINE_BYTES && !has_empty_rows).then(inline).flatten()
        {
            return Ok(json);
        }
        let piece = value.to_piece();
        let extension = match value {
            Value::Text(_) => "txt",
            Value::Json(_) => "json",
            _ => image::guess_format(&piece[1..])
                .ok()
                .and_then(|format| format.extensions_str().first().copied())
                .unwrap_or("bin"),
        };
        // Numbers name the files, since a field's name need not be a safe path.
        let number = self.manifest.fields().iter().take_while(|other| *other != field).count();
        let folder = format!("{FIELDS_FOLDER}/{number}");
        let file = format!("{folder}/{id}.{extension}");
        (fs::create_dir_all(self.folder.join(folder)))
            .and_then(|()| fs::write(self.folder.join(&file), &piece[1..]))
            .cannot("write", &self.folder.join(&file))?;
        Ok(json!({"file": file}))
    }
}
