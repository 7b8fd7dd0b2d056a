//! Reads an image file, unless its first bytes rule it out.

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use pcr_jpeg::Transcoder;

use crate::error::{Context, Result, Verdict};
use crate::image::identify::{SIGNATURE_BYTES, identify, starts_as_image};
use crate::sample::item::Data;
use crate::storage::File;

/// Opens a file, or a range of it, and reads just enough to identify it. `limit` is how much of it the
/// caller may go on to read.
fn peek(path: &Path, range: Option<&Range<u64>>, limit: u64) -> Result<(File, Vec<u8>, u64)> {
    let mut file = File::open(path).cannot("open", path)?;
    let len = match range {
        Some(range) => {
            file.seek(SeekFrom::Start(range.start)).map(|at| range.end.saturating_sub(at))
        }
        None => file.len(),
    };
    let (len, mut start) =
        (len.cannot("open", path)?, Vec::with_capacity(SIGNATURE_BYTES as usize));
    file.will_read(len.min(limit));
    (&mut file).take(SIGNATURE_BYTES.min(len)).read_to_end(&mut start).cannot("read", path)?;
    Ok((file, start, len))
}

pub(crate) fn looks_like_image(path: &Path) -> Result<bool> {
    Ok(starts_as_image(&peek(path, None, SIGNATURE_BYTES)?.1))
}

/// The whole file, unless its first bytes rule it out: a stray video is never read.
pub(crate) fn load(data: Data) -> Result<Verdict<Vec<u8>>> {
    let (path, range) = match data {
        Data::Bytes(bytes) => return Ok(Ok(bytes)),
        Data::Stored(stored) => {
            let original = stored.original(&mut Transcoder::default()).map_err(|e| e.to_string());
            return Ok(original.map(|file| file.unwrap_or_else(|| stored.jpeg(&stored.metadata))));
        }
        Data::File(path) => (path, None),
        Data::Range { path, range } => (path, Some(range)),
    };
    let (mut file, mut bytes, len) = peek(&path, range.as_ref(), u64::MAX)?;
    if let Err(reason) = identify(&bytes, len) {
        return Ok(Err(reason));
    }
    let peeked = bytes.len();
    bytes.resize(len as usize, 0);
    file.read_exact(&mut bytes[peeked..]).cannot("read", &path)?;
    Ok(Ok(bytes))
}
