//! Columns of paths, such as those of masks, whose files are packed as bytes.

use std::io::Read;
use std::path::{Path, PathBuf};

use pcr_format::{MAX_FIELD_BYTES, Value};

use crate::error::{Context, Result};
use crate::source::cells::{is_missing, spell};
use crate::source::columns;
use crate::source::files::tidy;
use crate::source::options::Options;
use crate::storage::{self, File};

/// Each column's name, with the folders that its paths may start from.
#[derive(Clone)]
pub(super) struct FileColumns(Vec<(String, Vec<PathBuf>)>);

impl FileColumns {
    pub fn new(table: &Path, names: &[String], options: &Options) -> Result<Self, String> {
        let usual =
            || options.roots.iter().cloned().chain(table.parent().map(PathBuf::from)).collect();
        let column = |wanted: &String| {
            let (name, roots) = match wanted.split_once('=').filter(|_| !names.contains(wanted)) {
                Some((name, folder)) => (name, vec![folder.into()]),
                None => (&wanted[..], usual()),
            };
            Ok((names[columns::find(names, name)?].clone(), roots))
        };
        options.file_column.iter().map(column).collect::<Result<_, _>>().map(Self)
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.iter().any(|(column, _)| column == name)
    }

    /// Replaces each path with its file's bytes, or gives the reason to reject the sample. A mask often
    /// has the name of its `image`, in another folder. Samples that are not wanted get empty bytes.
    pub fn load(
        &self,
        fields: &mut Vec<(String, Value)>,
        image: Option<&Path>,
        is_wanted: bool,
    ) -> Result<Option<String>> {
        for (name, roots) in &self.0 {
            let Some(at) = fields.iter().position(|(field, _)| field == name) else { continue };
            let (cell, mut bytes) = (spell(&fields[at].1), Vec::new());
            if cell.is_empty() || is_missing(&cell) {
                fields.remove(at);
                continue;
            }
            let mut paths = roots.iter().map(|root| root.join(tidy(&cell)));
            let is_image = |path: &Path| {
                let real = |path: &Path| path.canonicalize().unwrap_or(path.into());
                image.is_some_and(|image| real(image) == real(path))
            };
            let Some(path) = paths.find(|path| storage::is_file(path) && !is_image(path)) else {
                return Ok(Some(format!(
                    "its {name:?} is {cell:?}, and there is no such file; fix the row, or say where \
                     the paths start, as in `file_column=\"{name}=FOLDER\"`"
                )));
            };
            // The packer rejects a value that is one byte too long, and names the limit.
            let limit = if is_wanted { MAX_FIELD_BYTES as u64 + 1 } else { 0 };
            let read = File::open(&path).and_then(|file| file.take(limit).read_to_end(&mut bytes));
            read.cannot("read", &path)?;
            fields[at].1 = Value::Bytes(bytes);
        }
        Ok(None)
    }
}
