//! Writing a page or a plot, whole or not at all.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, bail};
use tempfile::NamedTempFile;

pub fn write(path: &Path, extensions: &[&str], text: &str) -> anyhow::Result<()> {
    let mut file = draft(path, extensions)?;
    file.write_all(text.as_bytes()).with_context(|| cannot_write(path))?;
    file.persist(path).map_err(|error| error.error).with_context(|| cannot_write(path))?;
    Ok(())
}

/// A temporary file beside `path`. Only a file with one of `extensions` may be replaced.
pub fn draft(path: &Path, extensions: &[&str]) -> anyhow::Result<NamedTempFile> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let is_ours = extensions.iter().any(|&known| extension == known);
    if path.metadata().is_ok_and(|old| !(old.is_file() && (is_ours || old.len() == 0))) {
        bail!("{} exists and is not an .{} file; give another name", path.display(), extensions[0]);
    }
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(".".as_ref());
    if !folder.is_dir() {
        bail!("{}: there is no folder {}; create it first", cannot_write(path), folder.display());
    }
    // Made like any other file, since a temporary one would be private to its owner.
    let file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path));
    file.with_context(|| cannot_write(path))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
