//! A whole file of annotations as text.

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

use crate::error::{Context, Error, Result, Verdict};
use crate::source::options::Options;
use crate::storage::{self, File};

/// For one image's annotations, and for a list of classes or of images.
pub(in crate::source) const MAX_TEXT_BYTES: u64 = 256 << 20;

/// The inner error says what is wrong with the file.
pub(in crate::source) fn read(
    path: &Path,
    limit: u64,
    options: &Options,
) -> Result<Verdict<String>> {
    let encoding = options.encoding.as_ref().map_or(Ok(UTF_8), |name| {
        Encoding::for_label(name.as_bytes()).ok_or_else(|| {
            Error::Misuse(format!("{name:?} is no encoding; give one such as windows-1252"))
        })
    })?;
    // Opening a pipe could wait for ever.
    if !storage::is_file(path) {
        return Ok(Err("it is not a regular file; remove it".into()));
    }
    let mut file = File::open(path).cannot("open", path)?;
    let len = file.len().cannot("open", path)?;
    if len > limit {
        return Ok(Err(format!("it is past the limit of {} MiB; split it", limit >> 20)));
    }
    let mut bytes = Vec::with_capacity(len as usize);
    file.will_read(len);
    file.read_to_end(&mut bytes).cannot("read", path)?;
    let garbled =
        || "it is not UTF-8; save it as UTF-8, or pass `encoding`, such as windows-1252".into();
    let mark = match encoding.decode(&bytes) {
        (.., true) => return Ok(Err(garbled())),
        (Cow::Owned(text), ..) => return Ok(Ok(text)),
        (Cow::Borrowed(text), ..) => bytes.len() - text.len(),
    };
    // The bytes become the text in place, since a COCO file may fill much of the memory.
    bytes.drain(..mark);
    Ok(String::from_utf8(bytes).map_err(|_| garbled()))
}

/// As [`read`], for a file without which the source cannot be used.
pub(in crate::source) fn require(path: &Path, options: &Options) -> Result<String> {
    read(path, MAX_TEXT_BYTES, options)?.map_err(|cause| Error::in_source(path, cause))
}

/// A file's first bytes, to tell what it is.
pub(in crate::source) fn peek(path: &Path, limit: u64) -> Result<String> {
    let mut start = Vec::new();
    if storage::is_file(path) {
        let read = File::open(path).and_then(|file| file.take(limit).read_to_end(&mut start));
        read.cannot("read", path)?;
    }
    Ok(UTF_8.decode(&start).0.into())
}

/// The trimmed lines that are no comments and not blank, whatever ends them, each with its number.
pub(in crate::source) fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = text.lines().flat_map(|line| line.split('\r')).map(str::trim);
    (1..).zip(lines).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}

/// A finite number, which may have a decimal comma.
pub(super) fn number(word: &str) -> Option<f64> {
    word.trim().replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite())
}

/// A file's name, for a message.
pub(in crate::source) fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}
