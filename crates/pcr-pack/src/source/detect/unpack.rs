//! An archive that has a metadata table or annotations is unpacked into a temporary folder, since those
//! name their files in any order, and an archive gives them in one.

use std::fs;
use std::path::{Component, Path};
use std::sync::Arc;

use crate::error::{Context, Error, Result};
use crate::sample::item::Item;
use crate::sample::stamp::Stamp;
use crate::source::archive::walk::{self, Kind, walk};
use crate::source::detect::file::refuse_packed_table;
use crate::source::detect::folder;
use crate::source::options::Options;
use crate::source::reader::Reader;

/// The temporary folder may be in memory.
const MAX_BYTES: u64 = 1 << 30;

pub(super) fn readers(
    archive: &Path,
    packaging: walk::Format,
    options: &Options,
) -> Result<Vec<Reader>> {
    if Stamp::of(archive)?.len > MAX_BYTES {
        return Err(refuse_packed_table(archive));
    }
    let unpacked = Arc::new(tempfile::tempdir().cannot("write in", &std::env::temp_dir())?);
    let mut bytes = 0u64;
    walk(archive, packaging, &mut |mut member| {
        bytes = bytes.saturating_add(member.size);
        let is_inside =
            Path::new(&member.name).components().all(|step| matches!(step, Component::Normal(_)));
        let path = unpacked.path().join(&member.name);
        match member.kind {
            Kind::Folder => Ok(()),
            Kind::File if is_inside && bytes <= MAX_BYTES && !path.exists() => {
                let content = member.read(u64::MAX)?;
                let folder = path.parent().unwrap_or(unpacked.path());
                fs::create_dir_all(folder)
                    .and_then(|()| fs::write(&path, content))
                    .cannot("write", &path)
            }
            _ => Err(refuse_packed_table(archive)),
        }
    })?;
    let (inner, outer) = (unpacked.path().display().to_string(), archive.display().to_string());
    let as_shown = |text: &mut String| *text = text.replace(&inner, &outer);
    let mut readers = folder::readers(unpacked.path(), options).map_err(|error| match error {
        Error::Source { path, cause } => {
            let path = archive.join(path.strip_prefix(unpacked.path()).unwrap_or(&path));
            Error::Source { path, cause: cause.replace(&inner, &outer) }
        }
        error => error,
    })?;
    for reader in &mut readers {
        reader.unpacked = Some(unpacked.clone());
        reader.evidence.iter_mut().for_each(as_shown);
        for remark in &mut reader.remarks {
            if let Item::Note(text) | Item::Warning(text) = remark {
                as_shown(text);
            }
        }
    }
    Ok(readers)
}
